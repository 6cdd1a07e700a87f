"""The chart of a run's sharpness, against the edge of stability."""

from collections.abc import Sequence

from stability.charts.chart import Axis, Chart, Note, Rule, Series, log_axis
from stability.wording import figure

TITLE = "Rate × sharpness"


def edge_chart(
    clock: Axis, series: Sequence[Series], edge: float, rules: Sequence[Rule] = ()
) -> Chart:
    """Its scale depends on the edge alone, so that runs can be compared by eye."""
    line = Series("the edge", "ink", [clock.low, clock.high], [edge, edge], "dashed")
    label = Note(clock.high, 6 * edge, f"dotted: the edge, {figure(edge, 1).removesuffix('.0')}")
    return Chart(clock, log_axis(TITLE, edge / 80, edge * 30), [*series, line], rules, [label])
