"""Choosing which of a long curve's points to draw."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from stability.model.arrays import Array

AROUND = 40


def thinned(values: Array, stretches: int, marked: Iterable[int] = ()) -> NDArray[np.intp]:
    """`extremes`, of so many stretches."""
    return extremes(values, -(-len(values) // stretches), marked)


def extremes(values: Array, size: int, marked: Iterable[int] = ()) -> NDArray[np.intp]:
    """The places of the highest and lowest of every `size` values, and of all near a marked one.

    A stretch with a NaN keeps that too, so the line still breaks there.
    """
    if size <= 2:
        return np.arange(len(values))
    rows = np.pad(values, (0, -len(values) % size), mode="edge").reshape(-1, size)
    finite = np.isfinite(rows)
    starts, broken = size * np.arange(len(rows)), ~finite.all(axis=1)
    kept = np.zeros(rows.size, dtype=bool)
    kept[starts + np.where(finite, rows, -np.inf).argmax(axis=1)] = True
    kept[starts + np.where(finite, rows, np.inf).argmin(axis=1)] = True
    kept[(starts + finite.argmin(axis=1))[broken]] = True
    for place in marked:
        kept[max(place - AROUND, 0) : place + AROUND + 1] = True
    kept[[0, len(values) - 1]] = True
    return np.flatnonzero(kept[: len(values)])
