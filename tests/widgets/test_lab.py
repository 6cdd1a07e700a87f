"""The lab's commands, natively. `tests/browser/test_lab.py` uses them through the page."""

import base64
import contextlib
import csv
import io
import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stability.errors import InputError
from stability.training import saved
from stability.training.corpus import alice
from stability.training.plan import BadBatch, Plan
from stability.training.settings import Settings
from stability.widgets.chart import linear_axis
from stability.widgets.lab.charts import thinned
from stability.widgets.lab.commands import Lab
from stability.widgets.widget import to_json

OWN_TEXT = base64.b64encode(alice().text[:5000][::-1].encode()).decode()


class Reader:
    def __init__(self, *events, **options):
        async def nothing_to_fetch(paths):
            pass

        self.lab = Lab(nothing_to_fetch)
        self.bench = self.lab.bench
        plan = Plan(Settings(**{"steps": 80} | options), events)
        self("link", saved.to_link(saved.Experiment({"A": saved.Branch(plan)})))

    def __call__(self, command, value=None):
        """The reply, once all the work that the command set off is done."""
        first = self.ask(command, value)
        self.bench.work(math.inf)
        return first | self.ask("look", None) | {"notice": first.get("notice")}

    def ask(self, command, value):
        # Nothing here really waits, and Playwright's event loop may be running in this thread.
        with pytest.raises(StopIteration) as done:
            self.lab.answer(command, value).send(None)
        return json.loads(to_json(done.value.value))

    def weights(self, name):
        return self.bench.branches[name].timeline.run.state.weights.tobytes()


def test_a_fork_that_changes_nothing_is_bit_identical():
    do = Reader(BadBatch(60), skip=True, zclip=True)
    do("run")
    do("seek", "37")
    do("fork")
    assert "A copy of A, with nothing changed" in do("run")["frame"]["branches"]
    assert do.weights("A") == do.weights("B")
    first, second = (branch.timeline for branch in do.bench.branches.values())
    assert (first.table, first.probes) == (second.table, second.probes)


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
    assert list(do.bench.branches) == ["A", "B"]
    assert do.weights("A") == before != do.weights("B")


def test_the_past_is_shown_as_it_was():
    do = Reader()
    for _ in range(33):
        do.bench.tick()
    then = do("look")["frame"]
    do("run")
    now = do("seek", "33")["frame"]
    for slot in ("heads", "sample", "val_loss", "max_score"):
        assert now[slot] == then[slot]


def test_reset_reproduces_the_run():
    do = Reader()
    do("feed", "ab")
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
    [({"skip": True}, "Skipping dropped"), ({}, "Clipping cut"), ({"clip": 0}, "No guard acted")],
)
def test_the_caption_says_what_met_a_bad_batch(guard, words):
    caption = Reader(BadBatch(70), **guard)("run")["frame"]["caption"]
    assert caption.startswith("<b>Step 70: </b>the bad batch&#x27;s gradient was")
    assert words in caption


def test_a_link_and_a_file_reopen_every_branch():
    do = Reader(optimizer="momentum", lr=100, clip=0)
    do("run")
    do("set", ["lr", "0.1"])
    do("feed", "<b>")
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
    digest = do("text", OWN_TEXT)["digest"]
    link = do("run")["link"]
    assert "cannot carry" in do("share")["notice"]
    other = Reader()
    assert other("link", link)["needs"] == digest
    assert other("text", OWN_TEXT)["link"] == link
    third = Reader()
    third("open", base64.b64encode(do("save")["download"][1].encode()).decode())
    assert do.weights("A") == other.weights("A") == third.weights("A")


def link_to(**fields):
    return saved.to_link(saved.Experiment(**{"branches": {"A": saved.Branch(Plan())}} | fields))


@pytest.mark.parametrize(
    ("command", "value", "cause"),
    [
        ("set", ["lr", "fast"], "Learning rate must be a number from 0.000001 to 100, not fast"),
        ("set", ["steps", "60000"], "50,000 steps at most"),
        ("set", ["steps", "5"], "past step 5"),
        ("feed", "", "1 to 144"),
        ("feed", "日本", "only a–z"),
        ("drop", "-1", "number of batches"),
        ("fork", None, "four already"),
        ("text", "", "too short"),
        ("open", "e30=", "no version"),
        ("link", "preset=nothing", "no preset"),
        ("link", link_to()[:-5], "damaged"),
        ("link", link_to(challenge="survive", prediction=9), "challenge"),
        ("link", link_to(branches={"A": saved.Branch(Plan(Settings(steps=10**6)))}), "at most"),
        ("challenge", ["survive", ""], "prediction first"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refusal_names_its_cause_and_changes_nothing(command, value, cause):
    do = Reader()
    for _ in range(10):
        do.bench.tick()
    for _ in range(3):
        before = do("fork")["link"]
    with pytest.raises(InputError, match=cause):
        do(command, value)
    assert do("look")["link"] == before


COMMANDS = st.one_of(
    st.tuples(st.sampled_from(["run", "step", "reset", "fork"]), st.none()),
    st.tuples(st.just("seek"), st.integers(0, 40).map(str)),
    st.tuples(st.sampled_from(["select", "remove"]), st.sampled_from("ABCD")),
    st.tuples(st.sampled_from(["feed", "drop", "forget"]), st.sampled_from(["1", "7"])),
    st.tuples(st.just("view"), st.just("close")),
    st.tuples(
        st.just("set"),
        st.sampled_from(
            [["lr", "100"], ["optimizer", "momentum"], ["clip_on", ""], ["steps", "20"]]
        ),
    ),
)


@given(st.lists(COMMANDS, min_size=4, max_size=9))
@settings(max_examples=20)
def test_after_any_commands_the_link_reopens_the_same_weights(commands):
    do, other = Reader(steps=30), Reader()
    for command, value in commands:
        with contextlib.suppress(InputError):
            do(command, value)
    link = do("look")["link"]
    assert other("link", link)["link"] == link
    assert all(other.weights(name) == do.weights(name) for name in do.bench.branches)


def test_csv_holds_the_curves():
    do = Reader(BadBatch(60), skip=True)
    do("run")
    rows = list(csv.DictReader(io.StringIO(do("csv")["download"][1])))
    timeline = do.bench.timeline
    assert [float(row["grad_norm"]) for row in rows[:-1]] == timeline.curve("grad_norm")[1].tolist()
    assert (rows[60]["skipped"], rows[60]["bad_batch"]) == ("1", "1")
    assert float(rows[80]["val_loss"]) == timeline.probe().val_loss


@given(st.integers(0, 19_999))
def test_thinning_a_long_curve_keeps_its_spike(step):
    values = np.ones(20_000)
    values[step] = 9
    steps, kept = thinned(np.arange(20_000.0), values, linear_axis("", 0, 20_000))
    assert len(steps) < 250
    assert steps[kept.argmax()] == step
