import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

import stability
from stability.cli import main
from stability.paths import PROJECT
from stability.training import timeline
from stability.training.plan import Plan, first_difference
from tests.training.strategies import plans


def guide_block(language):
    guide = (PROJECT / "docs/lab-guide.md").read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", guide, re.DOTALL)[1]


def test_the_guides_python_breaks_a_run_and_rescues_it():
    names = {}
    exec(guide_block("python"), names)
    assert 1000 < names["broken"].diverged_at < 1400
    assert names["rescued"].probe().val_loss < 2.7
    assert 1000 in names["rescued"].clipped()


def test_the_guides_file_runs_on_the_command_line(tmp_path, capsys):
    (tmp_path / "saved.json").write_text(guide_block("json"))
    assert main(["train", str(tmp_path / "saved.json")]) == 0
    assert capsys.readouterr().out.startswith("Trained 5,376 parameters for 2,000 steps")
    assert main(["train", str(tmp_path / "saved.json"), "--branch", "D"]) == 2
    assert main(["train", str(tmp_path / "saved.json"), "--lr", "1"]) == 2


def test_checkpoints_level_off_and_any_step_can_still_be_reached(monkeypatch):
    monkeypatch.setattr(timeline, "MAX_CHECKPOINTS", 4)
    long = timeline.Timeline(Plan()).train(333)
    then = long.run.state.weights
    assert len(long.train(700).checkpoints) <= 4
    assert long.fork(333).run.state.weights.tobytes() == then.tobytes()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: stability.train(rate=1), "no setting called 'rate'"),
        (lambda: stability.train("some text"), "by name"),
        (lambda: stability.train({"lr": 0.1}), "by name"),
        (lambda: stability.train(text=Path("book.txt")), "must be a string"),
        (lambda: stability.train(stability.BadBatch(50), steps=50), "last step is 49"),
        (lambda: stability.train(stability.Drop(50, 1), steps=50), "would never happen"),
        (lambda: stability.train(steps=3).fork(4), "from 0 to 3"),
        (lambda: stability.train(steps=3).fork(1, {"lr": 1}), "by name"),
        (lambda: stability.train(steps=3).fork(1, stability.BadBatch(3)), "would never happen"),
        (lambda: stability.train(steps=3).fork(2, steps=1), "cannot end at 1"),
        (lambda: stability.train(steps=3).curve("loss"), "try train_loss"),
        (lambda: stability.train(steps=3).train("9"), "must be a step"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(stability.InputError, match=cause):
        call()


def test_events_may_come_in_a_list_and_numbers_from_numpy():
    plain = stability.train(stability.BadBatch(2), steps=4, lr=0.5, qk_norm=True)
    events = [stability.BadBatch(np.int64(2))]
    other = stability.train(events, steps=np.int32(4), lr=np.float32(0.5), qk_norm=np.True_)
    assert (repr(other.plan), other.history) == (repr(plain.plan), plain.history)
    assert plain.plan.bad_steps == [2]


def test_a_soft_cap_hides_no_score_from_the_probes_or_from_qk_clip():
    capped = stability.train(lr=0.1, soft_cap=30, steps=120)
    both = stability.train(lr=0.1, soft_cap=30, qk_clip=30, steps=120)
    assert capped.probe().max_score > 100
    assert both.probe().max_score < capped.probe().max_score / 2


@given(plans(40), plans(40))
def test_the_first_difference_is_the_one_that_reading_every_step_finds(one, other):
    def reading(plan, step):
        return plan.settings_at(step), plan.batch_at(step), plan.bad_text_at(step)

    other = one.with_events(*other.events)
    differing = (step for step in range(60) if reading(one, step) != reading(other, step))
    assert min(first_difference(one, other), 60) == next(differing, 60)
