"""The recordings must be what today's code would record. If these fail, run `stability record`."""

import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from stability.experiments import record, recordings
from stability.experiments.catalogue import ATTENTION, VARIANTS
from stability.experiments.variant import SEEDS, SHOWN_SEED
from stability.model.probes import probe
from stability.training.corpus import alice
from stability.training.plan import Plan
from stability.training.run import Run
from stability.training.settings import Settings


def assert_continues_as_recorded(run, recorded, steps):
    for step in range(run.state.step, run.state.step + steps):
        expected = recorded.train_loss[step], recorded.grad_norm[step]
        assert run.step()[:2] == pytest.approx(expected, rel=1e-5), step
        if step + 1 in recorded.probe_steps:
            assert run.probe() == pytest.approx(recorded.at(step + 1), rel=1e-5), step


@pytest.mark.parametrize("name", VARIANTS)
def test_recordings_fit_the_code(name):
    variant, recording = VARIANTS[name], recordings.load(name)
    assert recording.about.keys() >= {"versions"}
    assert json.loads(json.dumps(record.recipe(variant))).items() <= recording.about.items()
    last = recording.seed(SEEDS[-1])
    assert_continues_as_recorded(
        Run(variant.plan_for(last.seed)), last, min(60, len(last.train_loss))
    )
    if variant.anchor_step is None:
        return
    # Chaos rules out replaying a whole run, so its later part is checked from a saved state.
    resumed = Run(variant.plan_for(SHOWN_SEED), state=recordings.anchor(name))
    assert_continues_as_recorded(resumed, recording.seed(SHOWN_SEED), 8)


@pytest.mark.parametrize(
    "name",
    [name for name in VARIANTS if VARIANTS[name] in ATTENTION and VARIANTS[name].weight_steps],
)
def test_the_players_weights_give_its_curves(name):
    variant = VARIANTS[name]
    assert len(variant.weight_steps) >= 20
    for step in variant.weight_steps:
        weights = recordings.weights_at(name, step)
        measured = probe(weights, alice().probe_windows(), variant.plan.settings.guards)
        assert_allclose(measured, recordings.load(name).seed(SHOWN_SEED).at(step), rtol=1e-3)


def test_recording_round_trips_and_redoes_only_what_changed(tmp_path, monkeypatch):
    plan = Plan(Settings(steps=4))
    short = replace(VARIANTS["clip"], plan=plan, probe_steps=(2,), anchor_step=1)
    assert [record.record([short], tmp_path) for _ in range(2)] == [1, 0]
    for recorded in recordings.load("clip", tmp_path).runs:
        assert recorded.probe_steps.tolist() == [0, 2, 4]
        assert_continues_as_recorded(Run(short.plan_for(recorded.seed)), recorded, 4)
    changed = replace(short, plan=plan.changed(0, "lr", 0.02))
    assert record.record([short, replace(changed, name="skip")], tmp_path) == 1
    assert record.record([changed], tmp_path) == 1
    monkeypatch.setattr(record, "_fingerprint", lambda *modules: "edited")
    assert record.record([changed], tmp_path) == 1


def test_an_interrupted_save_leaves_the_old_file_whole(tmp_path):
    class Interrupts:
        def __array__(self, *_, **__):
            raise KeyboardInterrupt

    path = tmp_path / "run.npz"
    record.save(path, {"a": np.arange(3)})
    before = path.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        record.save(path, {"a": np.arange(9), "b": Interrupts()})
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before
