"""One seed of a run, boiled down; and ten of them tallied."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from stability.diagnosis.outcome import Outcome, assess
from stability.diagnosis.outcome.curves import Curves
from stability.diagnosis.outcome.rules import STALL_BAND, largest_rise
from stability.experiments.definitions.guards import FAILURES, guards_for, table_run
from stability.experiments.recording.archive import load
from stability.experiments.statistics.spreads import Spread
from stability.model.probes import Probe
from stability.training.examine import curves_of
from stability.training.plan import Plan
from stability.training.timeline import Timeline
from stability.wording import figure

OVERFLOWED = 1e300
"""Stands for a number that is not finite, which JSON cannot hold."""


class Trial(NamedTuple):
    """It is made of JSON's values, so that it can pass between workers."""

    seed: int
    outcome: int
    spiked: bool
    stalled: bool
    loss: float
    """At the end, on the whole validation split."""
    rise: float
    worst: int
    """The outcome of the whole run, where `outcome` is that of its end."""
    max_score: float
    entropy: float
    log_z: float

    @property
    def lost(self) -> bool:
        return Outcome(self.outcome).lost

    def is_unharmed(self, failure: str) -> bool:
        """It survived and, if the failure is one that passes by itself, never spiked."""
        _, _, passes, limit, _ = FAILURES[failure]
        return (
            self.worst == Outcome.SURVIVED and self.loss <= limit and not (passes and self.spiked)
        )


def _trial(seed: int, curves: Curves, whole: Probe) -> Trial:
    assessment = assess(curves)
    # By its end alone, as the outcome is, because most recordings have no probes on the way.
    near_trivial = abs(whole.val_loss - curves.trivial_loss) < STALL_BAND
    stalled = assessment.outcome is Outcome.UNLEARNED and bool(near_trivial)
    loss, *rest, rise = (
        float(value) if abs(value) < OVERFLOWED else OVERFLOWED
        for value in (*whole, largest_rise(curves))
    )
    outcome, worst = int(assessment.outcome), int(assessment.worst)
    return Trial(seed, outcome, assessment.spiked, stalled, loss, rise, worst, *rest)


@np.errstate(all="ignore")
def trial_of(timeline: Timeline) -> Trial:
    """Of a run that is over."""
    return _trial(timeline.plan.settings.seed, curves_of(timeline), timeline.validation())


def run_trial(plan: Plan) -> Trial:
    return trial_of(Timeline(plan).train())


def recorded_trials(failure: str) -> dict[str, Sequence[Trial]]:
    """Those of each of our guards."""
    return {guard: Tally.recorded(guard, failure).trials for guard in guards_for(failure)}


@dataclass(frozen=True)
class Tally:
    """A cell of the table of guards: the reader's, or one of ours."""

    failure: str
    trials: Sequence[Trial]

    @staticmethod
    @cache
    def recorded(guard: str, failure: str) -> "Tally":
        runs = load(table_run(guard, failure)).runs
        return Tally(failure, [_trial(run.seed, run.curves, run.whole) for run in runs])

    @property
    def unharmed(self) -> int:
        return sum(trial.is_unharmed(self.failure) for trial in self.trials)

    @property
    def locked(self) -> int:
        return sum(trial.outcome == Outcome.LOCKED_UP for trial in self.trials)

    @property
    def rises(self) -> Spread:
        return Spread(np.array([trial.rise for trial in self.trials]))

    @property
    def usable_losses(self) -> Spread:
        return Spread(np.array([trial.loss for trial in self.trials if not trial.lost]))

    @property
    def count(self) -> str:
        return f"{self.unharmed} of {len(self.trials)}"

    def detail(self, before_loss: str = "") -> str:
        """A few words to stand beside the count."""
        if self.locked:
            return f"{self.locked} locked up"
        # A rise explains itself. A run that stood still for a time has none to show.
        if stood := sum(t.worst == Outcome.LOCKED_UP and not t.spiked for t in self.trials):
            return f"{stood} locked up for a time"
        if FAILURES[self.failure].passes:
            return f"rise {figure(self.rises.median)}"
        if len(self.usable_losses.values):
            # A run that stalled has a loss too, and to leave it out would flatter the guard.
            losses = Spread(np.array([t.loss for t in self.trials if t.stalled or not t.lost]))
            return before_loss + (str(losses) if len(losses.values) > 1 else figure(losses.mean))
        return "all stalled" if all(trial.stalled for trial in self.trials) else "all lost"
