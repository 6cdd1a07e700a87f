"""Charts as plotly.js takes them.

Only what differs between charts is here. The shared layout is built with plotly.py at build
time (`site/plotly_layout.py`), which would add 10 MB to the browser's download.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stability.charts.chart import Axis, Chart, Note, Rule, Trace
from stability.charts.svg import describe

Json = dict[str, Any]

_STYLES: dict[str, Json] = {
    "line": {"mode": "lines", "line": {"width": 2}},
    "fine": {"mode": "lines", "line": {"width": 1}},
    "thin": {"mode": "lines", "line": {"width": 1}, "opacity": 0.45},
    "dashed": {"mode": "lines", "line": {"width": 1.5, "dash": "dot"}},
    "dots": {"mode": "markers", "marker": {"size": 7}, "opacity": 0.75},
    "rings": {
        "mode": "markers",
        "marker": {"size": 7, "symbol": "circle-open", "line": {"width": 1.5}},
    },
    "specks": {"mode": "markers", "marker": {"size": 4}},
    "crosses": {"mode": "markers", "marker": {"size": 9, "symbol": "x"}},
    "cells": {"mode": "lines", "line": {"width": 0}, "fill": "toself"},
    "bars": {"mode": "lines", "line": {"width": 2.5}, "hoverinfo": "skip"},
}


def plotly_figure(chart: Chart) -> Json:
    pointed = not any(series.label and series.style == "line" for series in chart.series)
    rule_labels = [_rule_label(chart, rule) for rule in chart.rules if rule.text]
    layout = {
        "title": {"text": chart.y.title},
        "meta": describe(chart),
        "hovermode": "closest" if pointed else "x unified",
        "xaxis": _axis(chart.x) | {"title": {"text": chart.x.title}},
        "yaxis": _axis(chart.y),
        "shapes": [_rule(rule) for rule in chart.rules],
        "annotations": rule_labels + [_note(chart, note) for note in chart.notes],
    }
    return {"data": [_trace(series) for series in chart.series], "layout": layout}


def _numbers(values: ArrayLike) -> list[float | None]:
    """Six figures, with a gap where there is no finite value."""
    array = np.asarray(values, dtype=np.float64)
    finite = np.isfinite(array)
    array = np.where(finite, array, 0)
    decimals = 5 - np.floor(np.log10(np.maximum(np.abs(array), 1e-15)))
    scale = 10.0 ** np.maximum(decimals, 0)
    rounded = (np.rint(array * scale) / scale).astype(object)
    rounded[~finite] = None
    return list(rounded.tolist())


def _trace(series: Trace) -> Json:
    style = _STYLES[series.style]
    part = "line" if "line" in style else "marker"
    trace = style | {part: style[part] | {"color": f"var(--{series.colour})"}}
    trace |= {"name": series.label, "x": _numbers(series.x), "y": _numbers(series.y)}
    if "fill" in style:
        trace["fillcolor"] = f"var(--{series.colour})"
    if series.links:
        trace["customdata"] = list(series.links)
    if series.names:
        trace |= {"text": list(series.names), "hoverinfo": "name+text"}
    if not series.label:
        trace["hoverinfo"] = "skip"
    return trace


def _axis(axis: Axis) -> Json:
    ends = [axis.low, axis.high]
    return {
        "type": axis.scale,
        "range": [math.log10(end) for end in ends] if axis.scale == "log" else ends,
        "tickvals": list(axis.ticks),
        "ticktext": axis.labels(),
    }


def _rule(rule: Rule) -> Json:
    line = {"dash": "solid" if rule.solid else "dot", "width": 1, "color": "var(--ink-soft)"}
    ends = {"x0": rule.x, "x1": rule.x, "yref": "paper", "y0": 0, "y1": 1}
    return {"type": "line", "line": line, **ends}


def _rule_label(chart: Chart, rule: Rule) -> Json:
    before = bool(chart.x.place(rule.x) > 0.15)
    return _words(rule.text, before) | _pinned("x", chart.x, rule.x) | {"y": 1}


def _note(chart: Chart, note: Note) -> Json:
    words = _words(note.text, before=bool(chart.x.place(note.x) > 0.8))
    words |= _pinned("x", chart.x, note.x) | _pinned("y", chart.y, note.y)
    if note.colour:
        words["name"] = f"var(--{note.colour})"
    if note.above:
        words |= {"yanchor": "bottom", "yshift": 1}
    if note.names_line:
        words |= {"yanchor": "middle", "bordercolor": words["name"], "borderwidth": 2}
    return words


def _pinned(name: str, axis: Axis, value: float) -> Json:
    """To its value, so that it follows a zoom; or to the end of the axis, if it is that far."""
    place = float(axis.place(value))
    if not 0 < place < 1:
        return {name: int(place >= 1)}
    return {name: math.log10(value) if axis.scale == "log" else float(value), f"{name}ref": name}


def _words(text: str, before: bool) -> Json:
    side = {"xanchor": "right", "xshift": -4} if before else {"xanchor": "left", "xshift": 4}
    return {"text": text, **side}
