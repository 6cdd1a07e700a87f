"""What every format is read into: rows in the order written, with any cell missing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Places = NDArray[np.intp]

LONE = "value"
"""The column of a file that holds one series, and does not say of what."""


class Column(NamedTuple):
    """Only the rows that have a value, so that a NaN is one that was logged. Both are (cells,)."""

    rows: Places
    values: Floats
    unread: int = 0
    """How many of its cells held words where a number belongs."""

    def has(self, rows: Places) -> NDArray[np.bool_]:
        return np.asarray(self.rows[self.latest(rows)] == rows)

    def latest(self, rows: Places) -> Places:
        """For each of `rows`, the place of the last cell at or before it; the first, if none is."""
        return np.maximum(np.searchsorted(self.rows, rows, side="right") - 1, 0)

    def within(self, rows: Places) -> "Column":
        kept = np.isin(self.rows, rows)
        return Column(self.rows[kept], self.values[kept], self.unread)


Labels = dict[str, list[int]]
"""A column of words: the rows that hold each."""


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    labels: dict[str, Labels] = field(default_factory=dict)
    name: str = ""
    file: str = ""


def from_records(records: Iterable[Mapping[str, float | str]]) -> Table:
    numbers: dict[str, tuple[list[int], list[float]]] = defaultdict(lambda: ([], []))
    labels: dict[str, Labels] = defaultdict(lambda: defaultdict(list))
    for row, record in enumerate(records):
        for name, value in record.items():
            if isinstance(value, str):
                labels[name][value].append(row)
            else:
                rows, values = numbers[name]
                rows.append(row)
                values.append(value)
    columns = {
        name: Column(np.array(rows, dtype=np.intp), np.array(values, dtype=np.float64))
        for name, (rows, values) in numbers.items()
    }
    return Table(columns, dict(labels))
