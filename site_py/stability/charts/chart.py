"""A chart as a value. `svg.py` draws it at once; `plotly_figure.py` draws it with hovering."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stability.model.arrays import Array
from stability.wording import tick

Style = Literal[
    "line", "fine", "thin", "dashed", "dots", "rings", "specks", "crosses", "cells", "bars"
]
"""`cells` are filled outlines and `bars` are strokes, with a NaN after each. Plotly draws them."""


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Sequence[float]
    scale: Literal["linear", "log", "sqrt"] = "linear"
    """Only `svg.py` can draw "sqrt"."""
    names: Mapping[float, str] = field(default_factory=dict)
    """Words to show in place of some ticks' numbers."""

    def place(self, values: ArrayLike) -> Array:
        """Where `values` fall: 0 at `low` and 1 at `high`."""
        low, high = self._stretch([self.low, self.high])
        return np.asarray((self._stretch(values) - low) / (high - low))

    def value_at(self, place: float) -> float:
        """The inverse of `place`."""
        low, high = self._stretch([self.low, self.high])
        value = float(low + place * (high - low))
        return {"linear": value, "sqrt": value**2, "log": 10 ** min(value, 300)}[self.scale]

    def labels(self) -> list[str]:
        return [self.names.get(value) or tick(value) for value in self.ticks]

    def _stretch(self, values: ArrayLike) -> Array:
        array = np.asarray(values, dtype=np.float64)
        if self.scale == "log":
            return np.asarray(np.log10(np.maximum(array, 1e-300)))
        return np.sqrt(array) if self.scale == "sqrt" else array


@dataclass(frozen=True)
class Trace:
    """`colour` names a custom property of the style sheet, without its dashes."""

    label: str
    colour: str
    x: ArrayLike
    y: ArrayLike
    style: Style = "line"
    links: Sequence[str] = ()
    """For each point, what clicking it opens: an address relative to the site, or a sweep's run."""
    names: Sequence[str] = ()
    """For each point, what to call it under the pointer."""


class Note(NamedTuple):
    """Words beside a point. A point beyond the axes is brought to their edge."""

    x: float
    y: float
    text: str
    colour: str = ""
    """That of the series it is about, so that hiding the series hides it too."""
    above: bool = False
    names_line: bool = False
    """Level with its point, and marked with its colour, in place of a key."""


class Rule(NamedTuple):
    """A vertical line."""

    x: float
    text: str = ""
    solid: bool = False


@dataclass(frozen=True)
class Chart:
    """The y axis's title stands above the chart, where it needs no room at the side."""

    x: Axis
    y: Axis
    series: Sequence[Trace]
    rules: Sequence[Rule] = ()
    notes: Sequence[Note] = ()


def linear_axis(title: str, low: float, high: float, widen: bool = True) -> Axis:
    """An axis with round ticks; if `widen`, it ends on them."""
    span = max(high - low, abs(high) * 1e-6, 1e-9)
    unit = 10.0 ** math.floor(math.log10(span / 5))
    gap = next(unit * factor for factor in (1, 2, 5, 10) if span / (unit * factor) <= 5)
    first, last = math.ceil(low / gap - 1e-9), math.floor(high / gap + 1e-9)
    if widen:
        first = math.floor(low / gap + 1e-9)
        last = max(math.ceil(high / gap - 1e-9), first + 1)
        low, high = first * gap, last * gap
    return Axis(title, low, high, [round(i * gap, 12) for i in range(first, last + 1)])


def log_axis(title: str, low: float, high: float) -> Axis:
    """An axis with a little room at both ends, and about five ticks."""
    low, high = low / 1.1, high * 1.1
    margin = (high / low) ** 0.03
    low, high = low / margin, high * margin
    decades = math.log10(high / low)
    if decades < 0.8:
        ticks = linear_axis(title, low, high, widen=False).ticks
    else:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        factors = (1, 2, 5) if decades < 2 else (1,)
        every = math.ceil(decades / 5)
        ticks = [f * 10.0**p for p in powers if p % every == 0 for f in factors]
    return Axis(title, low, high, [value for value in ticks if low <= value <= high], "log")


def extent(series: Sequence[Trace], positive: bool = False) -> tuple[float, float]:
    """The least and greatest y that can be drawn."""
    values = np.concatenate([np.zeros(0), *(np.asarray(one.y, np.float64) for one in series)])
    values = values[np.isfinite(values) & ((values > 0) | (not positive))]
    return (float(values.min()), float(values.max())) if len(values) else (1.0, 1.0)
