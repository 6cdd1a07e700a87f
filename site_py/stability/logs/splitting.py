"""One table for each run, however a file interleaves its runs and its measures."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from stability.errors import InputError
from stability.logs import roles
from stability.logs.table import LONE, Column, Labels, Table

MAX_RUNS = 200
_RUN = re.compile(
    r"(run|exp(eriment)?|model|trial|variant|config)([ _/]?(name|id|uuid))?|branch|name|label"
)
_MEASURE = re.compile(r"key|tag|metric([ _]?name)?|name|variable")
_PHASE = re.compile(r"split|mode|phase|stage|type|event|set")


def runs_in(table: Table) -> list[Table]:
    table = _without_validation(_widened(table))
    runs = _by_label(table) or _by_heading(table) or [table]
    if len(runs) > MAX_RUNS:
        raise InputError(f"It holds {len(runs):,} runs, and the limit is {MAX_RUNS}.")
    return runs


def _labelled(table: Table, pattern: re.Pattern[str]) -> tuple[str, Labels]:
    fitting = (
        (name, each) for name, each in table.labels.items() if pattern.fullmatch(name.lower())
    )
    return next(fitting, ("", {}))


def _widened(table: Table) -> Table:
    """Rows of (measure, value) become a column for each measure."""
    heading, measures = _labelled(table, _MEASURE)
    name = next((name for name in table.columns if name.lower() == LONE), None)
    if not name or not roles.candidates("loss", measures):
        return table
    columns = {key: column for key, column in table.columns.items() if key != name}
    columns |= {key: table.columns[name].within(np.array(rows)) for key, rows in measures.items()}
    labels = {key: each for key, each in table.labels.items() if key != heading}
    return Table(_filled(columns), labels, table.name)


def _without_validation(table: Table) -> Table:
    """Rows that a label marks as held out get columns of their own."""
    held_out = [
        row
        for heading, phases in table.labels.items()
        if _PHASE.fullmatch(heading.lower())
        for phase, rows in phases.items()
        if roles.is_held_out(phase)
        for row in rows
    ]
    columns = dict(table.columns)
    for name in roles.candidates("loss", table.columns) if held_out else ():
        whole = table.columns[name]
        columns[name] = whole.within(whole.rows[~np.isin(whole.rows, held_out)])
        columns[f"validation {name}"] = whole.within(np.array(held_out))
    return replace(table, columns=_filled(columns))


def _by_label(table: Table) -> list[Table]:
    heading, labels = _labelled(table, _RUN)
    # A label for nearly every row names the rows, and not runs.
    if len(labels) > max(1, sum(map(len, labels.values())) / 2):
        return []
    prefix = "Branch " if heading == "branch" else ""
    return [
        Table(
            _filled({key: each.within(np.array(rows)) for key, each in table.columns.items()}),
            name=prefix + name,
        )
        for name, rows in labels.items()
    ]


def _by_heading(table: Table) -> list[Table]:
    """Weights & Biases heads a column "RUN - MEASURE"."""
    shared = {name: column for name, column in table.columns.items() if " - " not in name}
    runs: dict[str, dict[str, Column]] = defaultdict(dict)
    for name in (name for name in table.columns if name not in shared):
        run, _, measure = name.rpartition(" - ")
        runs[run][measure] = table.columns[name]
    if roles.candidates("loss", shared):
        return []
    # The first column is the chart's x, whatever else may look like a step.
    return [
        Table(shared | {k: v for k, v in own.items() if k != "_step" or not shared}, name=run)
        for run, own in runs.items()
    ]


def _filled(columns: dict[str, Column]) -> dict[str, Column]:
    return {name: column for name, column in columns.items() if len(column.rows)}
