"""JSON: a `trainer_state.json`, JSON Lines, TensorBoard's download, or a dict of lists."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from stability.logs.formats.console import pairs_in
from stability.logs.table import LONE, Table, from_records

_DECODER = json.JSONDecoder(parse_int=float)
_BETWEEN = re.compile(r"[\s,]*")
_DEPTH = 4


def read(text: str) -> Table | None:
    if not re.match(r"\s*(\{\s*\"|\[\s*[\[{])", text):
        return None
    documents = list(_documents(text))
    # A console log may begin with a line of JSON, or with a bracket.
    if not documents or (1 < text.count("\n") / 2 > len(documents) and not _rows(documents[0])):
        return None
    rows = _rows(documents[0]) if len(documents) == 1 else []
    return from_records(_flat(row) for row in rows or documents if isinstance(row, dict))


def _documents(text: str) -> Iterator[Any]:
    """One after another. A line that is not JSON, as the last of a live file may be, is passed."""
    with suppress(ValueError, RecursionError):
        yield _DECODER.decode(text)
        return
    # A state that was cut short, or pasted in part, still has whole rows.
    history = re.search(r'"log_history"\s*:\s*\[', text)
    if history:
        yield {"log_history": list(_whole_rows(text, history.end()))}
        return
    for line in text.splitlines():
        try:
            yield _DECODER.raw_decode(line.lstrip())[0]
        except (ValueError, RecursionError):
            # A whole record that is not quite JSON, as with a bare nan, still has its numbers.
            if re.fullmatch(r'\s*\{".*\},?\s*', line):
                yield {name.rstrip(":="): value for name, value in pairs_in(line).items()}


def _whole_rows(text: str, at: int) -> Iterator[Any]:
    with suppress(ValueError, RecursionError):
        while gap := _BETWEEN.match(text, at):
            row, at = _DECODER.raw_decode(text, gap.end())
            yield row


def _rows(document: Any, depth: int = _DEPTH) -> list[Any]:
    """The longest list of records in `document`."""
    if isinstance(document, list):
        if all(isinstance(row, list) and len(row) == 3 for row in document):
            return [{"step": step, LONE: value} for _, step, value in document]
        return [row for row in document if isinstance(row, dict)]
    if not isinstance(document, dict) or not depth:
        return []
    lists = {
        name: cells
        for name, cells in document.items()
        if isinstance(cells, list) and cells and isinstance(cells[0], float)
    }
    across = [dict(zip(lists, cells, strict=True)) for cells in zip_longest(*lists.values())]
    return max([across, *(_rows(inner, depth - 1) for inner in document.values())], key=len)


def _flat(record: dict[str, Any], path: str = "") -> dict[str, float | str]:
    flat: dict[str, float | str] = {}
    for name, value in record.items():
        if isinstance(value, float):
            flat[path + name] = value
        elif isinstance(value, str):
            try:
                flat[path + name] = float(value)
            except ValueError:
                flat[path + name] = value
        elif isinstance(value, dict) and path.count("/") < _DEPTH:
            flat |= _flat(value, f"{path}{name}/")
    return flat
