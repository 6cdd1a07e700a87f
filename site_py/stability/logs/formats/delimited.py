"""CSV and its kin, as trainers write them and as spreadsheets save them; and MLflow's files."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress, islice, zip_longest
from typing import NamedTuple

import numpy as np

from stability.errors import InputError
from stability.logs.formats.cells import decimal_mark, is_blank, is_number, numbers
from stability.logs.table import LONE, Column, Labels, Table

_DELIMITERS = "\t;,| "
_SAMPLE_ROWS = 200
_CHUNK_ROWS = 20_000
_HEADLESS = {1: [LONE], 2: ["step", LONE]}
_MLFLOW = ["timestamp", LONE, "step"]


class _Layout(NamedTuple):
    numbers: int
    """How many of the sample's cells are numbers, when it is split this way."""
    delimiter: str
    header: list[str]
    first_row: int
    mark: str


def read(text: str) -> Table | None:
    try:
        sample = text[:400_000]
        layouts = [_layout(sample, delimiter) for delimiter in _DELIMITERS]
        layout = max(filter(None, layouts), key=lambda each: each.numbers, default=None)
        return layout and _table(
            islice(_rows(text, layout.delimiter), layout.first_row, None), layout
        )
    except csv.Error as error:
        raise InputError(f"It begins as a table, but does not go on as one: {error}.") from None


def _rows(text: str, delimiter: str) -> Iterator[list[str]]:
    if delimiter == " ":
        return map(str.split, text.splitlines())
    return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)


def _layout(sample: str, delimiter: str) -> _Layout | None:
    """The header is the fullest row above the first with numbers: titles are passed over."""
    try:
        rows = list(islice(_rows(sample, delimiter), _SAMPLE_ROWS))
    except csv.Error:
        return None
    counts = [sum(map(is_number, row)) for row in rows]
    filled = [sum(not is_blank(cell) for cell in row) for row in rows]
    first = next((i for i, n in enumerate(counts) if n and _is_data(rows, filled, i)), None)
    if first is None:
        return None
    body = [row for row, cells in zip(rows[first:], filled[first:], strict=True) if cells]
    # pandas prints no name over its index.
    fewest = filled[first] - (delimiter == " " and filled[first] > 2)
    above = [row for row in range(first) if not counts[row] and filled[row] >= fewest]
    header = rows[above[-1]] if above else _headless(body[0], counts[first])
    if delimiter == " " and above:
        # More words than columns means that a name has a space, and then nothing parts the names.
        header = [""] * (len(body[0]) - len(header)) + header if len(header) <= len(body[0]) else []
    fitting = sum(any(map(is_number, row)) and not any(row[len(header) :]) for row in body)
    # Words between the numbers make it a console's line, unless a delimiter parts them.
    worded = delimiter == " " and 2 * sum(counts[first:]) <= sum(filled[first:])
    if worded or fitting < 0.8 * len(body) - 1 or not fitting or not header:
        return None
    mark = decimal_mark([cell for row in body for cell in row])
    named = sum(bool(name.strip()) for name in header) if above else 0
    return _Layout(named * len(sample) + sum(counts), delimiter, header, first, mark)


def _is_data(rows: Sequence[list[str]], filled: Sequence[int], place: int) -> bool:
    """A note such as "Seed, 3" has a number too, but a row of names for more columns follows it."""
    later = zip(rows[place + 1 : place + 6], filled[place + 1 : place + 6], strict=True)
    return not any(
        cells > filled[place] and not any(map(is_number, row)) and row not in rows[:place]
        for row, cells in later
    )


def _headless(row: list[str], numeric: int) -> list[str]:
    if numeric >= 3 and re.fullmatch(r"\d{13}", row[0]):
        return _MLFLOW + [""] * (len(row) - len(_MLFLOW))
    if numeric < len(row):
        return []
    return _HEADLESS.get(numeric) or [f"column {place + 1}" for place in range(numeric)]


def _table(rows: Iterator[list[str]], layout: _Layout) -> Table:
    """A chunk at a time, because a large file's cells would not fit in a browser as strings."""
    names = [" ".join(name.split()) for name in layout.header]
    parts: dict[str, list[Column]] = defaultdict(list)
    labels: dict[str, Labels] = defaultdict(lambda: defaultdict(list))
    start = 0
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        places = np.arange(start, start + len(chunk))
        for index, (name, cells) in enumerate(
            zip(names, zip_longest(*chunk, fillvalue=""), strict=False)
        ):
            # Weights & Biases gives each column two twins.
            if not name or name.endswith(("__MIN", "__MAX")):
                continue
            found, values, words = numbers(cells, layout.mark)
            words &= (
                np.array([cell != layout.header[index] for cell in cells]) if words.any() else False
            )
            key = name if names.index(name) == index else f"{name} ({index + 1})"
            parts[key].append(Column(places[found], values, int(words.sum())))
            for row, cell in compress(enumerate(cells, start), words) if words.any() else ():
                labels[key][cell.strip()].append(row)
        start += len(chunk)
    columns = {name: _joined(chunks) for name, chunks in parts.items()}
    numeric = {name: each for name, each in columns.items() if len(each.rows) > each.unread}
    return Table(numeric, {name: each for name, each in labels.items() if name not in numeric})


def _joined(parts: list[Column]) -> Column:
    rows, values, unread = zip(*parts, strict=True)
    return Column(np.concatenate(rows), np.concatenate(values), sum(unread))
