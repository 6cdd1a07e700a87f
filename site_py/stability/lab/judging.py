"""Judging a whole run by an exercise's rules."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stability.diagnosis.outcome import Outcome, assess
from stability.diagnosis.outcome.clauses import describe
from stability.diagnosis.outcome.curves import Curves
from stability.diagnosis.outcome.rules import largest_rise
from stability.diagnosis.outcome.words import outcome_in_words
from stability.diagnosis.series import Series
from stability.lab.exercises import DROPS, FEEDS, OWN_GUARD, Exercise, in_words
from stability.training.corpus import Corpus, alice
from stability.training.examine import curves_of
from stability.training.plan import BadBatch, Plan
from stability.training.settings import SPECS
from stability.training.timeline import Timeline
from stability.wording import figure

RESULTS = {True: "passes", False: "does not pass", None: "is not judged yet"}


class Verdict(NamedTuple):
    passed: bool | None
    """None if it is too soon to say."""
    why: str


def train_and_judge(exercise: Exercise, plan: Plan, corpus: Corpus) -> Verdict:
    """A run that breaks a rule is not trained."""
    timeline = Timeline(plan, corpus)
    return judge(exercise, timeline if any(breaches(exercise, plan, corpus)) else timeline.train())


def judge(exercise: Exercise, timeline: Timeline) -> Verdict:
    if breach := next(breaches(exercise, timeline.plan, timeline.run.corpus), None):
        return Verdict(False, f"{breach}, which is against the rules")
    curves = _curves(exercise, timeline)
    assessment = assess(curves)
    if assessment.outcome is Outcome.DIVERGED:
        return Verdict(False, f"it diverged at step {curves.step:,}")
    if assessment.spiked and not exercise.may_spike:
        return Verdict(False, f"it spiked, by as much as {figure(largest_rise(curves))}")
    scores = curves.max_score.finite_or_huge()
    if scores.values.max() > (exercise.score or math.inf):
        peak = f"{figure(scores.values.max())} at step {scores.step(scores.values.argmax()):,}"
        return Verdict(False, f"its largest score reached {peak}")
    fatal = [
        *(t for t in assessment.troubles if t.kind in ("lock-up", "score-growth")),
        *assessment.lapses,
    ]
    if fatal:
        return Verdict(False, describe(fatal[0], curves))
    if not timeline.run.finished:
        return Verdict(None, f"run it to step {timeline.plan.steps:,}")
    if assessment.worst is not Outcome.SURVIVED:
        return Verdict(False, f"it {outcome_in_words(assessment)}")
    loss = float(curves.loss.values[-1])
    ending = f"it finished with a loss of {figure(loss, 3)}"
    if exercise.loss and not loss < exercise.loss:
        return Verdict(False, f"{ending}, which is not under {exercise.loss:g}")
    return Verdict(True, ending)


def _curves(exercise: Exercise, timeline: Timeline) -> Curves:
    """On text that the student did not choose, and at the end, of the model as it stands."""
    plan, run = timeline.plan, timeline.run
    curves = curves_of(timeline, as_set=exercise.plan)
    # Only the lecturer's bad batches excuse a skip, or feeding more would hold the model still.
    theirs = _bad_batches(exercise.plan)
    excused = [step for step in curves.bad_data if plan.batch_at(step) in theirs]
    loss = curves.loss.values[-1]
    if run.finished and curves.memorised:
        last = max(0, curves.step - 1)
        loss = run.loss_on_cycle(plan.settings_at(last).seed, exercise.plan.settings_at(last).cycle)
    elif run.finished and _is_fed(plan, exercise.plan):
        # The probe windows are few enough to be fed to a model, and learned by heart.
        loss = np.maximum(loss, timeline.validation().val_loss)
    judged = Series(curves.loss.steps, np.append(curves.loss.values[:-1], loss))
    return replace(curves, loss=judged, bad_data=excused)


def breaches(exercise: Exercise, plan: Plan, corpus: Corpus) -> Iterator[str]:
    """Each way in which `plan` goes beyond what the exercise allows."""
    given, locked = exercise.plan, exercise.locked
    if corpus.digest != (exercise.text_digest or alice().digest):
        yield "it trains on another text"
    timed = {e.step for e in (*plan.events, *given.events) if not isinstance(e, BadBatch)}
    for step in sorted(step for step in {0, *timed} if step <= plan.steps):
        yield from _settings_breached(exercise, plan, step)
        if DROPS in locked and plan.batch_at(step) != given.batch_at(step):
            yield "it changes which batches are dropped"
        if OWN_GUARD in locked and plan.guard_at(step) != given.guard_at(step):
            yield "it has a guard of its own"
    due, met = _bad_batches(given), _bad_batches(plan)
    if dodged := len(due.items() - met.items()):
        which = "the bad batch" if len(due) == 1 else f"{dodged:,} of the {len(due):,} bad batches"
        yield f"it dodges {which}"
    if FEEDS in locked and _is_fed(plan, given):
        yield "it is fed a bad batch of its own"


def _settings_breached(exercise: Exercise, plan: Plan, step: int) -> Iterator[str]:
    mine, given = plan.settings_at(step), exercise.plan.settings_at(step)
    for name, spec in SPECS.items():
        value, span = getattr(mine, name), exercise.span(name, step)
        if value == getattr(given, name):
            continue
        if name not in exercise.allowed:
            yield f"it changes the {spec.label} setting"
        elif span and value and not span[0] <= value <= span[1]:
            yield f"its {spec.label} setting is {value:g}, and not {in_words(span)}"


def _bad_batches(plan: Plan) -> dict[int, str | None]:
    """The text of each one that is met, by its place in the data: a drop brings it sooner."""
    return {plan.batch_at(s): plan.bad_text_at(s) for s in plan.bad_steps if s < plan.steps}


def _is_fed(plan: Plan, given: Plan) -> bool:
    return any(isinstance(each, BadBatch) and each not in given.events for each in plan.events)
