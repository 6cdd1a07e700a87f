"""The field guide's snippet, executed as the page shows it."""

import copy

import pytest
import torch

from stability.larger.model import adamw
from stability.larger.twin import twin
from stability.site.excerpts import whole_file
from stability.training.corpus import alice, repeated_batch
from stability.training.plan import Plan
from stability.training.run import Run


@pytest.fixture
def snippet():
    names = {}
    exec(whole_file("larger/guarded_step.py").removeprefix("```python").removesuffix("```"), names)
    return names


def test_it_logs_clips_and_skips(snippet):
    run = Run(Plan())
    model, recent = twin(run.parameters(), run.guards), []
    optimizer = adamw(model, 0.99, 0.01)

    def step(batch, scale=1.0):
        ids = torch.tensor(batch)
        logits = model(ids[:, :-1]).logits * scale
        return snippet["guarded_step"](model, optimizer, logits, ids[:, 1:], recent)

    first = step(repeated_batch("@"))
    clipped = torch.nn.utils.get_total_norm([p.grad for p in model.parameters()])
    assert first["grad_norm"] > 2
    assert clipped == pytest.approx(1, rel=1e-4)
    assert first["log_z"] == pytest.approx(4.15, abs=0.1)
    assert not any(step(alice().batch(1, number))["skipped"] for number in range(70))

    before = copy.deepcopy((model.state_dict(), optimizer.state_dict()["state"]))
    assert step(repeated_batch("@"))["skipped"]
    assert step(alice().batch(1, 70), scale=float("nan"))["skipped"]
    after = model.state_dict(), optimizer.state_dict()["state"]
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    assert not step(alice().batch(1, 71))["skipped"]
    # A gradient that has grown for good is skipped for a while, and not for ever.
    assert not all(step(repeated_batch("@"))["skipped"] for _ in range(50))


def test_padding_counts_for_nothing(snippet):
    def logged(logits, targets):
        model = torch.nn.ParameterList([torch.tensor(logits)])
        optimizer = torch.optim.SGD(model.parameters())
        return snippet["guarded_step"](model, optimizer, model[0], torch.tensor(targets), [])

    assert logged([[[1.0, 2.0], [50.0, 9.0]]], [[0, -100]]) == logged([[[1.0, 2.0]]], [[0]])


def test_its_largest_score_ignores_the_future(snippet):
    queries = torch.tensor([[[[10.0], [1.0]]]])
    keys = torch.tensor([[[[-2.0], [7.0]]]])
    assert snippet["largest_score"](queries, keys) == 20
    assert snippet["largest_score"](queries.expand(1, 4, 2, 1), keys.expand(1, 2, 2, 1)) == 20
