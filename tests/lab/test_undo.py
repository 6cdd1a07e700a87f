"""No command can lose work: whatever vanishes is announced, and Undo brings back just that."""

import base64
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stability.errors import InputError
from stability.experiments.definitions.presets import PRESETS
from stability.lab import saved
from stability.lab.commands import COMMANDS
from stability.lab.saved import SavedBranch, SavedExperiment
from stability.training.plan import BadBatch, Change, Plan, first_difference
from stability.training.settings import Settings
from tests.lab.reader import FORM, OWN_TEXT, SWEEP, Reader
from tests.training.test_own_guard import hook

GUARD, OTHER_GUARD = hook("return x * 0.5"), hook("return x * 0.25")
SHORT = Plan(Settings(steps=12), (Change(8, "lr", 0.02), BadBatch(10)))
STRANGERS = saved.to_link(
    SavedExperiment({name: SavedBranch(SHORT.guarded(3, hook("return -x")), 5) for name in "AB"})
)


def as_file(experiment):
    return base64.b64encode(saved.to_file(experiment).encode()).decode()


def state(reply):
    return saved.from_link(reply["link"])


def train(do, steps):
    for _ in range(steps):
        do.lab.tick()
    return do("look")


VALUES = {
    **dict.fromkeys(("look", "pause", "save", "csv", "run", "step", "without_code"), (None,)),
    **dict.fromkeys(("reset", "fork", "undo"), (None,)),
    **dict.fromkeys(("select", "remove"), "ABCD"),
    **dict.fromkeys(("resume", "halt", "sweep_csv", "leave"), (None,)),
    **dict.fromkeys(("sweep", "draft"), (SWEEP,)),
    **dict.fromkeys(("write", "hand_in"), (["Me", "Because."],)),
    "large": ["rate"],
    "afresh": ["on", ""],
    "workers": [2],
    "deliver": [[0, []]],
    "measure": ["rise"],
    "open_run": ["0"],
    "picture": [["chart", "svg"], ["sweep", "png"]],
    "close_up": ["on"],
    "edge": [""],
    "trust": [[]],
    "compare": [["healthy", GUARD]],
    "seek": ["0", "2", "5", "9"],
    "set": [["lr", "100"], ["lr", "0.01"], ["clip_on", ""], ["steps", "9"], ["seed", "3"]],
    "feed": [["1", "1"]],
    "drop": ["1"],
    "forget": ["0", "1"],
    "guard": [GUARD, OTHER_GUARD],
    "exercise": [FORM],
    "preset": ["healthy", "collapse"],
    "challenge": [["high-rate", "2"]],
    **dict.fromkeys(("link", "revisit"), (STRANGERS, "preset=healthy")),
    "open": [as_file(SavedExperiment({"C": SavedBranch(SHORT, 4)}))],
    "text": [None, OWN_TEXT],
}
# Edits come more often, so that there is something to lose.
NAMES = [*VALUES, *3 * ("reset", "fork", "remove", "set", "forget", "guard", "seek", "undo")]


def pieces(experiment):
    """All the work in it, worked out afresh: each branch's events and past, and what they share."""
    whole = experiment.text_digest, experiment.exercise, experiment.challenge
    return [(whole, branch) for branch in experiment.branches.values()]


def holds(piece, other):
    (whole, old), (new_whole, new) = piece, other
    # Typing another value into a field, at the same step, is no loss of the old one.
    fields = {(e.step, e.name) for e in new.plan.events if isinstance(e, Change)}
    return (
        whole == new_whole
        and min(new.step, first_difference(old.plan, new.plan)) >= old.step
        and all(
            e in new.plan.events or (isinstance(e, Change) and (e.step, e.name) in fields)
            for e in old.plan.events
        )
    )


def vanished(before, after):
    """The pieces of `before` that `after` cannot match, one for one."""

    def unmatched(wanted, present):
        if not wanted:
            return []
        ways = [
            unmatched(wanted[1:], present[:i] + present[i + 1 :])
            for i, each in enumerate(present)
            if holds(wanted[0], each)
        ]
        return min([*ways, [wanted[0], *unmatched(wanted[1:], present)]], key=len)

    return unmatched(pieces(before), pieces(after))


def is_bare_preset(experiment):
    (whole, branch), *others = pieces(experiment)
    return not others and not any(whole) and branch.plan in [p.plan for p in PRESETS.values()]


def test_the_random_commands_are_all_that_there_are():
    assert VALUES.keys() == COMMANDS.keys()


@given(st.randoms(use_true_random=True))
@settings(max_examples=40)
def test_whatever_vanishes_is_announced_and_undo_takes_back_nothing_else(chance):
    do = Reader(*SHORT.events, steps=12, framed=False)
    reply, offers = train(do, 4), {}
    for _ in range(25):
        name = chance.choice(NAMES)
        before, offered = state(reply), reply["undo"]
        try:
            reply = do.ask(name, chance.choice(VALUES[name]))
        except InputError:
            assert do.ask("look", None)["link"] == reply["link"]
            continue
        after = state(reply)
        lost = vanished(before, after)
        if name == "undo":
            was, brought, replaced = offers[offered[0]]
            assert not vanished(replace(was, branches=brought), after)
            # Only what the undone command itself put there may go.
            assert all(p[1].plan in replaced or is_bare_preset(before) for p in lost)
            assert replaced or not lost
        elif lost and not (is_bare_preset(before) and COMMANDS[name].kind.name == "REPLACE"):
            assert reply["undo"] not in (None, offered), (name, lost)
        if name != "undo" and reply["undo"] and reply["undo"][0] not in offers:
            whole = COMMANDS[name].kind.name == "REPLACE"
            gone = {n: b for n, b in before.branches.items() if whole or b != after.branches.get(n)}
            added = any(vanished(after, before))
            put = [b.plan for b in after.branches.values() if whole or added]
            offers[reply["undo"][0]] = before, gone, put
        for _ in range(chance.choice([0, 3]) if not reply["unopened"] else 0):
            do.lab.tick()
        do.lab.running = False
        reply = do("look")
    if not reply["unopened"]:
        other = Reader(framed=False)
        other("trust", state(reply).codes)
        if other("link", reply["link"])["needs"]:
            other("text", OWN_TEXT)
        assert all(other.weights(name) == do.weights(name) for name in do.lab.branches)


@pytest.mark.parametrize(
    ("command", "value", "words"),
    [
        ("remove", "A", "Branch A is removed."),
        ("reset", None, "Branch B is back at step 0, from step 20."),
        ("forget", "0", "Removed from branch B: bad batch “@” at step 70."),
        ("set", ["lr", "0.5"], "Removed from branch B: learning rate 0.02 from step 60."),
        ("preset", "healthy", "That replaced your 2 branches."),
        ("challenge", ["high-rate", "0"], "That replaced your 2 branches."),
        ("text", OWN_TEXT, "That replaced your 2 branches."),
        ("link", STRANGERS, "That replaced your 2 branches."),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_loss_is_named_and_undone_to_the_bit(command, value, words):
    do = Reader(BadBatch(70), Change(60, "lr", 0.02), framed=False)
    train(do, 20)
    before, weights = do("fork"), do.weights("A")
    assert not before["undo"]
    assert do.ask(command, value)["undo"][1] == words
    assert do.ask("pause", None)["undo"]
    after = do("undo")
    assert (after["link"], after["undo"], do.weights("A")) == (before["link"], None, weights)


def test_undo_leaves_other_branches_as_they_have_become():
    do = Reader(framed=False)
    for _ in range(3):
        do("fork")
    do("remove", "B")
    do("remove", "C")
    do("set", ["lr", "0.02"])
    trained = state(train(do, 9)).branches["D"]
    assert do("undo")["undo"][1] == "Branch B is removed."
    after = state(do("undo"))
    assert (list(after.branches), after.branches["D"], after.active) == (list("ABCD"), trained, "D")


def test_a_branch_comes_back_beside_newer_work_in_its_place():
    do = Reader(framed=False)
    old = state(train(do, 9)).branches["A"]
    do("reset")
    do("set", ["lr", "0.02"])
    new = state(train(do, 5)).branches["A"]
    reply = do("undo")
    assert state(reply).branches == {"A": new, "B": old}
    assert reply["notice"] == "Branch A holds newer work, so the old is back as B."


def test_an_offer_ends_when_it_is_moot_or_would_cost_an_edit():
    do = Reader(framed=False)
    train(do, 3)
    assert do("reset")["undo"]
    assert not train(do, 3)["undo"]
    assert do.ask("preset", "collapse")["undo"]
    assert not do.ask("fork", None)["undo"]


def test_browsing_presets_keeps_the_way_back():
    do = Reader(framed=False)
    mine = do("fork")["link"]
    for name in ("collapse", "bad-batch", "healthy", "muon", "spike", "healthy"):
        do.ask("preset", name)
    assert do("undo")["link"] == mine


def test_a_preset_does_not_close_an_exercise_without_a_word():
    do = Reader(steps=2000, framed=False)
    exercise = do("exercise", FORM)["link"]
    assert do.ask("preset", "healthy")["undo"][1].startswith("That closed “<b>Mine</b>”")
    assert do("undo")["link"] == exercise


def test_a_guard_takes_no_other_guard_away_in_silence():
    do = Reader(framed=False)
    waiting = do("link", STRANGERS)["link"]
    with pytest.raises(InputError, match="Open without it"):
        do("guard", GUARD)
    assert do("look")["link"] == waiting

    do = Reader(steps=12, framed=False)
    train(do, 5)
    first = state(do("guard", GUARD)).branches["A"]
    do("reset")
    assert "own guard" in do("guard", OTHER_GUARD)["undo"][1]
    do("undo")
    assert first in state(do("undo")).branches.values()
