"""The PyTorch replication's curves, at one learning rate."""

from stability.experiments import larger
from stability.larger.sizes import SIZES, VARIANTS
from stability.widgets.chart import Axis, Chart, Series, extent, linear_axis, log_axis
from stability.widgets.markup import join, swatch, tag
from stability.widgets.widget import Controls, Frame, Widget
from stability.wording import MEASURE_NAMES, figure

SIZE = SIZES["cpu"]


def frame(controls: Controls) -> Frame:
    rate = float(controls["rate"])
    clock = linear_axis("Step", 0, SIZE.steps, widen=False)
    shown: Frame = {m: Chart(clock, _axis(m), _series(m, rate)) for m in MEASURE_NAMES}
    shown["key"] = join(*(swatch(f"run-{name}-high", label) for name, label in VARIANTS.items()))
    endings = [
        f"{label}: loss {figure(larger.final(SIZE.name, name, rate).mean)}, largest score "
        f"{figure(larger.final(SIZE.name, name, rate, 'max_score').mean)}. "
        for name, label in VARIANTS.items()
    ]
    shown["caption"] = join(
        tag("b", f"Rate {rate:g}. "), "One line a seed. At the end, on average: ", *endings
    )
    return shown


def _series(measure: str, rate: float) -> list[Series]:
    return [
        Series(
            f"{label}, seed {run.job.seed}",
            f"run-{name}-high",
            [log.step for log in run.logs],
            [getattr(log, measure) for log in run.logs],
            # It follows the baseline closely, and would hide it.
            "dashed" if name == "z-loss" else "line",
        )
        for name, label in VARIANTS.items()
        for run in larger.runs(SIZE.name, name, rate)
    ]


def _axis(measure: str) -> Axis:
    """The same for every rate, so that switching between them shows the change."""
    low, high = extent([one for rate in SIZE.rates for one in _series(measure, rate)])
    title = MEASURE_NAMES[measure]
    if measure == "max_score":
        return log_axis(f"{title} (log scale)", low, high)
    # The untrained loss would squeeze all the rest into a corner.
    return linear_axis(title, low, min(high, 3.5) if measure == "val_loss" else high)


WIDGET = Widget(
    frame,
    defaults={"rate": "0.03"},
    recorded={"rate": [f"{rate:g}" for rate in SIZE.rates]},
    live=False,
)
