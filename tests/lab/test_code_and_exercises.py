"""Guards, consent and exercises, through the lab's commands."""

import base64
import json
from dataclasses import replace

import pytest

from stability.cli import main
from stability.errors import InputError
from stability.lab import saved
from stability.lab.judging import breaches
from stability.training.corpus import alice
from stability.training.plan import BadBatch, Drop, Plan
from stability.training.settings import Settings
from tests.lab.reader import FORM, Reader
from tests.training.test_own_guard import REMEMBERING, hook


def test_a_guard_joins_at_the_clock_and_its_link_waits_for_consent():
    author = Reader()
    author("run")
    author("seek", "30")
    reply = author("guard", REMEMBERING)
    assert author.lab.timeline.changed() == list(range(30, 80))
    assert "own guard" in reply["frame"]["branches"]
    assert "Guard steps" in reply["frame"]["more_tiles"]

    stranger = Reader()
    assert stranger("link", reply["link"])["consent"] == [REMEMBERING]
    for command, value in [("run", None), ("resume", None), ("text", None), ("step", None)]:
        with pytest.raises(InputError, match="holds Python code"):
            stranger(command, value)
    assert not stranger.lab.timeline.plan.codes
    stranger("trust", [REMEMBERING])
    assert stranger("link", reply["link"])["consent"] == []
    assert stranger.weights("B") == author.weights("B")

    wary = Reader()
    wary("open", base64.b64encode(author("save")["download"][1].encode()).decode())
    assert wary("without_code")["consent"] == []
    assert wary.weights("B") == author.weights("A")
    assert wary("undo")["consent"] == [REMEMBERING]


def test_a_mistake_leaves_the_run_as_it_was():
    reader = Reader()
    before = reader("step")["link"]
    with pytest.raises(InputError, match="line 4"):
        reader("guard", hook("return nothing"))
    assert reader("look")["link"] == before

    reply = reader("guard", hook("return x if context.step < 40 else x[1:]"))
    assert "At step 40, on_gradient returned the shape" in reply["mistake"][0]
    assert (reader.lab.step, reader.lab.busy) == (40, False)
    reader("guard", hook("return x"))
    assert reader.lab.timeline.run.finished
    assert "your own guard that skips" in reader("guard", hook("return None"))["frame"]["caption"]


def test_a_guard_that_is_added_while_its_run_catches_up_outlasts_the_next_command(monkeypatch):
    monkeypatch.setattr("stability.lab.answers.PROMPT_WORK_SECONDS", 0)
    link = saved.to_link(
        saved.SavedExperiment({"A": saved.SavedBranch(Plan(Settings(steps=30)), 20)})
    )
    reader = Reader(framed=False)
    reader.ask("link", link)
    with pytest.raises(InputError, match="SyntaxError"):
        reader.ask("guard", hook("return return"))
    assert reader.ask("look", None)["link"] == link
    reader.ask("guard", hook("return nothing"))
    assert "line 4" in reader("run")["mistake"][0]
    assert reader.lab.step == 20

    for command, value in [("pause", None), ("seek", "3"), ("select", "A"), ("save", None)]:
        reader = Reader(framed=False)
        reader.ask("link", link)
        reader.ask("guard", REMEMBERING)
        reader.ask(command, value)
        reader("run")
        assert reader.lab.timeline.changed() == list(range(20, 30))


def test_a_change_to_a_finished_run_goes_back_although_it_is_still_catching_up(monkeypatch):
    monkeypatch.setattr("stability.lab.answers.PROMPT_WORK_SECONDS", 0)
    over = saved.SavedExperiment({"A": saved.SavedBranch(Plan(Settings(steps=30, seed=9)), 30)})
    reader = Reader(framed=False)
    assert reader.ask("link", saved.to_link(over))["behind"]
    with pytest.raises(InputError, match="is over"):
        reader.ask("feed", ["@", "1"])
    assert reader.ask("set", ["lr", "0.5"])["notice"] == "Branch B forks off at step 0."


def test_the_caption_knows_what_the_readers_guard_did():
    reader = Reader(BadBatch(70), clip=0)
    assert (
        "Your guard changed that step" in reader("guard", hook("return x / 2"))["frame"]["caption"]
    )


def test_an_exercise_travels_in_its_link_and_is_checked_as_the_lab_judges_it(tmp_path, capsys):
    lecturer = Reader(lr=1e-5, steps=500, embed_scale=4)
    with pytest.raises(InputError, match="needs a title"):
        lecturer("exercise", FORM | {"exercise_title": " "})
    link = lecturer("exercise", FORM)["link"]

    def answer(name, *changes):
        student = Reader()
        student("link", link)
        for change in changes:
            student("set", change)
        shown = student("run")["frame"]
        (tmp_path / name).write_text(student("hand_in", ["", "As " + name])["download"][1])
        return shown["question"] + shown["verdict"]

    said = answer("good", ["lr", "0.01"])
    assert "&lt;b&gt;Mine" in said
    assert "<img" not in said
    assert "Branch A passes" in said
    assert lecturer("look")["frame"]["rules"].endswith("You may change only: learning rate.")
    assert "does not pass: it learned next to nothing" in answer("lazy")
    assert "changes the steps setting" in answer("longer", ["steps", "20"])

    mine = saved.from_link(link)
    dropping = {"A": saved.SavedBranch(mine.exercise.plan.with_events(Drop(0, 5)))}
    edited = replace(mine, branches=dropping, exercise=replace(mine.exercise, allowed=("drops",)))
    (tmp_path / "edited").write_text(f"https://example.org/lab/#{saved.to_link(edited)}\n")
    coded = {"A": saved.SavedBranch(Plan(Settings()).guarded(0, hook("return x")))}
    (tmp_path / "coded").write_text(saved.to_file(saved.SavedExperiment(coded)))
    files = [str(tmp_path / name) for name in ("good", "longer", "edited", "coded", "absent")]
    assert main(["check", link, *files, "--json"]) == 2
    results = json.loads(capsys.readouterr().out)["files"]
    assert [each["passed"] for each in results] == [True, False, False, None, None]
    assert [each["answer"] for each in results[:3]] == ["As good", "As longer", ""]
    assert "batches are dropped" in results[2]["why"]
    assert "--run-code" in results[3]["why"]


@pytest.mark.parametrize(
    "fault",
    [{"locked": ["nothing"]}, {"locked": 3}, {"loss": "2"}, {"title": 3}, {"plan": 1}, {"more": 1}],
)
def test_a_damaged_exercise_is_refused(fault):
    good = {"title": "t", "question": "q", "plan": {}}
    with pytest.raises(InputError, match="cannot be opened"):
        saved.from_text(json.dumps({"version": 2, "branches": {"A": {}}, "exercise": good | fault}))


@pytest.mark.parametrize("change", [{"precision": "float16"}, {"loss_scaling": False}], ids=str)
@pytest.mark.parametrize(
    "rules", [{"version": 2, "locked": []}, {"version": 3, "allowed": ["lr"]}], ids=str
)
def test_a_stored_exercise_does_not_allow_the_settings_that_came_later(rules, change):
    exercise = {"title": "t", "question": "q", "plan": {}} | rules
    file = {"version": exercise.pop("version"), "branches": {"A": {"settings": change}}}
    opened = saved.from_text(json.dumps(file | {"exercise": exercise}))
    assert any(breaches(opened.exercise, opened.branches["A"].plan, alice()))
