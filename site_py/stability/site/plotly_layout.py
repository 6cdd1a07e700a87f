"""The look that all Plotly charts share. `charts.js` fills in the colours of the page's scheme."""

from typing import Any

import plotly.graph_objects as go

from stability.wording import tick

# Plotly chooses a zoomed axis's ticks, and would write these too wide for the margin.
_ROUND = [digit * 10**power for power in range(5, 13) for digit in (1, 2, 5)]


def template() -> dict[str, Any]:
    """The margins equal those of `.drawing` in the style sheet, so a chart replaces it in place."""
    small = {"size": 11, "color": "var(--ink-soft)"}
    axis = {"fixedrange": True, "zeroline": False, "gridcolor": "var(--line)", "tickfont": small}
    layout = go.Layout(
        margin={"l": 44, "r": 16, "t": 28, "b": 38, "autoexpand": False},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        font={"family": "var(--sans)", "color": "var(--ink)"},
        title={
            "x": 0,
            "y": 1,
            "yanchor": "top",
            "pad": {"t": 6},
            "font": {"size": 13, "weight": 600},
        },
        showlegend=False,
        dragmode=False,  # Otherwise a swipe over a chart would not scroll the page.
        hoverlabel={
            "bgcolor": "var(--paper)",
            "bordercolor": "var(--line)",
            "font": {"size": 12, "color": "var(--ink)"},
            "namelength": -1,
        },
        xaxis=axis
        | {
            "showgrid": False,
            "tickangle": 0,
            "ticklabelstandoff": 3,
            "title": {"font": small, "standoff": 6},
            "spikethickness": 1,
            "spikecolor": "var(--ink-soft)",
            "hoverformat": ",~r",
        },
        yaxis=axis | {"ticklabelstandoff": 4, "labelalias": {f"{n:,}": tick(n) for n in _ROUND}},
    )
    template = go.layout.Template(layout=layout)
    template.layout.annotationdefaults = {
        "xref": "paper",
        "yref": "paper",
        "yanchor": "top",
        "showarrow": False,
        "font": {"size": 11},
        "bgcolor": "var(--panel)",
    }
    return dict(template.to_plotly_json())
