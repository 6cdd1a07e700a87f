"""`stability.sweep`: the lab's sweep, from Python and on all cores."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any

import loky
from tqdm.auto import tqdm

from stability.charts.plotly_figure import plotly_figure
from stability.charts.sweep import sweep_chart
from stability.errors import InputError
from stability.experiments.statistics.trials import Trial
from stability.lab.export import sweep_rows, sweep_to_csv
from stability.lab.sweeps import findings
from stability.lab.sweeps.design import Sweep
from stability.lab.sweeps.jobs import Done, Job, carry_out, jobs_for
from stability.paths import PROJECT
from stability.training.api import Guard, planned
from stability.training.corpus import Corpus
from stability.training.plan import Event, Plan, given_events, require_reached
from stability.training.settings import whole_number
from stability.training.spec import Value
from stability.widgets.widget import to_json
from stability.wording import columns

# The products are too small to gain from threads, which would only fight for the cores.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_interrupted: dict[tuple[str | None, Plan], Trial] = {}
"""The finished runs of a sweep that was stopped, by their text's digest and their plan."""


def sweep(
    setting: str | None = None,
    values: Iterable[Value] = (),
    *events: Event | Sequence[Event],
    seeds: int = 10,
    measure: str = "val_loss",
    from_step: int = 0,
    beside: Mapping[str, Value] | None = None,
    workers: int | None = None,
    text: str | None = None,
    guard: Guard | None = None,
    **settings: Value,
) -> "SweepResult":
    """Train with `setting` at each of `values`, over seeds 1 to `seeds`.

    The other arguments are those of `train`. `beside` has the changed settings of a second branch.
    """
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError("values must be a list, as in sweep('lr', [0.01, 0.1]).")
    if not isinstance(beside, Mapping | None):
        raise InputError("beside must be settings by name, as in beside={'qk_norm': True}.")
    if "seed" in {*settings, *(beside or ())}:
        raise InputError("A sweep tries seeds 1 to `seeds`, so it takes no seed.")
    if not from_step and setting in (beside or ()):
        raise InputError(f"{setting} is swept in both branches, so beside cannot set it.")
    branches = {"A": planned(events, guard, settings)}
    if beside:
        branches["B"] = reduce(lambda p, each: p.changed(0, *each), beside.items(), branches["A"])
    asked = Sweep(branches, setting or "", tuple(values), from_step, seeds, measure)
    for cell in asked.cells:
        require_reached(given_events(events), asked.plan_of(cell))
    cores = loky.cpu_count() if workers is None else whole_number("workers", workers, 1, 1024)
    return SweepResult(_completed(asked, None if text is None else Corpus(text), cores))


def _completed(asked: Sweep, corpus: Corpus | None, workers: int) -> Sweep:
    digest, runs = corpus.digest if corpus else None, asked.runs
    asked = asked.with_known(lambda plan: _interrupted.get((digest, plan)))
    jobs, trials = jobs_for((place, runs[place].plan) for place in asked.missing), {}
    with tqdm(total=asked.size, initial=len(asked.trials), unit="run", leave=False) as bar:
        for place, trial in _trained(jobs, corpus, min(workers, asked.size)):
            trials[place] = trial
            if not runs[place].plan.codes:  # What a guard imports may have been edited by then.
                _interrupted[digest, runs[place].plan] = trial
            bar.update()
    _interrupted.clear()
    return asked.with_trials(trials)


def _trained(jobs: list[Job], corpus: Corpus | None, workers: int) -> Iterator[tuple[int, Trial]]:
    """Unlike the standard pool, loky's needs no `__main__` guard, and can end a run midway."""
    pool = loky.ProcessPoolExecutor(workers, env=_ONE_THREAD)
    ready: deque[tuple[Job, bytes | None]] = deque((job, None) for job in jobs)
    running: dict[Future[Done], Job] = {}
    try:
        while ready or running:
            while ready and len(running) < workers:
                job, start = ready.popleft()
                running[pool.submit(carry_out, job.plan, job.pause, start, corpus)] = job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, done = running.pop(future), future.result()
                ready.extendleft((each, done.checkpoint) for each in reversed(job.then))
                if done.trial:
                    yield from ((place, done.trial) for place in job.places)
    finally:
        pool.shutdown(kill_workers=True)


@dataclass(frozen=True, repr=False)
class SweepResult:
    _sweep: Sweep

    @property
    def rows(self) -> list[dict[str, Value | None]]:
        """One for each run, with every measure."""
        return sweep_rows(self._sweep)

    @property
    def finding(self) -> str:
        """What is more than chance, and what is not."""
        return "\n".join(findings.finding(self._sweep).lines)

    def by(self, measure: str) -> "SweepResult":
        """The same runs, by another measure."""
        return SweepResult(replace(self._sweep, measure=measure))

    def to_csv(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(sweep_to_csv(self._sweep), encoding="utf-8", newline="")

    def figure(self) -> Any:
        """The lab's figure, as a `plotly.graph_objects.Figure`."""
        import plotly.io

        chart, sweep = sweep_chart(self._sweep), self._sweep
        shown = plotly.io.from_json(_in_colour(to_json(plotly_figure(chart))))
        settings = (f"{name}: {words}" for name, words in findings.settings(sweep).items())
        title = {"text": findings.title(sweep), "subtitle": {"text": "<br>".join(settings)}}
        return shown.update_layout(title=title, yaxis_title=chart.y.title, template="simple_white")

    def __repr__(self) -> str:
        sweep = self._sweep
        rows = (
            [
                findings.cell_name(sweep, cell),
                findings.median_in_words(sweep, cell),
                findings.fates(sweep.finished(cell).values()),
            ]
            for cell in sweep.cells
        )
        table = columns([["", "median", "outcomes"], *rows])
        return "\n".join((findings.title(sweep), table, self.finding))


def _in_colour(figure: str) -> str:
    """With each of the style sheet's names replaced by its colour in the light scheme."""
    sheet = (PROJECT / "docs/css/theme.css").read_text(encoding="utf-8")
    colours = dict(reversed(re.findall(r"(--[\w-]+): ([^;]+);", sheet)))
    while name := re.search(r"var\((--[\w-]+)\)", figure):
        figure = figure.replace(name[0], colours[name[1]])
    return figure
