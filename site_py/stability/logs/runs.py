"""From a table to a run's curves: choosing its columns, and putting them on one clock."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stability.diagnosis.logged.log import SIGNALS, Log
from stability.errors import InputError
from stability.logs import clock, roles, writers
from stability.logs.table import LONE, Column, Floats, Places, Table


@dataclass(frozen=True)
class Run:
    name: str
    file: str
    log: Log
    points: int
    """How many losses were written."""
    columns: dict[str, str]
    """The column that was taken for each role."""
    writer: str
    unread: int
    """How many of the loss's cells held words."""

    @property
    def guessed(self) -> bool:
        """Whether nothing but its being alone says that the curve is a loss."""
        return self.columns["loss"] == LONE


def column_for(role: str, table: Table, choices: roles.Choices) -> str:
    """Of the likely columns that are about as full as the fullest, the likeliest."""
    if role in choices:
        return choices[role] if choices[role] in table.columns else ""
    names = roles.candidates(role, table.columns)
    fullest = max((len(table.columns[name].rows) for name in names), default=0)
    full = (name for name in names if len(table.columns[name].rows) >= fullest / 2)
    return next(full, LONE if role == "loss" and LONE in table.columns else "")


def run_from(table: Table, choices: roles.Choices, companions: Sequence[Table] = ()) -> Run:
    """`companions` are files with other measures of the same run."""
    taken = {"loss": column_for("loss", table, choices)}
    written = table.columns[taken["loss"]]
    is_training = roles.rank("loss", taken["loss"]) is not None
    rows, loss, _ = writers.with_omitted(table, written) if is_training else written
    chosen = choices.get("step")
    usable = chosen == "" or chosen in table.columns
    taken["step"] = choices["step"] if usable else clock.step_column(table, rows)
    steps = clock.steps_at(table, taken["step"], rows)
    timed = np.isfinite(steps)
    if not timed.any():
        raise InputError(f"The column “{taken['step']}” holds no step for any loss.")
    points = int(timed.sum()) - (len(rows) - len(written.rows))
    rows, steps, loss = rows[timed], steps[timed], loss[timed]

    signals = {}
    for role in SIGNALS:
        source = next((t for t in (table, *companions) if column_for(role, t, choices)), None)
        if source:
            name = column_for(role, source, choices)
            values = _beside(source, name, rows if source is table else rows[:0], steps)
            if not np.isnan(values).all():
                taken[role], signals[role] = name, values
    zeros = writers.false_zeros(loss, signals.get("grad_norm"))
    log = Log(steps, np.where(zeros, np.nan, loss), signals, bool(zeros.any()))
    return Run(
        table.name, table.file, log, points, taken, writers.writer_of(table.columns), written.unread
    )


def _beside(table: Table, name: str, rows: Places, steps: Floats) -> Floats:
    """A measure at each loss: from the same row if it is logged there, else by its step."""
    own = table.columns[name]
    column = Column(own.rows, np.where(np.isfinite(own.values), own.values, np.inf))
    beside = column.has(rows)
    if beside.sum() > len(column.rows) / 2:
        return np.where(beside, column.values[column.latest(rows)], np.nan)
    step = clock.step_column(table, column.rows)
    if not step:
        return np.full(len(steps), np.nan)
    return clock.aligned(steps, clock.steps_at(table, step, column.rows), column.values)
