"""The step of each value in a column; and one measure's values at another's steps."""

import numpy as np

from stability.diagnosis.logged.log import restarts_in
from stability.logs import roles
from stability.logs.table import Floats, Places, Table


def step_column(table: Table, rows: Places) -> str:
    """The likeliest that stands in most of `rows`, or else above each. Empty if there is none."""
    names = roles.candidates("step", table.columns)
    beside = [name for name in names if table.columns[name].has(rows).mean() > 0.5]
    above = [name for name in names if name not in beside]
    for name in beside + above:
        column = table.columns[name]
        moves = np.diff(column.values[column.latest(rows)]) != 0
        if not len(moves) or moves.mean() > (0.1 if name in beside else 0.9):
            return name
    return ""


def steps_at(table: Table, name: str, rows: Places) -> Floats:
    """NaN for a row that has no step, as a line of printed source code would not."""
    if not name:
        return np.arange(1.0, len(rows) + 1)
    column = table.columns[name]
    steps, beside = column.values[column.latest(rows)], column.has(rows)
    if beside.mean() > 0.5:
        steps = np.where(beside, steps, np.nan)
    return _across_epochs(table, rows, steps)


def _across_epochs(table: Table, rows: Places, steps: Floats) -> Floats:
    """A count that starts again with each epoch goes on instead."""
    epochs = next((each for name, each in table.columns.items() if name.lower() == "epoch"), None)
    falls = np.diff(steps) < 0
    if epochs is None or not falls.any():
        return steps
    turns = falls & (np.diff(epochs.values[epochs.latest(rows)]) > 0)
    # Counting from 0, an epoch is one logging interval longer than its last step.
    lengths = steps[:-1] + np.where(steps[1:] == 0, np.diff(steps, prepend=0)[:-1], 0)
    return np.asarray(steps + np.concatenate([[0], np.cumsum(np.where(turns, lengths, 0))]))


def aligned(steps: Floats, own_steps: Floats, values: Floats) -> Floats:
    """For each of `steps`, the largest of `values` since the one before; NaN where there is
    none.
    """
    result = np.full(len(steps), np.nan)
    pieces = np.split(np.arange(len(steps)), restarts_in(steps))
    own_pieces = np.split(np.arange(len(own_steps)), restarts_in(own_steps))
    if len(own_pieces) != len(pieces):
        own_pieces = [np.arange(len(own_steps))] * len(pieces)
    for piece, own in zip(pieces, own_pieces, strict=True):
        clock = np.maximum.accumulate(steps[piece])
        earliest = clock[0] - (clock[-1] - clock[0]) / max(len(clock) - 1, 1)
        own = own[(own_steps[own] > earliest) & (own_steps[own] <= clock[-1])]
        np.fmax.at(result, piece[np.searchsorted(clock, own_steps[own])], values[own])
    return result
