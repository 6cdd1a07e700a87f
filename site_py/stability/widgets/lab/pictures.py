"""A chart to take away, with the words that let it stand alone. `pictures.js` draws it."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from stability.charts.chart import Chart
from stability.charts.plotly_figure import plotly_figure
from stability.charts.sweep import sweep_chart
from stability.lab import labels
from stability.lab.bench import Bench
from stability.lab.sweeps import findings
from stability.lab.sweeps.design import Sweep
from stability.model.parameters import parameter_count
from stability.training.corpus import Corpus
from stability.widgets.lab import charts
from stability.wording import capital, plural

LINE = 150
Picture = dict[str, Any]


def picture(bench: Bench, subject: str) -> Picture:
    if subject == "sweep" and bench.sweeper.sweep:
        return _of_sweep(bench.sweeper.sweep, bench.sweeper.corpus)
    return _of_curves(bench)


def _of_sweep(sweep: Sweep, corpus: Corpus) -> Picture:
    settings = (
        f"{capital(findings.branch_name(sweep, name))}: {words}"
        for name, words in findings.settings(sweep).items()
    )
    foot = [*findings.finding(sweep).lines, *settings]
    done = f"{len(sweep.trials)} of " * bool(sweep.missing) + plural(sweep.size, "run")
    subtitle = f"{done}, one dot a seed. {_model(corpus)}"
    return _picture("sweep", sweep_chart(sweep), findings.title(sweep), subtitle, foot)


def _of_curves(bench: Bench) -> Picture:
    lab, measure = bench.lab, charts.enlarged(bench.lab, bench.view)
    chart = charts.chart(lab, measure, charts.clock(lab, bench.view.close))
    plans = lab.plans
    names = {name: capital(labels.in_a_key(name, plans)) for name in plans}
    names["training"] = f"Branch {lab.active}, training loss"
    # The clock's line, and the grey one of what has not been trained, belong to the screen.
    series = [replace(s, label=names.get(s.label, s.label)) for s in chart.series if s.label]
    chart = replace(chart, series=series, rules=[rule for rule in chart.rules if not rule.solid])
    foot = [f"Branch {n}: {labels.in_full(p)} · seed {p.settings.seed}" for n, p in plans.items()]
    name = re.sub(r"[^a-z0-9]+", "-", chart.y.title.lower()).strip("-")
    return _picture(name or "chart", chart, f"{chart.y.title}, by step", _model(lab.corpus), foot)


def _model(corpus: Corpus) -> str:
    text = "Alice in Wonderland" if corpus.is_alice else "the reader's own text"
    return f"Stability's transformer of {parameter_count():,} parameters, trained on {text}."


def _picture(name: str, chart: Chart, title: str, subtitle: str, foot: Iterable[str]) -> Picture:
    figure = plotly_figure(chart)
    scale = " (log scale)" * (chart.y.scale == "log")
    figure["layout"]["yaxis"]["title"] = {"text": chart.y.title + scale}
    figure["data"] = [trace for trace in figure["data"] if trace["x"]]
    lines = [line for paragraph in foot for line in textwrap.wrap(paragraph, LINE)]
    return {"name": name, "figure": figure, "title": [title], "subtitle": subtitle, "foot": lines}
