"""Finding, in a run's logs, where things went wrong."""

from typing import NamedTuple

import numpy as np

from stability.training.guards import SKIP_WINDOW
from stability.training.timeline import Timeline

OUTLIER = 6
CALM_MARGIN = 0.5


class Outlier(NamedTuple):
    step: int
    ratio: float
    """Its gradient norm, in units of the mean just before."""


def outliers(timeline: Timeline) -> list[Outlier]:
    """The steps whose gradient was far above the usual, and every bad batch."""
    _, norms = timeline.curve("grad_norm")
    steps = np.arange(1, len(norms))
    totals = np.concatenate([[0], np.cumsum(norms)])
    starts = np.maximum(steps - SKIP_WINDOW, 0)
    usual = (totals[steps] - totals[starts]) / (steps - starts)
    ratios = norms[1:] / np.maximum(usual, 1e-12)
    found = {*steps[ratios > OUTLIER].tolist(), *timeline.plan.bad_steps}
    return [
        Outlier(step, float(ratios[step - 1])) for step in sorted(found) if 0 < step < len(norms)
    ]


def onset(timeline: Timeline) -> int:
    """Where a diverged run's loss left the ordinary for good, or the bad batch just before."""
    _, losses = timeline.curve("train_loss")
    if not len(losses):
        return 0
    ordinary = min(losses[0], np.sort(losses)[len(losses) // 2]) + CALM_MARGIN
    start = min(int(np.flatnonzero(losses <= ordinary)[-1]) + 1, timeline.step)
    return min(
        (bad for bad in timeline.plan.bad_steps if start - 30 <= bad <= start), default=start
    )


def safe_step(timeline: Timeline) -> int:
    """Where to take a diverged run back to: just before a bad batch, or as PaLM did, 100 steps."""
    start = onset(timeline)
    return max(0, start - (10 if start in timeline.plan.bad_steps else 100))
