"""The lab's commands, natively. `tests/browser/test_lab.py` uses them through the page."""

import base64
import csv
import io
import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stability.charts.chart import linear_axis
from stability.errors import InputError
from stability.lab import answers, saved
from stability.training.plan import BadBatch, Change, Plan
from stability.training.settings import Settings
from stability.widgets.lab.charts import BUCKETS, thinned
from tests.lab.reader import OWN_TEXT, Reader


def test_a_fork_that_changes_nothing_is_bit_identical():
    do = Reader(BadBatch(60), skip=True, zclip=True)
    do("run")
    do("seek", "37")
    do("fork")
    assert "A copy of A, with nothing changed" in do("run")["frame"]["branches"]
    assert do.weights("A") == do.weights("B")
    first, second = (branch.timeline for branch in do.lab.branches.values())
    assert (first.history, first.probes) == (second.history, second.probes)


def test_a_change_in_the_past_forks_and_one_at_the_present_does_not():
    do = Reader()
    do("step")
    do("set", ["lr", "0.02"])
    do("run")
    before = do.weights("A")
    do("seek", "30")
    assert do("set", ["qk_norm", "on"])["notice"] == "Branch B forks off at step 30."
    do("set", ["z_loss_on", "on"])
    branches = do("run")["frame"]["branches"]
    assert "As A, but QK-norm on from step 30, z-loss 0.001 from step 30" in branches
    assert list(do.lab.branches) == ["A", "B"]
    assert do.weights("A") == before != do.weights("B")


def test_the_past_is_shown_as_it_was():
    do = Reader()
    for _ in range(33):
        do.lab.tick()
    then = do("look")["frame"]
    do("run")
    now = do("seek", "33")["frame"]
    for slot in ("heads", "sample", "val_loss", "max_score"):
        assert now[slot] == then[slot]


def test_reset_reproduces_the_run():
    do = Reader()
    do("feed", ["ab", "1"])
    first = do.weights("A")
    assert do("reset")["clock"] == [0, 80]
    do("run")
    assert do.weights("A") == first


def test_divergence_is_explained_and_a_change_goes_back_before_it():
    do = Reader(optimizer="momentum", lr=100, clip=0)
    reply = do("run")
    assert "the run diverged" in reply["frame"]["caption"]
    assert "nan" not in json.dumps(reply["frame"]).lower().replace("dominant", "")
    assert do("set", ["lr", "0.1"])["notice"] == "Branch B forks off at step 0."
    assert "diverged at step" in do("run")["frame"]["branches"]


@pytest.mark.parametrize(
    ("guard", "words"),
    [
        ({"skip": True}, "was skipped"),
        ({}, "Clipping cut"),
        ({"clip": 0}, "No guard shortened"),
        ({"clip": 0, "update_clip": True}, "Update clipping slowed"),
    ],
)
def test_the_caption_says_what_met_a_bad_batch(guard, words):
    caption = Reader(BadBatch(70), **guard)("run")["frame"]["caption"]
    assert re.search("At step 70 the gradient was .* on the bad batch", caption)
    assert words in caption


def test_a_link_and_a_file_reopen_every_branch():
    do = Reader(optimizer="momentum", lr=100, clip=0)
    do("run")
    do("set", ["lr", "0.1"])
    do("feed", ["<b>", "1"])
    do("seek", "20")
    do("drop", "5")
    do("run")
    last = do("seek", "50")
    assert "<b>”" not in last["frame"]["events"]
    file = base64.b64encode(do("save")["download"][1].encode()).decode()
    for command, value in (("link", last["link"]), ("open", file)):
        other = Reader()
        assert other(command, value)["frame"] == last["frame"]
        assert [other.weights(name) for name in "ABC"] == [do.weights(name) for name in "ABC"]


def test_a_link_asks_for_its_text_and_a_file_carries_it():
    do = Reader()
    digest = do("text", OWN_TEXT)["text"][0]
    link = do("run")["link"]
    assert "cannot carry" in do("look")["caveat"]
    other = Reader()
    assert other("link", link)["needs"] == digest
    assert other("text", OWN_TEXT)["link"] == link
    third = Reader()
    third("open", base64.b64encode(do("save")["download"][1].encode()).decode())
    assert do.weights("A") == other.weights("A") == third.weights("A")


def link_to(**fields):
    return saved.to_link(
        saved.SavedExperiment(**{"branches": {"A": saved.SavedBranch(Plan())}} | fields)
    )


@pytest.mark.parametrize(
    ("command", "value", "cause"),
    [
        ("set", ["lr", "fast"], "Learning rate: “fast” is not a number"),
        ("set", ["lr", "200"], "Learning rate must be a number from 0.000001 to 100, not 200"),
        ("set", ["clip", "1,500"], "1.5 or 1500"),
        ("set", ["steps", "2,000,000"], "from 1 to 50,000, not 2000000"),
        ("set", ["steps", "60000"], "from 1 to 50,000"),
        ("set", ["steps", "5"], "past step 5"),
        ("feed", ["", "1"], "1 to 144"),
        ("feed", ["日本", "1"], "only a–z"),
        ("feed", ["@", ""], "bad batches: The field is empty"),
        ("feed", ["@", "1001"], "from 1 to 1,000"),
        ("drop", "-1", "number of batches"),
        ("fork", None, "four already"),
        ("forget", "3", "gone already"),
        ("undo", None, "nothing to undo"),
        ("text", "", "too short"),
        ("open", "e30=", "no version"),
        ("link", "preset=nothing", "no preset"),
        ("link", link_to()[:-5], "damaged"),
        ("link", link_to(challenge="survive", prediction=9), "challenge"),
        (
            "link",
            link_to(branches={"A": saved.SavedBranch(Plan(Settings(steps=10**6)))}),
            "at most",
        ),
        ("challenge", ["survive", ""], "prediction first"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_its_cause_and_changes_nothing(command, value, cause):
    do = Reader()
    for _ in range(10):
        do.lab.tick()
    for _ in range(3):
        before = do("fork")["link"]
    with pytest.raises(InputError, match=cause):
        do(command, value)
    assert do("look")["link"] == before


def test_csv_holds_the_curves():
    do = Reader(BadBatch(60), skip=True)
    do("run")
    rows = list(csv.DictReader(io.StringIO(do("csv")["download"][1])))
    timeline = do.lab.timeline
    assert [float(row["grad_norm"]) for row in rows[:-1]] == timeline.curve("grad_norm")[1].tolist()
    assert (rows[60]["skipped"], rows[60]["bad_batch"]) == ("1", "1")
    assert float(rows[80]["val_loss"]) == timeline.probe().val_loss


@given(st.integers(0, 19_999))
def test_thinning_a_long_curve_keeps_its_spike(step):
    values = np.ones(20_000)
    values[step] = 9
    steps, kept = thinned(np.arange(20_000.0), values, linear_axis("", 0, 20_000))
    assert len(steps) <= 2 * BUCKETS + 2
    assert len(thinned(np.arange(20_000.0), values, linear_axis("", 0, 20_000), 120)[0]) < 250
    assert steps[kept.argmax()] == step


def test_the_csv_waits_for_every_branch(monkeypatch):
    monkeypatch.setattr(answers, "PROMPT_WORK_SECONDS", 0)
    do = Reader()
    branches = {
        name: saved.SavedBranch(Plan(Settings(seed=7 + i)), 30) for i, name in enumerate("AB")
    }
    do.ask("link", link_to(branches=branches, challenge="survive", prediction=0))
    early = do.ask("csv", None)
    assert "download" not in early
    assert early["pending"].endswith("0%.")
    assert "once every branch has caught up" in early["frame"]["verdict"]
    whole = do("look")
    assert len(whole["download"][1].splitlines()) == 1 + 2 * 31
    assert not whole["pending"]
    assert "download" not in do("look")


def test_a_link_that_waits_for_its_text_is_not_lost():
    author = Reader(lr=0.03)
    author("text", OWN_TEXT)
    link, do = author("fork")["link"], Reader()
    assert do("link", link)["unopened"]
    for command in ("run", "csv", "fork"):
        with pytest.raises(InputError, match="own text"):
            do(command)
    assert saved.from_file(do("save")["download"][1].encode()) == saved.from_link(link)
    assert do("text", None)["undo"][1] == "That replaced your 2 branches."
    assert do("undo")["link"] == link
    assert not do("text", OWN_TEXT)["unopened"]


def test_a_finished_runs_setting_can_be_put_back_to_its_first_value():
    do = Reader(Change(30, "lr", 0.02))
    assert do("run")["controls"]["lr"] == "0.02"
    assert do("set", ["lr", "0,01"])["controls"]["lr"] == "0.01"
    assert do.lab.timeline.plan == Plan(Settings(steps=80))


def test_a_guard_comes_back_on_at_the_strength_it_had():
    do = Reader()
    do("set", ["clip", "0.3"])
    assert do("set", ["clip_on", ""])["controls"]["clip"] == "0.3"
    do("set", ["clip_on", "on"])
    assert do.lab.timeline.plan.settings.clip == 0.3


@pytest.mark.parametrize("value", [5e-324, 1e-300, 1e6])
def test_guards_at_the_ends_of_their_ranges_can_be_drawn(value):
    for names in (["clip", "soft_cap"], ["clip"], ["qk_clip"]):
        reply = Reader(steps=5, **dict.fromkeys(names, value))("run")
        assert reply["over"]
