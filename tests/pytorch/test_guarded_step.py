"""The field guide's snippet, executed as the page shows it."""

import copy
import math
from functools import partial

import pytest
import torch

from stability.pytorch.model import adamw
from stability.pytorch.twin import twin
from stability.site.excerpts import whole_file
from stability.training.corpus import alice, repeated_batch
from stability.training.plan import BadBatch, Plan
from stability.training.runner import Runner
from stability.training.settings import Settings
from stability.training.stages import skip

pytestmark = pytest.mark.xdist_group("optimisers")


@pytest.fixture
def snippet():
    names = {}
    exec(whole_file("pytorch/guarded_step.py").removeprefix("```python").removesuffix("```"), names)
    return names | {"guarded_step": partial(names["guarded_step"], shift=False)}


def test_it_skips_the_steps_that_adaptive_skipping_does(snippet):
    """So the evidence page's row for that rule is this snippet's."""
    settings = Settings(adaptive_skip=True, z_loss=1e-4, schedule="constant", steps=130)
    run = Runner(Plan(settings, (BadBatch(70, "@", 40),)))
    model, recent = twin(run.parameters(), run.options), []
    optimizer = adamw(model, settings.beta2, settings.weight_decay)
    optimizer.param_groups[0]["lr"] = optimizer.param_groups[1]["lr"] = settings.lr
    theirs, ours = [], []
    while not run.finished:
        ids = torch.tensor(run.next_batch())
        logits = model(ids[:, :-1]).logits
        logged = snippet["guarded_step"](model, optimizer, logits, ids[:, 1:], recent, z_loss=1e-4)
        theirs += [logged["skipped"]]
        ours += ["skipped" in run.step()]
    assert ours == theirs
    assert ours[70]
    assert not all(ours[70:110])


def test_it_logs_clips_and_skips(snippet):
    run = Runner(Plan())
    model, recent = twin(run.parameters(), run.options), []
    optimizer = adamw(model, 0.99, 0.01)

    def step(batch, scale=1.0):
        ids = torch.tensor(batch)
        logits = model(ids[:, :-1]).logits * scale
        return snippet["guarded_step"](model, optimizer, logits, ids[:, 1:], recent)

    def note_norm(*_):
        clipped.append(torch.nn.utils.get_total_norm([p.grad for p in model.parameters()]))

    clipped = []
    optimizer.register_step_pre_hook(note_norm)
    first = step(repeated_batch("@"))
    assert first["grad_norm"] > 2
    assert clipped[0] == pytest.approx(1, rel=1e-4)
    assert first["log_z"] == pytest.approx(4.15, abs=0.1)
    assert not any(step(alice().batch(1, number))["skipped"] for number in range(70))

    before = copy.deepcopy((model.state_dict(), optimizer.state_dict()["state"]))
    assert step(repeated_batch("@"))["skipped"]
    assert step(alice().batch(1, 70), scale=float("nan"))["skipped"]
    after = model.state_dict(), optimizer.state_dict()["state"]
    torch.testing.assert_close(after, before, rtol=0, atol=0)
    assert not step(alice().batch(1, 71))["skipped"]
    assert not all(step(repeated_batch("@"))["skipped"] for _ in range(50))


@pytest.mark.parametrize(
    ("logits", "target"), [([1.0, 2.0], -100), ([-3e38, 3e38], 0)], ids=["no targets", "overflow"]
)
def test_a_batch_without_a_finite_loss_changes_nothing(snippet, logits, target):
    model, recent = torch.nn.ParameterList([torch.zeros(1, 1, 2)]), []
    optimizer = torch.optim.AdamW(model.parameters())

    def step(offset, target):
        outputs, targets = model[0] + torch.tensor(offset), torch.tensor([[target]])
        return snippet["guarded_step"](model, optimizer, outputs, targets, recent)

    assert not step([0.0, 0.0], 0)["skipped"]
    before = copy.deepcopy((model.state_dict(), optimizer.state_dict()["state"], recent))
    assert step(logits, target)["skipped"]
    after = model.state_dict(), optimizer.state_dict()["state"], recent
    torch.testing.assert_close(after, before, rtol=0, atol=0)


def skips(snippet, norms):
    """Which of a run of gradients with these norms the snippet skips."""
    model, recent = torch.nn.ParameterList([torch.zeros(1, 1, 2)]), []
    optimizer = torch.optim.SGD(model.parameters(), lr=0)

    def step(norm):
        logits = model[0] * norm * math.sqrt(2)
        return snippet["guarded_step"](model, optimizer, logits, torch.tensor([[0]]), recent)

    return [step(norm)["skipped"] for norm in norms]


def test_it_starts_to_skip_where_the_lab_does(snippet):
    usual = (1.0,) * skip.WINDOW
    assert not skips(snippet, [*usual, 0.99 * skip.FACTOR])[-1]
    assert skips(snippet, [*usual, 1.01 * skip.FACTOR])[-1]
    assert not skips(snippet, [*usual[1:], 100])[-1]


@pytest.mark.parametrize("grown", [10, 1000])
def test_unlike_the_lab_it_resumes_when_the_gradient_has_grown_for_good(snippet, grown):
    later = skips(snippet, [1] * skip.WINDOW + [grown] * 150)[skip.WINDOW :]
    assert later[0]
    assert not any(later[-skip.WINDOW :])


def test_zero_gradients_do_not_lock_it_up(snippet):
    assert not any(skips(snippet, [0] * skip.WINDOW + [1] * 5))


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


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_its_largest_score_is_not_rounded_by_autocast(snippet, dtype):
    x = torch.full((1, 1, 1, 4), 151.0)
    with torch.autocast("cpu", dtype):
        assert snippet["largest_score"](x, x) == 2 * 151**2


def test_shifting_accumulating_and_z_loss_are_as_asked(snippet):
    def moved(*calls):
        weights = torch.nn.ParameterList([torch.linspace(0, 3, 24).view(2, 3, 4)])
        optimizer = torch.optim.SGD(weights.parameters(), lr=1)
        for place, targets, options in calls:
            snippet["guarded_step"](weights, optimizer, weights[0][place], targets, [], **options)
        return weights[0].detach()

    labels = torch.tensor([[0, 1, 2], [3, 2, 1]])
    plain = moved(((slice(None), slice(2)), labels[:, 1:], {}))
    torch.testing.assert_close(moved((..., labels, {"shift": True})), plain)
    halves = [
        (slice(i, i + 1), labels[i : i + 1], {"shift": True, "part": (i + 1, 2)}) for i in (0, 1)
    ]
    torch.testing.assert_close(moved(*halves), plain)
    # Without z-loss, the cross-entropy leaves each row's sum of logits where it was.
    torch.testing.assert_close(plain.sum(-1), moved().sum(-1))
    assert moved((..., labels, {"z_loss": 0.01})).sum() < plain.sum() - 0.01
