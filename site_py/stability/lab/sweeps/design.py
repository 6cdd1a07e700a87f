"""A sweep as a value: which runs it asks for, and what has come of them so far."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from stability.diagnosis.outcome import Outcome
from stability.errors import InputError
from stability.experiments.statistics.trials import OVERFLOWED, Trial
from stability.training.plan import Plan
from stability.training.settings import MAX_STEPS, SPECS, acts, checked, whole_number
from stability.training.spec import Value

MAX_VALUES, MAX_SEEDS = 8, 20
SWEEPABLE = tuple(name for name in SPECS if name != "seed")
YOURS, OURS = "yours", "ours"
"""The branches of a sweep that tries a reader's guard against a failure."""


class Measure(NamedTuple):
    words: str
    field: str
    """Of a `Trial`."""
    failed_from: Outcome = Outcome.LOCKED_UP
    """A run that fared this badly has no number: standing still would pass for being steady."""
    failed_is_high: bool = True

    def of(self, trial: Trial) -> float | None:
        value: float = getattr(trial, self.field)
        return value if trial.worst < self.failed_from and value < OVERFLOWED else None


MEASURES = {
    "val_loss": Measure("final validation loss", "loss"),
    "max_score": Measure("final largest score", "max_score"),
    "entropy": Measure("final attention entropy", "entropy", failed_is_high=False),
    "log_z": Measure("final log Z", "log_z"),
    # A run that learned nothing had no height to rise from.
    "rise": Measure("largest rise in the loss", "rise", Outcome.UNLEARNED),
}


class Cell(NamedTuple):
    """The runs that differ only in their seed."""

    branch: str
    value: Value | None
    """None if the sweep has no setting."""


class Run(NamedTuple):
    cell: Cell
    seed: int
    plan: Plan


@lru_cache(maxsize=4)
def _over_seeds(plans: tuple[tuple[Cell, Plan], ...], seeds: int) -> list[Run]:
    return [
        Run(cell, seed, plan.changed(0, "seed", seed))
        for seed in range(1, seeds + 1)
        for cell, plan in plans
    ]


@dataclass(frozen=True)
class Sweep:
    branches: Mapping[str, Plan]
    """One or two. The first is what the second is compared with."""
    setting: str = ""
    values: tuple[Value, ...] = ()
    """The first is what the others are compared with."""
    step: int = 0
    """The setting takes each value from this step on."""
    seeds: int = 10
    measure: str = "val_loss"
    failure: str = ""
    """If it tries a reader's guard: against which of the recorded failures."""
    trials: Mapping[int, Trial] = field(default_factory=dict)
    """Those that have finished, by their place in `runs`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "seeds", whole_number("Seeds", self.seeds, 1, MAX_SEEDS))
        object.__setattr__(self, "step", whole_number("The step", self.step, 0, MAX_STEPS))
        if self.measure not in list(MEASURES):
            raise InputError(f"The measure must be one of {', '.join(MEASURES)}.")
        if not 1 <= len(self.branches) <= 2:
            raise InputError("A sweep has one branch, or two.")
        if self.setting or self.values:
            object.__setattr__(self, "values", self._checked_values())
            for plan in self.branches.values():
                self._require_effect(plan)
        elif self.step:
            raise InputError("With no setting to sweep, there is no step to sweep it from.")

    def _checked_values(self) -> tuple[Value, ...]:
        if self.setting == "seed":
            raise InputError("Every sweep varies the seed: say how many seeds, and no setting.")
        if not 0 < len(self.values) <= MAX_VALUES:
            raise InputError(f"A sweep takes 1 to {MAX_VALUES} values, not {len(self.values):,}.")
        return tuple(dict.fromkeys(checked(self.setting, value) for value in self.values))

    def _require_effect(self, plan: Plan) -> None:
        """Else the figure would say that the setting makes no difference."""
        spec = SPECS[self.setting]
        if self.step >= plan.steps:
            raise InputError(f"Step {self.step:,} never comes: the run has {plan.steps:,} steps.")
        if self.setting == "steps" and (fewest := min(map(int, self.values))) < self.step:
            raise InputError(f"A run that is at step {self.step:,} cannot end at {fewest:,}.")
        if spec.only_with and not any(acts(self.setting, each) for each in plan.all_settings):
            other, choices = spec.only_with
            needed = f"the {SPECS[other].label} is {' or '.join(choices)}"
            raise InputError(f"{spec.title} has no effect unless {needed}.")

    @property
    def columns(self) -> tuple[Value | None, ...]:
        return self.values or (None,)

    @property
    def cells(self) -> list[Cell]:
        return [Cell(branch, value) for branch in self.branches for value in self.columns]

    def plan_of(self, cell: Cell) -> Plan:
        plan = self.branches[cell.branch]
        return plan if cell.value is None else plan.changed(self.step, self.setting, cell.value)

    @property
    def runs(self) -> list[Run]:
        """Seed by seed, so that stopping early leaves every cell with the same seeds."""
        return _over_seeds(tuple((cell, self.plan_of(cell)) for cell in self.cells), self.seeds)

    @property
    def size(self) -> int:
        return len(self.cells) * self.seeds

    @property
    def missing(self) -> list[int]:
        return [place for place in range(self.size) if place not in self.trials]

    def finished(self, cell: Cell) -> dict[int, Trial]:
        """By their places, and so in the order of their seeds."""
        places = range(self.cells.index(cell), self.size, len(self.cells))
        return {place: self.trials[place] for place in places if place in self.trials}

    def with_trials(self, trials: Mapping[int, Trial]) -> "Sweep":
        return replace(self, trials={**self.trials, **trials})

    def with_known(self, trial_of: Callable[[Plan], Trial | None]) -> "Sweep":
        found = ((place, trial_of(run.plan)) for place, run in enumerate(self.runs))
        return self.with_trials({place: trial for place, trial in found if trial})

    @property
    def by_plan(self) -> dict[Plan, Trial]:
        runs = self.runs
        return {runs[place].plan: trial for place, trial in self.trials.items()}

    @property
    def question(self) -> tuple[object, ...]:
        """All that decides its runs. Every trial has every measure."""
        return tuple(self.branches.items()), self.setting, self.values, self.step, self.seeds
