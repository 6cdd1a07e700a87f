"""The lab's own exercises."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from stability.experiments.definitions.guards import GUARDS
from stability.experiments.definitions.presets import PRESETS
from stability.experiments.recording.presets import recording, start_of
from stability.lab.exercises import DROPS, GUARD_SETTINGS, MODEL_SETTINGS, Exercise
from stability.lab.saved import SavedExperiment
from stability.lab.state import LabState
from stability.training.plan import Drop, Plan
from stability.training.settings import SPECS, acts
from stability.training.spec import Value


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
    allowed: tuple[str, ...],
    **limits: Any,
) -> Challenge:
    plan = PRESETS[preset].plan
    useful = tuple(name for name in allowed if name not in SPECS or acts(name, plan.settings))
    return Challenge(Exercise(title, question, plan, useful, **limits), preset, ideas)


_Z_LOSS = Idea("z-loss", {"z_loss": SPECS["z_loss"].usual})
_QK_NORM = Idea("QK-norm", {"qk_norm": True})

CHALLENGES = {
    "survive": _challenge(
        "Survive the bad batch",
        "Meet the bad batch and finish the run, with the same optimiser and rate.",
        "bad-batch",
        (_Z_LOSS, Idea("Clipping", {"clip": SPECS["clip"].usual}), _QK_NORM),
        allowed=(*GUARD_SETTINGS, *MODEL_SETTINGS),
        loss=2.7,
    ),
    "high-rate": _challenge(
        "Keep the high rate",
        "Keep the learning rate and its schedule, without letting attention collapse.",
        "collapse",
        (Idea("Tighter clipping", {"clip": 0.1}), _Z_LOSS, _QK_NORM),
        allowed=(*GUARD_SETTINGS, *MODEL_SETTINGS, "beta2", "weight_decay"),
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
        allowed=("lr", "seed", DROPS, *MODEL_SETTINGS),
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
        allowed=(*GUARD_SETTINGS, *MODEL_SETTINGS, "beta2"),
        loss=0.5,
        may_spike=False,
    ),
}


def predicted_plan(challenge: Challenge, prediction: int) -> Plan:
    start = start_of(recording(challenge.preset))
    return challenge.ideas[prediction].applied(PRESETS[challenge.preset].plan, start)


def exercise_of(experiment: SavedExperiment | LabState) -> Exercise | None:
    ours = CHALLENGES.get(experiment.challenge or "")
    return ours.exercise if ours else experiment.exercise
