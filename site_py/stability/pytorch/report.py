"""The replication's results, as a table for the terminal and a figure for the notebook."""

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from stability.pytorch.results import Result
from stability.pytorch.sizes import VARIANTS
from stability.wording import MEASURE_NAMES, figure

# The site's colours for these three runs.
COLOURS = {"baseline": "#d55e00", "qk-norm": "#0072b2", "z-loss": "#c264a0"}


def summary(results: list[Result]) -> str:
    lines = [f"{'run':<26}" + "".join(f"{name.lower():>19}" for name in MEASURE_NAMES.values())]
    for result in results:
        last = "".join(f"{figure(getattr(result.logs[-1], name)):>19}" for name in MEASURE_NAMES)
        ending = last if result.diverged_at is None else f"    diverged at {result.diverged_at:,}"
        lines.append(f"{result.job.name:<26}{ending}")
    return "\n".join(lines)


def plot(results: list[Result]) -> go.Figure:
    """A row for each measure, and a column for each learning rate."""
    rates = sorted({result.job.lr for result in results})
    titles = [f"learning rate {rate:g}" for rate in rates]
    grid = make_subplots(len(MEASURE_NAMES), len(rates), shared_yaxes=True, column_titles=titles)
    for row, (measure, title) in enumerate(MEASURE_NAMES.items(), start=1):
        for result in results:
            job = result.job
            line = go.Scatter(
                x=[log.step for log in result.logs],
                y=[getattr(log, measure) for log in result.logs],
                mode="lines",
                name=VARIANTS[job.variant],
                line_color=COLOURS[job.variant],
                legendgroup=job.variant,
                showlegend=(row, job.lr, job.seed) == (1, rates[0], results[0].job.seed),
            )
            grid.add_trace(line, row, rates.index(job.lr) + 1)
        grid.update_yaxes(type="log" if measure == "max_score" else "linear", row=row)
        grid.update_yaxes(title=title, row=row, col=1)
    grid.update_xaxes(title="Step", row=len(MEASURE_NAMES))
    return grid.update_layout(height=900, template="plotly_white")
