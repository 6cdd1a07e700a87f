"""The lab's charts."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stability.charts import svg
from stability.charts.chart import Axis, Chart, Note, Rule, Trace, extent, linear_axis, log_axis
from stability.charts.edge import TITLE, edge_chart
from stability.charts.thinning import extremes
from stability.lab.bench import View
from stability.lab.state import LabState
from stability.markup import join
from stability.model.arrays import Array
from stability.model.probes import Probe
from stability.training import loss_scaling, sharpness
from stability.training.history import OVERFLOWED
from stability.training.own_guard import CHANGED
from stability.training.plan import Change
from stability.training.schedules import learning_rate
from stability.training.timeline import Timeline
from stability.widgets.lab.buttons import tile
from stability.widgets.widget import Frame
from stability.wording import capital


class Measure(NamedTuple):
    short: str
    title: str
    key: str


MEASURES = {
    "loss": Measure("Loss", "Loss", "Thick: validation loss; thin: training loss."),
    "grad_norm": Measure(
        "Gradient",
        "Gradient norm",
        "Dotted: clip and skip limits. • clipped, × skipped, ○ changed by your guard.",
    ),
    "max_score": Measure(
        "Largest score",
        "Largest score",
        "Here, attention scores in the thousands mean collapse, as their gaps grow too.",
    ),
    "rate": Measure("Learning rate", "Learning rate", "As the schedule has it, at each step."),
    "update_norm": Measure("Update", "Size of the update", "How far each step moved the weights."),
    "entropy": Measure(
        "Entropy", "Attention entropy", "1.5 is even attention; 0 is all on one character."
    ),
    "log_z": Measure("log Z", "log Z", "How far the output logits have drifted."),
}
EDGE = "edge"
_EDGE = Measure(
    "Sharpness",
    TITLE,
    "How steeply the loss curves for this optimiser, times the rate. Above the edge, steps"
    " overshoot more and more. Measuring slows the run, but never changes it.",
)
# A diverging run leaves by the top, so that it does not flatten the others.
CEILINGS = {
    "loss": 20.0,
    "grad_norm": 200.0,
    "update_norm": 200.0,
    "max_score": 1e6,
    "log_z": 20.0,
}
# Nor may a vanishing value stretch a log scale past what a float can span.
FLOOR = 1e-12
LOWEST_LOSS = 0.01
LIMITS = {"clip_limit": "ink", "skip_limit": "alarm"}
"""The colours of the stages' curves that are drawn with the gradient norm."""
NO_CHART = (*LIMITS, CHANGED, OVERFLOWED)
MEMORISED = "Training loss alone: validation says nothing of a memorised batch."
NO_EDGE = "The edge of stability is known for AdamW and momentum, not for Muon."
BUCKETS, TILE_BUCKETS = 240, 50
CLOSE_UP = 100


def charts(lab: LabState, view: View) -> Frame:
    """One large chart, and a small one of every measure."""
    across, large, more = clock(lab, view.close), enlarged(lab, view), _more_measures(lab)
    shown: Frame = {
        "chart": chart(lab, large, across),
        "chart_key": _key(lab, large, (MEASURES | more)[large]),
        "more_tiles": join(*(tile(name, each.short) for name, each in more.items())),
    }
    for name in MEASURES | more:
        small = chart(lab, name, across, small=True)
        shown[f"{name}_tile"] = join(svg.overlay(small), svg.cursor(small, lab.step, []))
    return shown


def clock(lab: LabState, close: bool) -> Axis:
    end = max(plan.steps for plan in lab.plans.values())
    low = max(0, min(lab.step - CLOSE_UP, end - 2 * CLOSE_UP)) if close else 0
    return linear_axis("Step", low, min(end, low + 2 * CLOSE_UP) if close else end, widen=False)


def enlarged(lab: LabState, view: View) -> str:
    """The loss, if the chosen measure has gone with its run."""
    return view.large if view.large in MEASURES | _more_measures(lab) else View.large


def _more_measures(lab: LabState) -> dict[str, Measure]:
    """Anything else that a stage has logged; and the edge, while it is measured."""
    logged = (name for each in lab.timelines.values() for name in each.history.stage_curves)
    titles = {name: _stage_title(name) for name in logged if name not in NO_CHART}
    more = {name: Measure(title, title, "") for name, title in titles.items()}
    return more | ({EDGE: _EDGE} if lab.shows_edge else {})


def _stage_title(name: str) -> str:
    return capital(name.replace("_", " ")[:40])


def _key(lab: LabState, name: str, measure: Measure) -> str:
    settings = lab.timeline.plan.settings_at(lab.step)
    if name == EDGE and math.isnan(sharpness.edge(settings)):
        return NO_EDGE
    key = MEMORISED if name == "loss" and settings.memorises else measure.key
    return key + " Grey: where this preset is heading." * (name in MEASURES and _previews(lab))


def _previews(lab: LabState) -> bool:
    active = lab.timeline
    return bool(lab.preview and lab.preview.plan == active.plan and not active.run.finished)


def chart(lab: LabState, name: str, across: Axis, small: bool = False) -> Chart:
    buckets, now = TILE_BUCKETS if small else BUCKETS, Rule(lab.step, solid=True)
    memorises = lab.timeline.plan.settings_at(lab.step).memorises
    drawn = {"loss": "train_loss" if memorises else "val_loss"}.get(name, name)

    def line(label: str, colour: str, timeline: Timeline, curve: str = drawn) -> Trace:
        known = lab.traces[label].known(timeline) if curve == EDGE else None
        steps, values = _curve(timeline, curve) if known is None else _sharpness(known)
        return Trace(label, colour, *thinned(steps, values, across, buckets))

    on_top_last = sorted(lab.timelines.items(), key=lambda each: each[0] == lab.active)
    series = [line(branch, f"branch-{branch}", timeline) for branch, timeline in on_top_last]
    if name == EDGE:
        limit = sharpness.edge(lab.timeline.plan.settings_at(lab.step))
        if not math.isnan(limit):
            return edge_chart(across, series, limit, [now])
        return Chart(across, linear_axis(TITLE, 0, 1), [])
    if name not in MEASURES:
        return Chart(across, _stage_axis(name, series), series, [now])
    if drawn == "val_loss" and not small:
        thin = line("training", f"branch-{lab.active}", lab.timeline, "train_loss")
        series.insert(0, replace(thin, style="thin"))
    if lab.preview and _previews(lab):
        series.insert(0, replace(line("", "faint", lab.preview), style="thin"))
    if small:
        return Chart(across, _axis(name, series), series)
    if name == "grad_norm":
        for curve in (curve for curve in LIMITS if curve in lab.timeline.history.names):
            limits = line(curve.replace("_", " "), LIMITS[curve], lab.timeline, curve)
            series.append(replace(limits, style="dashed"))
        series += _marks(lab.timeline, across)
    axis, rules = _axis(name, series), [*_bad_data(lab.timeline, across), now]
    if drawn != name:
        axis = replace(axis, title="Training loss" if memorises else "Validation loss")
    return Chart(across, axis, series, rules, _endings(lab, across, axis))


def _curve(timeline: Timeline, name: str) -> tuple[Array, Array]:
    if name == "rate":
        return _rates(timeline)
    if name not in (*timeline.history.names, *Probe._fields):
        return np.zeros(0), np.zeros(0)
    steps, values = timeline.curve(name)
    # A step that made no update has no place on a log scale.
    return steps, np.where(values > 0, values, np.nan) if name == "update_norm" else values


def _sharpness(known: list[float]) -> tuple[Array, Array]:
    return np.arange(len(known), dtype=np.float64) * sharpness.EVERY, np.array(known)


def _rates(timeline: Timeline) -> tuple[Array, Array]:
    """It is smooth but for its corners, so a few steps are enough."""
    plan, trained = timeline.plan, len(timeline.history)
    corners = [each.step for each in plan.events if isinstance(each, Change)]
    corners += [trained, *(settings.warmup for settings in plan.all_settings)]
    chosen = {*range(0, trained, plan.steps // 80 + 1), *corners, *(each - 1 for each in corners)}
    steps = sorted(step for step in chosen if 0 <= step < trained)
    rates = [learning_rate(plan.settings_at(step), step) for step in steps]
    return np.array(steps, dtype=np.float64), np.array(rates)


def _stage_axis(name: str, series: list[Trace]) -> Axis:
    """A reader's guard can log any number, and an axis must still be able to span it."""
    low, high = np.clip(extent(series), -1e100, 1e100).tolist()
    if name == loss_scaling.CURVE:
        return log_axis("Loss scale", 1, max(high, loss_scaling.FIRST_SCALE))
    return linear_axis(_stage_title(name), low, high)


def thinned(
    steps: Array, values: Array, clock: Axis, buckets: int = BUCKETS
) -> tuple[Array, Array]:
    """What falls on `clock`; of a long curve, each stretch's extremes, so that no spike is lost."""
    first, last = np.searchsorted(steps, [clock.low, clock.high])
    steps, values = (each[max(0, first - 1) : last + 1] for each in (steps, values))
    # Stretches are measured against the clock, so a growing curve and its forks keep their shape.
    density = len(steps) / (steps[-1] - steps[0] + 1) if len(steps) else 0
    kept = extremes(values, math.ceil(density * (clock.high - clock.low) / buckets))
    return steps[kept], values[kept]


def _bad_data(timeline: Timeline, clock: Axis) -> list[Rule]:
    """A line at each end of each stretch of bad batches."""
    bad = {step for step in timeline.plan.bad_steps if clock.low <= step <= clock.high}
    ends = sorted(step for step in bad if not {step - 1, step + 1} <= bad)
    words = "bad batch" if len(bad) == 1 else "bad batches"
    return [Rule(step, words * (step == ends[0])) for step in ends]


def _marks(timeline: Timeline, clock: Axis) -> list[Trace]:
    _, norms = timeline.curve("grad_norm")
    # A step that overflowed has no norm, and is marked at the height of the largest.
    finite = np.isfinite(norms)
    norms = np.where(finite, norms, norms.max(where=finite, initial=FLOOR))
    clipped, changed, skipped = (
        thinned(np.array(steps, dtype=np.float64), norms[steps], clock)
        for steps in (timeline.clipped(), timeline.changed(), timeline.skipped())
    )
    return [
        Trace("clipped", "ink", *clipped, "specks"),
        Trace("changed by your guard", "good", *changed, "rings"),
        Trace("skipped", "alarm", *skipped, "crosses"),
    ]


def _endings(lab: LabState, clock: Axis, axis: Axis) -> list[Note]:
    ends = {name: branch.timeline.diverged_at for name, branch in lab.branches.items()}
    seen = {name: end for name, end in ends.items() if end and clock.low <= end <= clock.high}
    heights = (axis.value_at(1 - 0.08 * row) for row in range(1, 5))
    return [
        Note(end, height, f"{name} diverged")
        for (name, end), height in zip(seen.items(), heights, strict=False)
    ]


def _axis(measure: str, series: list[Trace]) -> Axis:
    title = MEASURES[measure].title
    if measure == "rate":
        return linear_axis(title, 0, 1.05 * extent(series)[1], widen=False)
    if measure == "entropy":
        return Axis(title, 0, 1.6, (0, 0.5, 1, 1.5))
    low, high = extent(series, positive=measure != "log_z")
    low = min(low, CEILINGS[measure] / 2)
    high = min(high, CEILINGS[measure])
    if measure == "loss":
        # A dip in the thin line may leave by the foot, or it would flatten the spike after it.
        low = max(low, extent([s for s in series if s.label != "training"])[0] / 2, LOWEST_LOSS)
    if measure == "log_z":
        return linear_axis(title, max(min(low, 0), -CEILINGS[measure]), max(high, 1))
    return log_axis(title, max(low, FLOOR), max(high, low, FLOOR))
