"""The challenges, as data, and judging a whole run by one's rules."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from stability.diagnosis.detectors import largest_rise
from stability.diagnosis.reading import Outcome, read
from stability.diagnosis.words import OUTCOMES
from stability.experiments.definitions.guards import GUARDS
from stability.experiments.definitions.presets import PRESETS
from stability.experiments.recording.presets import recording, start_of
from stability.training.corpus import alice
from stability.training.examine import curves_of
from stability.training.plan import Drop, Plan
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
    """To pass, a run must also survive, on Alice, and meet any bad batch that the preset has."""

    title: str
    question: str
    preset: str
    ideas: tuple[Idea, ...]
    """Saved experiments name these by their place."""
    locked: tuple[str, ...]
    """Settings that must stay as the preset has them, throughout."""
    loss: float
    """At the end."""
    score: float = math.inf
    """At any step that was probed."""
    may_spike: bool = True


_Z_LOSS = Idea("z-loss", {"z_loss": SPECS["z_loss"].usual})
_QK_NORM = Idea("QK-norm", {"qk_norm": True})

CHALLENGES = {
    "survive": Challenge(
        "Survive the bad batch",
        "Meet the bad batch and finish the run, with the same optimiser and rate.",
        "bad-batch",
        (_Z_LOSS, Idea("Clipping", {"clip": SPECS["clip"].usual}), _QK_NORM),
        locked=("optimizer", "lr", "schedule", "steps", "beta1", "cycle"),
        loss=2.7,
    ),
    "high-rate": Challenge(
        "Keep the high rate",
        "Keep the learning rate and its schedule, without letting attention collapse.",
        "collapse",
        (Idea("Tighter clipping", {"clip": 0.1}), _Z_LOSS, _QK_NORM),
        locked=("optimizer", "lr", "schedule", "warmup", "steps", "epsilon", "cycle"),
        loss=2.5,
        score=300,
    ),
    "no-guards": Challenge(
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
    "clipping-on": Challenge(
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


def judge(challenge: Challenge, timeline: Timeline) -> Verdict:
    if breach := _breach(challenge, timeline):
        return Verdict(False, f"{breach}, which is against the rules")
    curves = curves_of(timeline)
    reading = read(curves)
    outcome = reading.outcome
    if outcome is Outcome.DIVERGED:
        return Verdict(False, f"it diverged at step {curves.step:,}")
    if reading.spiked and not challenge.may_spike:
        return Verdict(False, f"it spiked, by as much as {figure(largest_rise(curves))}")
    scores = curves.max_score.finite_or_huge()
    if scores.values.max() > challenge.score:
        peak = f"{figure(scores.values.max())} at step {scores.step(scores.values.argmax()):,}"
        return Verdict(False, f"its largest score reached {peak}")
    if not timeline.run.finished:
        return Verdict(None, f"run it to step {timeline.plan.steps:,}")
    if outcome is not Outcome.SURVIVED:
        return Verdict(False, f"it {OUTCOMES[outcome]}")
    loss = float(curves.loss.values[-1])
    return Verdict(loss < challenge.loss, f"it finished with a loss of {figure(loss, 3)}")


def _breach(challenge: Challenge, timeline: Timeline) -> str | None:
    plan, original = timeline.plan, PRESETS[challenge.preset].plan
    if timeline.run.corpus.digest != alice().digest:
        return "it trains on another text"
    for name in challenge.locked:
        if any(getattr(s, name) != getattr(original.settings, name) for s in plan.all_settings):
            return f"it changes the {SPECS[name].label} setting"
    # Dropping earlier batches brings a bad one sooner, so it is known by its place in the data.
    met = [(plan.batch_at(s), plan.bad_text_at(s)) for s in plan.bad_steps if s < plan.steps]
    for step in original.bad_steps:
        if not any(batch >= step and text == original.bad_text_at(step) for batch, text in met):
            return "it dodges the bad batch"
    return None
