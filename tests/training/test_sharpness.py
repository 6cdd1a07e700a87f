"""The measured sharpness, against PyTorch's exact Hessian products."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.attention import SDPBackend, sdpa_kernel

from stability.model.parameters import Parameters
from stability.pytorch.model import losses
from stability.pytorch.twin import pair_up, twin
from stability.training import sharpness
from stability.training.plan import Plan
from stability.training.schedules import learning_rate
from stability.training.settings import Settings
from stability.training.timeline import Timeline
from tests.lab.reader import Reader


def exact_sharpness(run):
    """By 60 rounds of Lanczos from a random start, on products by double differentiation."""
    settings, carrier = run.plan.settings, Parameters(run.state.weights)
    model, ids = twin(carrier, run.options), torch.tensor(run.next_batch())
    pairs = pair_up(carrier, model)
    theirs = [parameter for _, parameter in pairs]
    with sdpa_kernel(SDPBackend.MATH):
        loss = losses(model(ids[:, :-1]).logits, ids[:, 1:], settings.z_loss)[1]
        gradients = torch.autograd.grad(loss, theirs, create_graph=True)
    scale = sharpness.divisor(run, settings) ** -0.5

    def times(vector):
        carrier.values[:] = scale * vector
        parts = [torch.tensor(ours.value.copy()) for ours, _ in pairs]
        products = torch.autograd.grad(gradients, theirs, parts, retain_graph=True)
        for (ours, _), product in zip(pairs, products, strict=True):
            ours.grad[:] = product.numpy()
        return scale * carrier.grads

    start = np.random.default_rng(0).normal(size=len(carrier.values))
    return learning_rate(settings, run.state.step) * sharpness.largest_eigenvalue(times, start, 60)


@pytest.mark.parametrize(
    "options",
    [
        {"cycle": 1, "schedule": "constant", "weight_decay": 0.1},
        {"embed_scale": 4},
        {"optimizer": "momentum", "lr": 0.3, "qk_norm": True, "z_loss": 1e-3},
    ],
    ids=str,
)
def test_it_is_within_a_few_percent_of_the_exact_value(options):
    timeline = Timeline(Plan(Settings(**options)))
    for step in (100, 300):
        run = timeline.train(step).run
        assert 0.95 < sharpness.sharpness(run) / exact_sharpness(run) < 1.005


@given(st.integers(0, 1000), st.integers(1, 12))
def test_lanczos_finds_the_largest_eigenvalue_and_not_the_most_negative(seed, size):
    random = np.random.default_rng(seed)
    half = random.normal(size=(size, size))
    matrix = half + half.T - 9 * np.eye(size)
    found = sharpness.largest_eigenvalue(matrix.__matmul__, random.normal(size=size))
    assert found == pytest.approx(np.linalg.eigvalsh(matrix)[-1], abs=1e-6)


def test_a_gradient_of_nothing_or_of_nan_has_no_sharpness():
    for start in (np.zeros(3), np.full(3, np.nan)):
        assert math.isnan(sharpness.largest_eigenvalue(np.negative, start))


def test_showing_it_in_the_lab_never_changes_a_run_and_follows_every_edit():
    plain, measured = Reader(steps=40), Reader(steps=40)
    measured("edge", "on")
    for do in (plain, measured):
        do("run")
        do("seek", "17")
        do("set", ["lr", "0.05"])
        shown = do("run")["frame"]["chart"]["layout"]["yaxis"]["ticktext"]
        assert ("38" in shown) == (do is measured)
        do("remove", "B")
        do("seek", "8")
        do("set", ["cycle", "1"])
        do("run")
    assert [measured.weights(name) for name in "AB"] == [plain.weights(name) for name in "AB"]
    for name, timeline in measured.lab.timelines.items():
        again = Timeline(timeline.plan)
        expected = [sharpness.sharpness(again.train(step).run) for step in range(0, 40, 5)]
        np.testing.assert_array_equal(measured.lab.traces[name].known(timeline), expected)
    assert "not for Muon" in measured("set", ["optimizer", "muon"])["frame"]["chart_key"]
