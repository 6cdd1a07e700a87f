"""A sweep's runs as trees of jobs, so that runs which share a beginning train it once."""

import io
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from stability.experiments.statistics.trials import Trial, trial_of
from stability.training.checkpoint import timeline_from_arrays, timeline_to_arrays
from stability.training.corpus import Corpus
from stability.training.plan import OwnGuard, Plan, first_difference
from stability.training.timeline import Timeline

Plans = Mapping[Plan, list[int]]
"""Each with the places of the runs that have it."""


class Job(NamedTuple):
    """Trains `plan` from where the job before it left off: to `until`, or to its end."""

    plan: Plan
    since: int
    until: int
    places: list[int]
    """The runs that it finishes."""
    then: list["Job"]
    """The jobs that go on from it."""

    @property
    def pause(self) -> int | None:
        """The step at which it hands on a checkpoint, if it does."""
        return self.until if self.then else None


class Done(NamedTuple):
    trial: Trial | None
    checkpoint: bytes | None
    steps: int
    seconds: float


def jobs_for(plans: Iterable[tuple[int, Plan]]) -> list[Job]:
    """`plans` has each run's place and plan."""
    by_seed: dict[int, dict[Plan, list[int]]] = {}
    for place, plan in plans:
        by_seed.setdefault(plan.settings.seed, {}).setdefault(plan, []).append(place)
    return [job for family in by_seed.values() for job in _branching(family, 0)]


def _branching(plans: Plans, since: int) -> Iterator[Job]:
    """`plans` are alike up to `since`. A job for each group of them that stays alike for longer."""
    left = dict(plans)
    while left:
        first, *others = left
        shared = {other: steps for other in others if (steps := _shared(first, other)) > since}
        group = {plan: left.pop(plan) for plan in (first, *shared)}
        if shared:
            until = min(shared.values())
            yield Job(first, since, until, [], list(_branching(group, until)))
        else:
            yield Job(first, since, first.steps, group[first], [])


def _shared(one: Plan, other: Plan) -> int:
    """What a reader's guard remembers cannot leave its process, so sharing ends where it joins."""
    joins = [event.step for event in one.events if isinstance(event, OwnGuard)]
    return min(first_difference(one, other), one.steps, other.steps, *joins)


def steps_in(jobs: Iterable[Job]) -> int:
    """At most: a run that diverges ends early."""
    return sum(job.until - job.since + steps_in(job.then) for job in jobs)


def carry_out(
    plan: Plan, until: int | None, checkpoint: bytes | None, corpus: Corpus | None
) -> Done:
    """With an `until`, it gives a checkpoint for the jobs that follow; else the run's trial."""
    began = time.perf_counter()
    if checkpoint:
        with np.load(io.BytesIO(checkpoint)) as arrays:
            past = timeline_from_arrays(plan, arrays, corpus)
        timeline = past.rewound(plan, past.step)
    else:
        timeline = Timeline(plan, corpus)
    since = timeline.step
    if until is None:
        trial, kept = trial_of(timeline.train()), None
    else:
        file = io.BytesIO()
        np.savez(file, allow_pickle=False, **timeline_to_arrays(timeline.train(until), ()))
        trial, kept = None, file.getvalue()
    return Done(trial, kept, timeline.step - since, time.perf_counter() - began)
