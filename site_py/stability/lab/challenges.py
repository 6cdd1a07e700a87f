"""The challenges, as data, and judging a whole run by one's rules."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stability.diagnosis.detectors import largest_rise
from stability.diagnosis.reading import Outcome, read
from stability.diagnosis.words import OUTCOMES
from stability.experiments.definitions.guards import GUARDS
from stability.experiments.definitions.presets import PRESETS
from stability.experiments.recording.presets import recording, start_of
from stability.lab.exercises import DROPS, OWN_GUARD, Exercise
from stability.lab.saved import SavedExperiment
from stability.training.corpus import Corpus, alice
from stability.training.examine import curves_of
from stability.training.plan import BadBatch, Drop, Plan
from stability.training.settings import SPECS
from stability.training.spec import Value
from stability.training.timeline import Timeline
from stability.wording import figure


@dataclass(frozen=True)
class Idea:
    """One of the answers on offer: settings to change, and batches to drop."""

    words: str
    settings: Mapping[str, Value] = field(default_factory=dict)
    drop: int = 0

    def applied(self, plan: Plan, step: int) -> Plan:
        for name, value in self.settings.items():
            plan = plan.changed(step, name, value)
        return plan.with_events(Drop(step, self.drop)) if self.drop else plan


@dataclass(frozen=True)
class Challenge:
    """One of ours: an exercise that starts from a preset, and asks for a prediction first."""

    exercise: Exercise
    preset: str
    ideas: tuple[Idea, ...]
    """Saved experiments name these by their place."""


def _challenge(
    title: str,
    question: str,
    preset: str,
    ideas: tuple[Idea, ...],
    locked: tuple[str, ...],
    **limits: Any,
) -> Challenge:
    # A guard could scale the update, and so change a locked rate in all but name.
    exercise = Exercise(title, question, PRESETS[preset].plan, (*locked, OWN_GUARD), **limits)
    return Challenge(exercise, preset, ideas)


_Z_LOSS = Idea("z-loss", {"z_loss": SPECS["z_loss"].usual})
_QK_NORM = Idea("QK-norm", {"qk_norm": True})

CHALLENGES = {
    "survive": _challenge(
        "Survive the bad batch",
        "Meet the bad batch and finish the run, with the same optimiser and rate.",
        "bad-batch",
        (_Z_LOSS, Idea("Clipping", {"clip": SPECS["clip"].usual}), _QK_NORM),
        locked=("optimizer", "lr", "schedule", "steps", "beta1", "cycle"),
        loss=2.7,
    ),
    "high-rate": _challenge(
        "Keep the high rate",
        "Keep the learning rate and its schedule, without letting attention collapse.",
        "collapse",
        (Idea("Tighter clipping", {"clip": 0.1}), _Z_LOSS, _QK_NORM),
        locked=("optimizer", "lr", "schedule", "warmup", "steps", "epsilon", "cycle"),
        loss=2.5,
        score=300,
    ),
    "no-guards": _challenge(
        "No data to blame",
        "Get past a spike that has no bad batch, with the same optimiser and no gradient guard.",
        "spike",
        (
            Idea("Drop 200 batches", drop=200),
            Idea("Halve the rate", {"lr": PRESETS["spike"].plan.settings.lr / 2}),
            Idea("Another seed", {"seed": 2}),
        ),
        locked=("optimizer", "steps", "clip", "skip", "adaptive_skip", "zclip", "cycle"),
        loss=2.7,
    ),
    "clipping-on": _challenge(
        "Clipping is already on",
        "AdamW, clipping, and one batch over and over: yet it spikes. Stop that, at the same rate.",
        "same-batch",
        (
            Idea("Tighter clipping", {"clip": 0.1}),
            Idea(GUARDS["beta2"].label, GUARDS["beta2"].settings),
            Idea("Skipping", {"skip": True}),
        ),
        locked=("optimizer", "lr", "schedule", "steps", "seed", "cycle"),
        loss=0.5,
        may_spike=False,
    ),
}


def predicted_plan(challenge: Challenge, prediction: int) -> Plan:
    start = start_of(recording(challenge.preset))
    return challenge.ideas[prediction].applied(PRESETS[challenge.preset].plan, start)


class Verdict(NamedTuple):
    passed: bool | None
    """None if it is too soon to say."""
    why: str


def exercise_of(experiment: SavedExperiment) -> Exercise | None:
    ours = CHALLENGES.get(experiment.challenge or "")
    return ours.exercise if ours else experiment.exercise


def train_and_judge(exercise: Exercise, plan: Plan, corpus: Corpus) -> Verdict:
    """A run that breaks a rule is not trained."""
    timeline = Timeline(plan, corpus)
    return judge(exercise, timeline if _breach(exercise, timeline) else timeline.train())


def judge(exercise: Exercise, timeline: Timeline) -> Verdict:
    if breach := _breach(exercise, timeline):
        return Verdict(False, f"{breach}, which is against the rules")
    curves = curves_of(timeline)
    reading = read(curves)
    outcome = reading.outcome
    if outcome is Outcome.DIVERGED:
        return Verdict(False, f"it diverged at step {curves.step:,}")
    if reading.spiked and not exercise.may_spike:
        return Verdict(False, f"it spiked, by as much as {figure(largest_rise(curves))}")
    scores = curves.max_score.finite_or_huge()
    if scores.values.max() > (exercise.score or math.inf):
        peak = f"{figure(scores.values.max())} at step {scores.step(scores.values.argmax()):,}"
        return Verdict(False, f"its largest score reached {peak}")
    if not timeline.run.finished:
        return Verdict(None, f"run it to step {timeline.plan.steps:,}")
    if outcome is not Outcome.SURVIVED:
        return Verdict(False, f"it {OUTCOMES[outcome]}")
    loss = float(curves.loss.values[-1])
    return Verdict(
        loss < (exercise.loss or math.inf), f"it finished with a loss of {figure(loss, 3)}"
    )


def _breach(exercise: Exercise, timeline: Timeline) -> str | None:
    plan, original = timeline.plan, exercise.plan
    if timeline.run.corpus.digest != (exercise.text_digest or alice().digest):
        return "it trains on another text"
    changes = {
        0,
        *(e.step for e in (*plan.events, *original.events) if not isinstance(e, BadBatch)),
    }
    for name in exercise.locked:
        steps = (step for step in changes if step <= plan.steps)
        if any(_held(plan, name, step) != _held(original, name, step) for step in steps):
            return _BREACHES.get(name) or f"it changes the {SPECS[name].label} setting"
    # Dropping earlier batches brings a bad one sooner, so it is known by its place in the data.
    met = [(plan.batch_at(s), plan.bad_text_at(s)) for s in plan.bad_steps if s < plan.steps]
    for step in original.bad_steps:
        if not any(batch >= step and text == original.bad_text_at(step) for batch, text in met):
            return "it dodges the bad batch"
    return None


_BREACHES = {OWN_GUARD: "it has a guard of its own", DROPS: "it drops batches"}


def _held(plan: Plan, name: str, step: int) -> object:
    """What a lock holds still."""
    if name in _BREACHES:
        return plan.guard_at(step) if name == OWN_GUARD else plan.batch_at(step)
    return getattr(plan.settings_at(step), name)
