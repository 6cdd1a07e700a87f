"""A run as someone else's trainer logged it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

SIGNALS = ("grad_norm", "rate", "update_norm", "max_score", "log_z", "skipped")
_MOST_RESTARTS = 50


@dataclass(frozen=True)
class Log:
    """Every array is (points,), in the order written: the steps go back where the run did."""

    steps: Floats
    loss: Floats
    signals: Mapping[str, Floats] = field(default_factory=dict)
    """NaN where a measure was not logged, and infinite where it was logged as not finite."""
    zero_for_nan: bool = False
    """Some of the NaN losses were written as 0.0."""
    resumed: tuple[int, ...] = ()
    """The places where another file took over."""

    @cached_property
    def interval(self) -> float:
        return interval_of(self.steps)

    @cached_property
    def restarts(self) -> list[int]:
        return sorted({*self.resumed, *restarts_in(self.steps)})

    @cached_property
    def attempts(self) -> list[slice]:
        """The stretches between restarts."""
        return list(map(slice, [0, *self.restarts], [*self.restarts, len(self.steps)]))

    def step(self, place: int) -> float:
        """A whole step is an `int`, so that it is written as one."""
        step = float(self.steps[place])
        return int(step) if step.is_integer() else step


def median(values: Floats) -> float:
    return quantile(values, 0.5)


def quantile(values: Floats, share: float) -> float:
    """The lower one. NumPy's own would make the browser fetch more of NumPy."""
    rank = int(share * (len(values) - 1))
    return float(np.partition(values, rank)[rank])


def interval_of(steps: Floats) -> float:
    gaps = np.diff(steps)
    return median(gaps[gaps > 0]) if (gaps > 0).any() else 1.0


def restarts_in(steps: Floats) -> list[int]:
    """Where the step goes back and counts on from there. Lines that are merely out of order do
    not.
    """
    places = np.flatnonzero(np.diff(steps) < 0) + 1
    following = steps[np.minimum(places + 1, len(steps) - 1)]
    places = places[following <= steps[places - 1]]
    # So many are two processes writing to one file.
    return [] if len(places) > min(_MOST_RESTARTS, len(steps) / 5) else list(places.tolist())
