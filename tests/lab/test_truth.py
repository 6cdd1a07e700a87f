"""No caption, label or verdict may contradict the run's own numbers."""

import html
import math
import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stability.experiments.definitions.presets import PRESETS
from stability.experiments.recording.presets import recording
from stability.lab import labels, saved
from stability.lab.challenges import CHALLENGES, judge
from stability.lab.state import Branch
from stability.training.corpus import alice
from stability.training.plan import BadBatch, Change, Drop, Plan
from stability.training.settings import Settings
from stability.training.timeline import Timeline
from stability.widgets.lab.caption import caption
from stability.widgets.lab.view import fate
from stability.wording import figure
from tests.lab.reader import Reader
from tests.training.strategies import plans

MOMENTUM = Settings(optimizer="momentum", lr=0.5, schedule="constant", clip=0)
LOCKS_UP = Plan(Settings(skip=True, steps=330), (Change(200, "z_loss", 1),))
DIES = Plan(replace(MOMENTUM, steps=310), (BadBatch(10),))
CAPPED = Plan(Settings(lr=0.3, soft_cap=30, steps=300))


def words_at(timeline, step, locked=()):
    return html.unescape(caption(timeline, step, timeline.probes[step], locked))


def judged_losses(timeline, step):
    """On held-out text; or, for a run that repeats a few batches, the mean over those."""
    plan, losses, seen = timeline.plan, {}, []
    cycle = plan.settings_at(max(0, step - 1)).cycle
    changes = [c.step for c in (*plan.changes("cycle"), *plan.changes("seed")) if c.step < step]
    attempted = step + (step == timeline.diverged_at)
    for each, loss in enumerate(timeline.history["train_loss"][:attempted]):
        if 0 < cycle <= 16 and each >= max(changes, default=0) and each not in plan.bad_steps:
            seen.append(loss)
            losses[each] = losses[step] = np.mean(seen[-cycle:])
    return losses or {s: probe.val_loss for s, probe in timeline.probes.items() if s <= step}


def assert_caption_is_true(timeline, step):
    """Each phrase that a caption can hold, against numbers worked out afresh."""
    words, now = words_at(timeline, step), timeline.probes[step]
    losses = judged_losses(timeline, step)
    now = now._replace(val_loss=losses[step])
    best, skipped = np.nanmin(list(losses.values())), {s for s in timeline.skipped() if s < step}
    diverged, over = step == timeline.diverged_at, step == timeline.plan.steps
    locked = len(skipped & set(range(step - 50, step))) >= 45
    learned = now.val_loss < alice().trivial_loss - 0.05
    climbed = not now.val_loss <= best + 0.5
    fed = [bad for bad in timeline.plan.bad_steps if bad < step]
    sound = not (diverged or locked or climbed) and now.max_score <= 200
    only_if = {
        "no warning sign": sound and not skipped & set(range(step - 300, step)),
        "survived": sound and learned and over and fed,
        "is over": over,
        "has collapsed": not now.max_score <= 1000,
        "is saturating": 200 < now.max_score <= 1000,
        "has climbed": now.val_loss > best + 0.25,
        "how common each character": not learned,
        "with the bad batch": timeline.plan.bad_steps,
        "No data is to blame": not fed and timeline.plan.settings_at(step - bool(step)).cycle == 1,
        "rounding to bfloat16": timeline.plan.settings_at(step - bool(step)).bfloat16_weights,
        "repetitive text": fed,
    }
    assert not [phrase for phrase, true in only_if.items() if phrase in words and not true], words
    assert ("diverged" in words) == diverged
    if step and not diverged:
        assert ("locked up" in words) == locked
        assert "climbed" in words or "overflowed" in words or not climbed
        assert "collapsed" in words or not now.max_score > 1000 or (locked and "climbed" in words)
    assert not re.search(r"\bnan\b|\binf\b", words)
    quoted = r"(?:loss is|loss of|stayed near|climbed from \S+ to) (\S*[^\s.,;:])"
    assert set(re.findall(quoted, words)) <= {figure(now.val_loss)}
    assert set(re.findall(r"score (?:is|of) (\S*[^\s.,;:])", words)) <= {figure(now.max_score)}
    for then, loss in re.findall(r"at step ([\d,]+) it was (\S+)\.", words):
        assert figure(losses[int(then.replace(",", ""))]) == loss
    for count, span in re.findall(r"dropped (\w+) of the last (\d+)", words):
        dropped = len(skipped & set(range(step - int(span), step)))
        assert dropped == int(span if count == "all" else count)
    if at := re.search(r"At step ([\d,]+) the (bad batch's )?gradient", words):
        when = int(at[1].replace(",", ""))
        assert ("Skipping dropped that" in words) == (when in skipped)
        assert ("Clipping cut" in words) == (when in timeline.clipped())
        assert ("bad batch's" in words) == (when in fed)


@given(plans(130))
@example(LOCKS_UP)
@example(DIES)
@example(CAPPED)
@settings(max_examples=25)
def test_nothing_said_of_a_random_run_contradicts_it(plan):
    timeline = Timeline(plan).train()
    for step in timeline.probes:
        assert_caption_is_true(timeline, step)
    losses, ending = judged_losses(timeline, timeline.step), fate(Branch(timeline))
    last = timeline.probe()._replace(val_loss=losses[timeline.step])
    assert ending.startswith("diverged") == (timeline.diverged_at is not None)
    sound = last.val_loss < alice().trivial_loss - 0.05 and last.max_score <= 1000
    assert sound or not ending.startswith("ended")
    assert "collapsed" not in ending or not last.max_score <= 1000
    assert "blew up" not in ending or not last.val_loss <= np.nanmin(list(losses.values())) + 0.25

    lenient = replace(CHALLENGES["high-rate"].exercise, locked=(), loss=3.5)
    passed, why = judge(lenient, timeline)
    peak = np.nan_to_num(timeline.curve("max_score")[1], nan=math.inf).max()
    assert passed == (ending.startswith("ended") and peak <= lenient.score), why


@pytest.mark.parametrize("name", PRESETS)
def test_nothing_said_of_a_preset_contradicts_it(name):
    for step in recording(name).probes:
        assert_caption_is_true(recording(name), step)


@pytest.mark.parametrize(
    ("plan", "said"),
    [
        (LOCKS_UP, "skipping has locked up: it dropped all of the last 130 steps"),
        (DIES, "no better than knowing only how common each character is"),
        (CAPPED, "attention has collapsed"),
    ],
    ids=["locks up", "dies", "capped"],
)
def test_quiet_failures_are_named(plan, said):
    assert said in words_at(Timeline(plan).train(), plan.steps)


@pytest.mark.parametrize(
    ("name", "step", "said"),
    [
        ("same-batch", 525, "spiked from 0.06 .* No data is to blame"),
        ("same-batch", 2000, r"training loss of 0.0.* It spiked \d times.* No data is to blame"),
        ("repetitive", 1600, "has climbed.* fell from 2... to 0.00, as it does on repetitive text"),
        ("repetitive", 2000, "It spiked once.* repetitive text.* survived"),
        ("muon", 2000, "has collapsed.* turn on QK-Clip"),
        ("bfloat16", 2000, r"has stayed near.* bfloat16 undid \d+%.* stop rounding"),
    ],
)
def test_each_failure_with_clipping_on_is_recognised(name, step, said):
    assert re.search(said, words_at(recording(name), step))


def test_no_advice_breaks_the_rules_of_the_challenge():
    spike, collapse = recording("spike"), recording("collapse")
    assert "clipping" in words_at(spike, spike.step)
    assert "clipping" not in words_at(spike, spike.step, CHALLENGES["no-guards"].exercise.locked)
    assert "rate" not in words_at(collapse, collapse.step, CHALLENGES["high-rate"].exercise.locked)


EVENTS = st.sampled_from(
    [
        Drop(5, 2),
        Drop(5, 3),
        Change(5, "lr", 0.1),
        Change(5, "lr", 0.1 + 1e-13),
        BadBatch(5),
        BadBatch(6),
        BadBatch(9, "a long text, one"),
        BadBatch(9, "a long text, two"),
    ]
)
ALIKE = st.builds(Plan, st.just(Settings()), st.lists(EVENTS, max_size=7).map(tuple))


@given(st.lists(ALIKE | plans(60), min_size=2, max_size=4), st.lists(EVENTS, max_size=6))
@settings(max_examples=300)
def test_branches_that_differ_have_labels_that_differ(tails, shared):
    first, *rest = tails
    forks = [Plan(each.settings, (*shared, *each.events)) for each in rest]
    named = dict(zip("ABCD", [first, *forks], strict=False))
    described = labels.branches(named)
    for one, other in combinations(named, 2):
        assert named[one] == named[other] or described[one] != described[other]


def test_labels_name_drops_and_bad_batches():
    first = Plan(events=(Drop(5, 2), BadBatch(9)))
    assert labels.branches({"A": first, "B": first.with_events(Drop(5, 2))}) == {
        "A": "AdamW, learning rate 0.01, clipping 1, 2 batches dropped at step 5, "
        "bad batch “@” at step 7",
        "B": "As A, but another 2 batches dropped at step 5",
    }


@pytest.mark.parametrize(
    ("name", "event", "why"),
    [
        ("survive", Change(990, "optimizer", "adamw"), "changes the optimiser"),
        ("survive", Change(995, "lr", 1e-4), "changes the learning rate"),
        ("survive", Drop(990, 50), "dodges the bad batch"),
        ("survive", BadBatch(1000, "e"), "dodges the bad batch"),
        ("survive", Drop(900, 10), "run it to step 1,400"),
        ("high-rate", Change(0, "warmup", 15_000), "changes the warm-up"),
        ("high-rate", Change(0, "cycle", 1), "changes the batch cycle"),
        ("clipping-on", Change(400, "lr", 0.001), "changes the learning rate"),
        ("high-rate", Change(2000, "steps", 9000), "changes the steps"),
    ],
)
def test_a_challenge_cannot_be_won_by_breaking_its_rules(name, event, why):
    challenge = CHALLENGES[name]
    verdict = judge(challenge.exercise, Timeline(PRESETS[challenge.preset].plan.with_events(event)))
    assert why in verdict.why
    assert verdict.passed is (None if why.startswith("run") else False)


def test_a_cure_after_the_collapse_does_not_pass():
    cured = recording("collapse").fork(150, qk_norm=True).train(175)
    assert cured.probe().max_score < 100
    assert judge(CHALLENGES["high-rate"].exercise, cured).passed is False


def test_a_tick_never_stands_for_a_wrong_prediction():
    plan = PRESETS["bad-batch"].plan
    start = Reader()("challenge", ["survive", "0"])
    assert "“z-loss”, was wrong" in start["frame"]["verdict"]
    experiment = saved.from_link(start["link"])
    rescued = saved.SavedBranch(plan.changed(990, "clip", 1), plan.steps)
    both = replace(experiment, branches=experiment.branches | {"B": rescued}, active="B")
    verdict = Reader()("link", saved.to_link(both))["frame"]["verdict"]
    assert re.search("was wrong.*✓.*Branch B, an idea of your own, passes", verdict)
