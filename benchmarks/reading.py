"""Reading and diagnosing a million points, against only turning them into floats."""

import csv
import io
import time
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.common import Row, alternate
from stability.advice.report import report_on
from stability.logs import reading

POINTS = 1_000_000


def timed(work: Callable[[], object]) -> Callable[[], float]:
    def run() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return run


def measure() -> Iterator[Row]:
    steps = np.arange(POINTS)
    loss = (2 + 9 / (1 + steps / 2e4)) * np.random.default_rng(0).lognormal(0, 0.02, POINTS)
    loss[50_000::50_000] *= 3
    text = "step,loss\n" + "".join(f"{step},{value:.6f}\n" for step, value in enumerate(loss))

    def into_floats() -> object:
        rows = csv.reader(io.StringIO(text))
        next(rows)
        return [(float(step), float(value)) for step, value in rows]

    def diagnose() -> object:
        return report_on(reading.runs_in(reading.tables_in("log", text.encode()), {})[0])

    seconds = alternate({"csv": timed(into_floats), "ours": timed(diagnose)})
    result = (
        f"{seconds['ours'] / seconds['csv']:.1f} times ({seconds['ours']:.2f} s to "
        f"{seconds['csv']:.2f} s)"
    )
    yield "Diagnosing a million points, against `csv` reading them into floats", result, "Under 5"
