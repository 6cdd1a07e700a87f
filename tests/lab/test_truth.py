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
from stability.lab import labels
from stability.lab.challenges import CHALLENGES
from stability.lab.judging import judge
from stability.lab.state import Branch
from stability.training.corpus import alice
from stability.training.plan import BadBatch, Change, Drop, Plan
from stability.training.settings import Settings
from stability.training.timeline import Timeline
from stability.widgets.lab.caption import caption
from stability.widgets.lab.view import fate
from stability.wording import figure
from tests.training.strategies import plans

MOMENTUM = Settings(optimizer="momentum", lr=0.5, schedule="constant", clip=0)
LOCKS_UP = Plan(Settings(skip=True, steps=330), (Change(200, "z_loss", 1),))
DIES = Plan(replace(MOMENTUM, steps=310), (BadBatch(10),))
CAPPED = Plan(Settings(lr=0.3, soft_cap=30, steps=300))


def words_at(timeline, step, hints=True):
    return html.unescape(caption(timeline, step, timeline.probes[step], hints))


def judged_losses(timeline, step):
    """On held-out text; or, for a run that repeats a few batches, the mean over those."""
    plan, losses, seen = timeline.plan, {}, []
    cycle = plan.settings_at(max(0, step - 1)).cycle
    changes = [c.step for c in (*plan.changes("cycle"), *plan.changes("seed")) if c.step < step]
    attempted = step + (step == timeline.diverged_at)
    for each, loss in enumerate(timeline.history["train_loss"][:attempted]):
        if 0 < cycle <= 16 and each >= max(changes, default=0):
            seen.append(timeline.cycle_losses.get(each, loss))
            losses[each] = np.mean(seen[-cycle:])
    if losses:
        losses[step] = timeline.cycle_losses.get(step, np.mean(seen[-cycle:]))
    return losses or {s: probe.val_loss for s, probe in timeline.probes.items() if s <= step}


def assert_caption_is_true(timeline, step):
    """Each phrase that a caption can hold, against numbers worked out afresh."""
    words, now = words_at(timeline, step), timeline.probes[step]
    losses = judged_losses(timeline, step)
    now = now._replace(val_loss=losses[step])
    best, skipped = np.nanmin(list(losses.values())), {s for s in timeline.skipped() if s < step}
    diverged, over = step == timeline.diverged_at, step == timeline.plan.steps
    refused = skipped - set(timeline.plan.bad_steps)
    locked_at = [s for s in range(step + 1) if refused and len(refused & {*range(s - 50, s)}) >= 45]
    locked = step in locked_at
    had_collapsed = any(not p.max_score <= 1000 for s, p in timeline.probes.items() if s < step)
    learned = now.val_loss < alice().trivial_loss - 0.05
    climbed = not now.val_loss <= best + 0.5
    overflowed = {s for s in skipped if not np.isfinite(timeline.history["grad_norm"][s])}
    fed = [bad for bad in timeline.plan.bad_steps if bad < step]
    sound = not (diverged or locked_at or had_collapsed or climbed) and now.max_score <= 200
    only_if = {
        "no warning sign": sound and not skipped & set(range(step - 300, step)),
        "survived": sound and learned and over and fed,
        "is over": over,
        "was locked up": locked_at and not locked,
        "had collapsed": had_collapsed and now.max_score <= 1000,
        "Healthy runs idle": abs(now.val_loss - alice().trivial_loss) < 0.1,
        "has collapsed": not now.max_score <= 1000,
        "is saturating": 200 < now.max_score <= 1000,
        "loss rose": now.val_loss > best + 0.25,
        "how common each character": not learned,
        "with the bad batch": timeline.plan.bad_steps,
        "No data is to blame": not fed and timeline.plan.settings_at(step - bool(step)).cycle == 1,
        "bfloat16 weights": timeline.plan.settings_at(step - bool(step)).bfloat16_weights,
        "repetitive text": fed,
        "overflows on the validation": not np.isfinite(timeline.probes[step]).all(),
        "Loss scaling skipped": overflowed,
        "in vain": np.isnan(timeline.history["train_loss"][:step]).any(),
    }
    assert not [phrase for phrase, true in only_if.items() if phrase in words and not true], words
    assert ("diverged" in words) == diverged
    if step and not diverged and "overflows on the validation" not in words:
        assert ("has locked up" in words) == locked
        assert ("locked up" in words) == bool(locked_at)
        assert "loss rose" in words or not climbed
        assert "collapsed" in words or not now.max_score > 1000 or (locked and "loss rose" in words)
    assert not re.search(r"\bnan\b|\binf\b", words)
    quoted = r"(?:loss is|loss of|stayed near|stayed up, near) (\S*[^\s.,;:])"
    assert set(re.findall(quoted, words)) <= {figure(now.val_loss)}
    assert set(re.findall(r"score (?:is|of) (\S*[^\s.,;:])", words)) <= {figure(now.max_score)}
    for then, loss in re.findall(r"at step ([\d,]+) it was (\S+)\.", words):
        assert figure(losses[int(then.replace(",", ""))]) == loss
    for peak, when in re.findall(r"loss rose from \S+ to (\S+) at step ([\d,]*\d)", words):
        assert figure(losses[int(when.replace(",", ""))]) == peak
    for since, count in re.findall(r"since step ([\d,]+) it has dropped ([\d,]+)", words):
        assert f"{len(refused - set(range(int(since.replace(',', ''))))):,}" == count
    for count, span in re.findall(r"dropped (\d+) of the last (\d+)", words):
        assert len((skipped - overflowed) & set(range(step - int(span), step))) == int(count)
    if first := re.search(r"pass of step ([\d,]*\d).* skipped (\d+) step", words):
        since = {s for s in overflowed if s >= int(first[1].replace(",", ""))}
        assert (f"{min(since):,}", f"{len(since)}") == first.groups()
    if at := re.search(r"At step ([\d,]+) the gradient", words):
        when = int(at[1].replace(",", ""))
        assert ("step was skipped" in words) == (when in skipped)
        assert ("Clipping cut" in words) == (when in timeline.clipped())
        assert ("on the bad batch" in words) == (when in fed)


@given(plans(130))
@example(LOCKS_UP)
@example(DIES)
@example(CAPPED)
@example(Plan(Settings(lr=2, warmup=35, seed=0, clip=0, steps=30)))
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
    peak = np.nan_to_num(timeline.curve("max_score")[1], nan=math.inf).max()
    assert (
        "collapsed" not in ending
        or (peak if "for a time" in ending else last.max_score) > 1000
        or np.isnan(last.max_score)
    )
    assert peak <= 1000 or not ending.startswith("ended")
    assert "blew up" not in ending or not last.val_loss <= np.nanmin(list(losses.values())) + 0.25

    lenient = replace(CHALLENGES["high-rate"].exercise, plan=plan, loss=3.5)
    passed, why = judge(lenient, timeline)
    assert passed == (ending.startswith("ended") and peak <= lenient.score), why


@pytest.mark.parametrize("name", PRESETS)
def test_nothing_said_of_a_preset_contradicts_it(name):
    for step in recording(name).probes:
        assert_caption_is_true(recording(name), step)


@pytest.mark.parametrize(
    ("plan", "said"),
    [
        (LOCKS_UP, "skipping has locked up: since step 200 it has dropped 130 steps"),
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
        ("same-batch", 2000, r"training loss of 0.0.* It spiked 3 times.* No data is to blame"),
        ("repetitive", 1600, "loss rose.* fell from 2... to 0.00, as it does on repetitive text"),
        ("repetitive", 2000, "It spiked once.* repetitive text.* survived"),
        ("muon", 2000, "has collapsed.* turn on QK-Clip"),
        ("bfloat16", 2000, r"has stayed near.* bfloat16 weights lost \d+%.* stop rounding"),
        ("overflow", 600, "block 1's q·k, in the forward pass of step 580.* to 64, in vain"),
        ("overflow", 613, "diverged.* block 1's q·k.* to 1, in vain.* turn on QK-norm"),
        ("underflow", 2000, "has collapsed.* turn on loss scaling"),
    ],
)
def test_each_failure_with_clipping_on_is_recognised(name, step, said):
    assert re.search(said, words_at(recording(name), step))


def test_bad_batches_do_not_stand_in_for_a_model_that_they_wrecked():
    timeline = Timeline(Plan(Settings(cycle=1, steps=120, embed_scale=4), (BadBatch(70, "@", 50),)))
    words = words_at(timeline.train(), 120)
    assert f" {figure(timeline.run.loss_on_cycle(1, 1))}" in words
    assert "survived" not in words


def test_no_advice_breaks_the_rules_of_the_challenge():
    spike, collapse = recording("spike"), recording("collapse")
    assert "clipping" in words_at(spike, spike.step)
    assert "higher rate" in words_at(collapse, 25)
    assert "higher rate" not in words_at(collapse, 25, hints=False)
    assert "clipping" not in words_at(spike, spike.step, hints=False)
    assert "rate" not in words_at(collapse, collapse.step, hints=False)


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


def test_a_cure_that_has_just_been_turned_on_is_not_advised():
    run = recording("overflow")
    for change, words in ((("qk_norm", True), "QK-norm on"), (("lr", 0.01), "learning rate 0.01")):
        cured = run.rewound(run.plan.changed(475, *change), 475)
        assert f"It now has {words}: train on" in caption(cured, 475, cured.probe())
