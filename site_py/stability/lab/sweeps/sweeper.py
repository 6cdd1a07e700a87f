"""The lab's sweep as it goes. The page's workers train it; see `sweep.js`."""

import base64
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import count
from typing import Any

from stability.experiments.statistics.trials import Trial
from stability.lab.decoding import plan_from
from stability.lab.sweeps.design import Sweep
from stability.lab.sweeps.jobs import Job, carry_out, jobs_for, steps_in
from stability.lab.sweeps.stored import encode_trial, trial_from
from stability.training.corpus import Corpus, alice
from stability.training.plan import Plan, encode_plan
from stability.training.runner import Runner
from stability.training.settings import Settings

Recorded = Callable[[str], Mapping[str, Sequence[Trial]]]
"""From a failure to the recorded trials of each of our guards."""
Order = dict[str, Any]
"""What `sweep.js` needs in order to train: a `serial`, the `jobs`, and any `text`."""

START_SECONDS = 2
PROBING = 1.15
"""A run takes this many times as long as its bare steps."""


class Sweeper:
    def __init__(self, recorded: Recorded) -> None:
        self.recorded = recorded
        self.sweep: Sweep | None = None
        self.corpus = alice()
        self.workers = 1
        self.serial = 0
        """Of the order that is being trained; 0 if none is."""
        self.waiting: set[int] = set()
        self._serials = count(1)
        self._trained: dict[tuple[str, Plan], Trial] = {}
        self._pace: list[tuple[int, float]] = []

    def open(self, sweep: Sweep | None, corpus: Corpus) -> None:
        """It gains any result that has been trained here. If it is the same one, it trains on."""
        corpus = _text_of(sweep, corpus)
        alike = sweep and self.sweep and sweep.question == self.sweep.question
        if not alike or corpus.digest != self.corpus.digest:
            self.halt()
        self.corpus, self.sweep = corpus, sweep and sweep.with_known(self._trained_on(corpus))

    def filled(self, sweep: Sweep, corpus: Corpus) -> Sweep:
        """With every result that it need not train again."""
        corpus = _text_of(sweep, corpus)
        if self.sweep and corpus.digest == self.corpus.digest:
            sweep = sweep.with_known(self.sweep.by_plan.get)
        return sweep.with_known(self._trained_on(corpus))

    def _trained_on(self, corpus: Corpus) -> Callable[[Plan], Trial | None]:
        return lambda plan: self._trained.get((corpus.digest, plan))

    @property
    def borrowed(self) -> list[int]:
        """The runs whose results came with a link or a file."""
        if not self.sweep:
            return []
        runs, trained = self.sweep.runs, self._trained_on(self.corpus)
        return [place for place in self.sweep.trials if not trained(runs[place].plan)]

    def order(self, places: Iterable[int]) -> Order:
        assert self.sweep
        self.waiting, self._pace = set(places), []
        self.serial = next(self._serials) if self.waiting else 0
        return {
            "serial": self.serial,
            "jobs": [_for_page(job) for job in _jobs(self.sweep, self.waiting)],
            "text": None if self.corpus.is_alice else self.corpus.text,
        }

    def deliver(self, serial: int, results: Iterable[Mapping[str, Any]]) -> None:
        """Each is what `work` returned, with its job's `places`."""
        if not self.sweep or serial != self.serial:
            return
        runs, trials = self.sweep.runs, {}
        for result in results:
            self._pace.append((result["steps"], result["seconds"]))
            for place in result["places"]:
                trials[place] = trial_from(result["trial"], runs[place].seed)
                self._trained[self.corpus.digest, runs[place].plan] = trials[place]
        self.sweep, self.waiting = self.sweep.with_trials(trials), self.waiting - trials.keys()
        if not self.waiting:
            self.halt()

    def halt(self) -> None:
        self.serial, self.waiting = 0, set()

    def remeasure(self, measure: str) -> None:
        self.sweep = self.sweep and replace(self.sweep, measure=measure)

    @property
    def seconds_left(self) -> float:
        """By the pace of the runs that have finished, once there are some."""
        assert self.sweep
        steps, seconds = (sum(each[part] for each in self._pace) for part in (0, 1))
        if not steps:
            return self.estimate(self.sweep, self.waiting)
        left = steps_in(_jobs(self.sweep, self.waiting))
        return left * seconds / steps / min(self.workers, len(self.waiting))

    def estimate(self, sweep: Sweep, places: Iterable[int]) -> float:
        places = list(places)
        kinds = [sweep.plan_of(cell).settings_at(sweep.step) for cell in sweep.cells]
        pace = sum(_seconds_a_step(each.optimizer, each.precision) for each in kinds) / len(kinds)
        at_once = min(self.workers, len(places))
        return START_SECONDS + pace * steps_in(_jobs(sweep, places)) / at_once


def _text_of(sweep: Sweep | None, labs: Corpus) -> Corpus:
    """Our failures are on Alice, whatever the lab's text is."""
    return alice() if sweep and sweep.failure else labs


# Every frame asks how long the form's sweep would take, and how long this one has to go.
_remembered_jobs = lru_cache(maxsize=2)(jobs_for)


def _jobs(sweep: Sweep, places: Iterable[int]) -> list[Job]:
    runs = sweep.runs
    return _remembered_jobs(tuple((place, runs[place].plan) for place in sorted(places)))


def _for_page(job: Job) -> dict[str, Any]:
    task = {"plan": encode_plan(job.plan), "until": job.pause}
    return {"task": task, "places": job.places, "next": [*map(_for_page, job.then)]}


@cache
def _seconds_a_step(optimizer: str, precision: str) -> float:
    """On this machine. The quickest of a few, as the first steps are slow."""
    run, times = Runner(Plan(Settings(optimizer=optimizer, precision=precision))), []
    for _ in range(12):
        began = time.perf_counter()
        run.step()
        times.append(time.perf_counter() - began)
    return PROBING * min(times)


_corpus = lru_cache(maxsize=1)(Corpus)


def work(plan: Any, until: int | None, checkpoint: str | None, text: str | None) -> dict[str, Any]:
    """A job's `task`, in a worker of its own."""
    start = base64.b64decode(checkpoint) if checkpoint else None
    done = carry_out(plan_from(plan), until, start, _corpus(text) if text else None)
    return done._asdict() | {
        "trial": done.trial and encode_trial(done.trial),
        "checkpoint": done.checkpoint and base64.b64encode(done.checkpoint).decode(),
    }
