"""What a trainer prints: any lines of `name: number`, whatever stands around them."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from stability.logs.table import Table, from_records

BAR = "progress bar"
"""The count on tqdm's bar, for lines that have no step of their own."""

_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\x08")
_NUMBER = re.compile(
    r"(?<![\w.])([-+]?(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d*)?(?:[eE][-+]?\d+)?|\.\d+"
    r"|(?<!of )(?i:nan|inf(?:inity)?)\b))([KMBTPE]\b)?"
)
_SUFFIXES = {None: 1, "K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12, "P": 1e15, "E": 1e18}
# The words just before a number, and what joins them to it.
_NAME = re.compile(
    r"([A-Za-z][\w/.@-]*(?: \(?[A-Za-z][\w/.)-]*){0,5})['\"]?\s*([:=]?)\s*(?:['\"\[#]"
    r"|tensor\(\[?)?\s*$"
)
_WORTH_READING = re.compile(r"loss|step|iter|epoch|norm|lr|rate|trl|entropy|nll|%\|", re.IGNORECASE)
_VALIDATING = re.compile(r"\b(val|valid\w*|eval|evaluat\w+|test)\b(?![./_-])", re.IGNORECASE)
# As vision trainers write it:
# `Epoch: [3] [ 50/2502]`, `Epoch(train) [3][50/2502]`, `Train: 3 [ 50/2502`.
_PLACE_IN_EPOCH = re.compile(r"(?:Epoch(?:\(train\))?|Train):? *\[?(\d+)(?:/\d+)?\]? *\[ *(\d+)/")
_BAR_COUNT = re.compile(r"\| *(\d+)/\d+ \[")
_LONGEST_LINE = 5000
"""Longer ones are dumps of a configuration."""


def read(text: str) -> Table:
    table = from_records(
        _records(_PLACE_IN_EPOCH.sub(r"epoch: \1 step: \2/", _COLOURS.sub("", text)))
    )
    # One name can stand in two kinds of line, as a step's loss and an epoch's mean do.
    seen: Counter[str] = Counter()
    columns = {}
    fullest = sorted(table.columns.items(), key=lambda item: -len(item[1].rows))
    # A number that is named only once is a setting, or part of a sentence.
    for key, column in (item for item in fullest if len(item[1].rows) > 1):
        name = key.rstrip(":=")
        seen[name] += 1
        columns[name if seen[name] == 1 else f"{name} (other lines{'+' * (seen[name] - 2)})"] = (
            column
        )
    return Table(columns)


def _records(text: str) -> Iterator[dict[str, float]]:
    record: dict[str, float] = {}
    for line in filter(_WORTH_READING.search, text.splitlines()):
        pairs = pairs_in(line) if len(line) < _LONGEST_LINE else {}
        # OLMo gives each measure an indented line of its own.
        if len(pairs) == 1 and line[0].isspace() and not pairs.keys() & record.keys():
            record |= pairs
        elif pairs:
            yield record
            record = pairs
        # The bar is drawn again after each printed line, and only then is its count up to date.
        if (
            "%|" in line
            and "}" not in line.rpartition("%|")[2]
            and (bar := _BAR_COUNT.search(line))
        ):
            record.setdefault(BAR, float(bar[1]))
    yield record


def pairs_in(line: str) -> dict[str, float]:
    parts = _NUMBER.split(line)
    pairs: dict[str, float] = {}
    validating = False
    for place in range(0, len(parts) - 1, 3):
        name, says_so = _name(parts[place], place > 0)
        validating |= says_so
        if name:
            prefix = "validation " if validating and "train" not in name else ""
            number = float(parts[place + 1].replace(",", "")) * _SUFFIXES[parts[place + 2]]
            pairs.setdefault(name if _VALIDATING.search(name) else prefix + name, number)
    return pairs


@lru_cache(maxsize=4096)
def _name(gap: str, after_number: bool) -> tuple[str, bool]:
    """The name at the end of the text between two numbers; and whether a validation begins
    there.
    """
    # What clings to the number before is its unit.
    words = re.sub(r"^[\w/%]+", "", gap) if after_number else gap
    found = _NAME.search(words[-80:])
    name = found[1] + found[2] if found else ""
    # "val loss" speaks for one number, and "validate step" for its whole line.
    own = bool(found and _VALIDATING.match(name) and re.search(r"(loss|acc\w*|ppl)\W*$", name))
    return name, not own and bool(_VALIDATING.search(words))
