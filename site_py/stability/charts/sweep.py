"""A sweep's figure: a dot for each run, and a bar at each median."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from stability.charts.chart import Axis, Chart, Trace, linear_axis, log_axis
from stability.experiments.statistics.trials import Trial
from stability.lab.sweeps import findings
from stability.lab.sweeps.design import MEASURES, OURS, YOURS, Cell, Sweep
from stability.training.settings import SPECS
from stability.wording import capital, figure

_COLOURS = {OURS: "ink-soft", YOURS: "accent"}
_FARTHEST = 1e30
_WIDE_RANGE = 20


def colour(branch: str) -> str:
    return _COLOURS.get(branch, f"branch-{branch}")


def sweep_chart(sweep: Sweep) -> Chart:
    up = _measure_axis(sweep)
    series = [trace for branch in sweep.branches for trace in _dots(sweep, branch, up)]
    across, series = _value_axis(sweep), [*series, _medians(sweep, up)]
    if up.names:  # The level of the failed is no part of the scale.
        border = up.value_at(0.85 if MEASURES[sweep.measure].failed_is_high else 0.15)
        series.append(Trace("", "ink-soft", [across.low, across.high], [border] * 2, "dashed"))
    return Chart(across, up, series)


def _value_axis(sweep: Sweep) -> Axis:
    """The values stand evenly: 0 and "off" have no place on a log scale."""
    names = [findings.value_name(sweep, value) for value in sorted(sweep.values)]
    names = names or [capital(findings.branch_name(sweep, each)) for each in sweep.branches]
    since = f", from step {sweep.step:,}" if sweep.step else ""
    title = SPECS[sweep.setting].title + since if sweep.setting else ""
    return Axis(title, -0.5, len(names) - 0.5, range(len(names)), names=dict(enumerate(names)))


def _measure_axis(sweep: Sweep) -> Axis:
    """Runs that failed have a level of their own, beyond the numbers."""
    measure = MEASURES[sweep.measure]
    every = findings.ranked(sweep, sweep.trials.values())
    values = [min(max(value, -_FARTHEST), _FARTHEST) for value in every if math.isfinite(value)]
    low, high, title = min(values, default=0), max(values, default=1), capital(measure.words)
    if low > 0 and high > _WIDE_RANGE * low:
        axis = log_axis(title, max(low, 1 / _FARTHEST), max(high, 2 / _FARTHEST))
    else:
        room = max(high - low, abs(high) / 50, 1e-3) / 12
        axis = linear_axis(title, low - room, high + room, widen=False)
    ticks = list(axis.ticks) if values else []
    if len(values) == len(every):
        return replace(axis, ticks=ticks)
    places = (1.13, 1.22) if measure.failed_is_high else (-0.13, -0.22)
    failed, end = map(axis.value_at, places)
    low, high = min(axis.low, end), max(axis.high, end)
    return replace(axis, low=low, high=high, ticks=[*ticks, failed], names={failed: "failed"})


def _height(value: float, axis: Axis) -> float:
    return min(max(value, axis.low), axis.high) if math.isfinite(value) else next(iter(axis.names))


def _span(sweep: Sweep, cell: Cell) -> tuple[float, float]:
    """Where the cell's dots begin and end. Two branches share a value's place."""
    row = list(sweep.branches).index(cell.branch)
    if cell.value is None:
        return row - 0.2, row + 0.2
    centre = sorted(sweep.values).index(cell.value) + 0.4 * (row - (len(sweep.branches) - 1) / 2)
    half = 0.22 if len(sweep.branches) == 1 else 0.15
    return centre - half, centre + half


def _dots(sweep: Sweep, branch: str, axis: Axis) -> Iterator[Trace]:
    """Hollow if it did not survive. Each one's link is its place among the sweep's runs."""
    runs, name = sweep.runs, capital(findings.branch_name(sweep, branch))
    for hollow in (False, True):
        trials = {
            place: trial
            for place, trial in sorted(sweep.trials.items())
            if runs[place].cell.branch == branch and bool(trial.worst) == hollow
        }
        if not trials:
            continue
        across = [
            np.interp(trial.seed, (0, sweep.seeds + 1), _span(sweep, runs[place].cell))
            for place, trial in trials.items()
        ]
        yield Trace(
            f"{name}: {'did not survive' if hollow else 'survived'}",
            colour(branch),
            across,
            [_height(value, axis) for value in findings.ranked(sweep, trials.values())],
            "rings" if hollow else "dots",
            [*map(str, trials)],
            [f"seed {t.seed}: {' '.join(ending(sweep, t)).strip()}" for t in trials.values()],
        )


def ending(sweep: Sweep, trial: Trial) -> tuple[str, str]:
    """Its number, if it has one; and its fate, unless it survived."""
    value = MEASURES[sweep.measure].of(trial)
    return "" if value is None else figure(value, 3), findings.fate(trial) if trial.worst else ""


def _medians(sweep: Sweep, axis: Axis) -> Trace:
    across: list[float] = []
    up: list[float] = []
    for cell in filter(sweep.finished, sweep.cells):
        height = _height(findings.median(sweep, cell), axis)
        across += [*_span(sweep, cell), math.nan]
        up += [height, height, math.nan]
    return Trace("Median", "ink", across, up, "bars")
