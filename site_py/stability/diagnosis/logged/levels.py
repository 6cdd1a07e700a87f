"""What is usual for a curve at each point: its level, and its noise."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stability.diagnosis.logged.log import Floats, median, quantile

SHORTEST_WINDOW, LONGEST_WINDOW = 9, 101
# The median of |a − b|, and of |a − (b + c) / 2|, for independent normal values of deviation 1.
_MOVE, _BEND = 0.954, 0.826
_BEND_LAG = 4
# Nine moves in ten are under 2.33 deviations, if the noise is normal. Well over that is a heavy
# tail.
_TAIL_SHARE, _HEAVY_TAIL = 0.9, 1.4 * 2.33
# A policy's loss starts at 0 and wanders. Only a move of some size means anything.
_NOTHING, _FLOOR_FROM_NOTHING = 2e-4, 0.5


class Curve(NamedTuple):
    """All three are (points,). A difference of 0.1 in height is about 10%."""

    heights: Floats
    level: Floats
    """The median of the window before each point."""
    noise: Floats
    window: int

    def upside_down(self) -> "Curve":
        return Curve(-self.heights, -self.level, self.noise, self.window)


def heights_of(values: Floats) -> Floats:
    """Logarithms, from a floor that keeps a wobble near zero from looking huge."""
    lowest = float(values.min())
    if np.abs(values[:3]).max() < _NOTHING:
        floor = _FLOOR_FROM_NOTHING - lowest
    elif lowest < 0:
        spread = quantile(values, 0.95) - lowest
        floor = spread - lowest
    else:
        floor = min(0.01 * float(values[:3].max()), 10 * median(values))
    return np.asarray(np.log(np.maximum(values + (floor or 1e-6), 1e-300)))


def curve_of(heights: Floats) -> Curve:
    window = int(np.clip(len(heights) // 20, SHORTEST_WINDOW, LONGEST_WINDOW))
    return Curve(heights, trailing_median(heights, window), _noise(heights, 3 * window), window)


def trailing_median(values: Floats, window: int) -> Floats:
    return _trailing_quantile(values, window, 0.5)


def _trailing_quantile(values: Floats, window: int, share: float) -> Floats:
    """Of the `window` values before each, or of as many as there are. A long curve's moves in
    hops.
    """
    hop = 1 if len(values) < 5000 else max(1, window // 4)
    counts = range(min(window, len(values)))
    opening = [quantile(values[: max(count, 1)], share) for count in counts]
    if len(values) <= window:
        return np.array(opening)
    windows = sliding_window_view(values[:-1], window)[::hop]
    rank = int(share * (window - 1))
    found = np.partition(windows, rank)[:, rank]
    return np.concatenate([opening, np.repeat(found, hop)[: len(values) - window]])


def _noise(heights: Floats, window: int) -> Floats:
    """A smoothed curve hardly moves between neighbours, so its bends over a few points count
    too. So do the larger moves, where they are frequent: a classifier's loss is near zero but for
    the batches that hold a mistake.
    """
    moves = np.abs(np.diff(heights, prepend=heights[0]))
    noise = trailing_median(moves, window) / _MOVE
    if window >= LONGEST_WINDOW:
        noise = np.maximum(noise, _trailing_quantile(moves, window, _TAIL_SHARE) / _HEAVY_TAIL)
    if len(heights) >= 10 * _BEND_LAG:
        padded = np.pad(heights, _BEND_LAG, mode="edge")
        bends = np.abs(heights - (padded[: -2 * _BEND_LAG] + padded[2 * _BEND_LAG :]) / 2) / _BEND
        noise = np.maximum(noise, trailing_median(bends, window))
    # Too few points say nothing of the noise, so the opening borrows from what follows it.
    settled = min(window, len(noise) - 1, 20)
    noise[:settled] = noise[settled]
    return np.asarray(noise)


def keeping_up(curve: Curve, ratio: float, few: int) -> Curve:
    """Where the level is falling by over `ratio` in a window, a median lags far above the curve,
    and would hide a rise. There the level is at most the highest of the last `few` points.
    """
    earlier = np.pad(curve.level, (curve.window, 0), mode="edge")[: -curve.window]
    recent = np.pad(curve.heights[:-1], (few, 0), mode="edge")
    highest = sliding_window_view(recent, few).max(1)
    falling = earlier - curve.level > np.log(ratio)
    return curve._replace(level=np.where(falling, np.minimum(curve.level, highest), curve.level))


def ahead(heights: Floats, window: int) -> Floats:
    """The median of the `window` values after each."""
    return trailing_median(heights[::-1], window)[::-1]
