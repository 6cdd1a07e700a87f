"""A run together with its past: what it measured, and checkpoints to go back to."""

import math
from bisect import bisect_right
from collections.abc import Container, Sequence
from numbers import Real

import numpy as np

from stability.errors import InputError
from stability.model.arrays import Array
from stability.model.probes import Probe
from stability.training.corpus import Corpus
from stability.training.history import MEASURES, History
from stability.training.own_guard import CHANGED
from stability.training.plan import Event, Plan, first_difference, given_events, require_reached
from stability.training.runner import Runner
from stability.training.settings import MAX_STEPS, whole_number
from stability.training.spec import Value
from stability.training.step import State

EVERY_25 = range(0, MAX_STEPS + 1, 25)
AROUND_A_BAD_BATCH = (0, 1, 2, 5, 10)
MAX_CHECKPOINTS = 81


class Timeline:
    """Logs every step. Probes at `probe_steps`, around bad batches, and where the run ends.

    Checkpoints thin out as the run grows, so that their memory levels off.
    """

    def __init__(
        self, plan: Plan, corpus: Corpus | None = None, probe_steps: Container[int] = EVERY_25
    ) -> None:
        self.run = Runner(plan, corpus)
        self.probe_steps = probe_steps
        self.probes: dict[int, Probe] = {0: self.run.probe()}
        self.checkpoints: dict[int, State] = {0: self.run.state}
        self.history = History()
        self.cycle_losses: dict[int, float] = {}
        """While bad data displaces the batches that a run repeats, its loss on them, by step."""
        self._spacing = 25
        self._validated: tuple[State, Probe] | None = None
        self._measure_cycle_if_displaced()

    @property
    def plan(self) -> Plan:
        return self.run.plan

    @property
    def step(self) -> int:
        return self.run.state.step

    @property
    def diverged_at(self) -> int | None:
        return self.run.diverged_at

    def probe(self) -> Probe:
        """The present weights, measured on the probe windows."""
        return self.run.probe()

    def validation(self) -> Probe:
        """The same, on the whole validation split, as the site's tables give it."""
        if self._validated is None or self._validated[0] is not self.run.state:
            self._validated = self.run.state, self.run.validate()
        return self._validated[1]

    def train(self, until: int = MAX_STEPS) -> "Timeline":
        """Go on to step `until`, to the end of the plan, or to divergence."""
        if not isinstance(until, Real):
            raise InputError(f"until must be a step, not {until!r:.40}.")
        while self.step < until and not self.run.finished:
            self.advance()
        return self

    def advance(self) -> None:
        log = self.run.step()
        finite = math.isfinite(log["train_loss"] + log["grad_norm"] + log["update_norm"])
        if finite or self.diverged_at is None:
            self.history.append(log)
        self._probe_if_due()
        self.keep(self.run.state)

    def _probe_if_due(self) -> None:
        step = self.step
        bad = self.plan.bad_steps
        latest = bad[: bisect_right(bad, step)][-AROUND_A_BAD_BATCH[-1] - 1 :]
        eventful = any(step - each in AROUND_A_BAD_BATCH for each in latest)
        if step in self.probe_steps or eventful or self.run.finished:
            self.probes[step] = self.run.probe()
        self._measure_cycle_if_displaced()

    def _measure_cycle_if_displaced(self) -> None:
        plan, step, settings = self.plan, self.step, self.plan.settings_at(self.step)
        if settings.memorises and (plan.bad_text_at(step) or plan.bad_text_at(step - 1)):
            self.cycle_losses[step] = self.run.loss_on_cycle(settings.seed, settings.cycle)

    def keep(self, state: State) -> None:
        """Offer a state of this run as a checkpoint."""
        if state.step % self._spacing == 0:
            self.checkpoints[state.step] = state
        while len(self.checkpoints) > MAX_CHECKPOINTS:
            self._spacing *= 2
            self.checkpoints = {s: c for s, c in self.checkpoints.items() if s % self._spacing == 0}

    def state_before(self, step: int) -> State:
        """The latest state at hand that is not after `step`."""
        if self.step <= step:
            return self.run.state
        return self.checkpoints[max(saved for saved in self.checkpoints if saved <= step)]

    def rewound(self, plan: Plan, step: int) -> "Timeline":
        """A timeline for `plan` that takes over as much of this past, up to `step`, as it can."""
        other = Timeline(plan, self.run.corpus, self.probe_steps)
        state = self.state_before(min(step, first_difference(self.plan, plan)))
        if state.step:
            other.run.state = state
            other.history = self.history.before(state.step)
            other.probes = {s: probe for s, probe in self.probes.items() if s < state.step}
            other.cycle_losses = {s: v for s, v in self.cycle_losses.items() if s < state.step}
            other.checkpoints = {s: c for s, c in self.checkpoints.items() if s <= state.step}
            other._probe_if_due()
        return other

    def fork(self, step: int, *events: Event | Sequence[Event], **settings: Value) -> "Timeline":
        """A copy taken back to `step`, with these events added and these settings from then on."""
        step = whole_number("step", step, 0, self.step)
        added = given_events(events)
        plan = self.plan.with_events(*added)
        for name, value in settings.items():
            plan = plan.changed(step, name, value)
        if int(settings.get("steps", step)) < step:
            raise InputError(f"A run forked at step {step:,} cannot end at {settings['steps']}.")
        require_reached(added, plan)
        return self.rewound(plan, step).train(step)

    def curve(self, measure: str) -> tuple[Array, Array]:
        """(steps, values) for anything logged or probed. A diverging step is there if finite."""
        if measure in Probe._fields:
            values = [getattr(probe, measure) for probe in self.probes.values()]
            return np.array(list(self.probes), dtype=np.float64), np.array(values)
        if measure not in self.history.names:
            names = ", ".join((*MEASURES, *Probe._fields, *self.history.stage_curves))
            raise InputError(f"There is no curve {measure!r:.40}; try {names}.")
        return np.arange(len(self.history), dtype=np.float64), self.history[measure]

    def skipped(self) -> list[int]:
        return self.history.marked("skipped")

    def changed(self) -> list[int]:
        """The steps whose gradient or update the reader's guard altered."""
        return self.history.marked(CHANGED) if CHANGED in self.history.names else []

    def clipped(self) -> list[int]:
        return self.history.marked("clipped")
