import re

import pytest

import stability
from stability.cli import main
from stability.paths import PROJECT
from stability.training import timeline
from stability.training.plan import Plan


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


def test_bad_arguments_are_named():
    with pytest.raises(stability.InputError, match="no setting called 'rate'"):
        stability.train(rate=1)
    with pytest.raises(stability.InputError, match="from 0 to 3"):
        stability.train(steps=3).fork(4)
