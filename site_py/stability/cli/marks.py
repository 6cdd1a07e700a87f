"""What `stability check` prints. A student wrote much of it, so it must all stay text."""

import csv
import io
import re
from collections.abc import Iterable
from typing import NamedTuple

from stability.wording import printable

_VERDICTS = {True: "passes", False: "does not pass", None: "was not judged"}
# All that can move a terminal's cursor or turn its text round, but for line breaks and tabs.
_CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# A spreadsheet takes the first for a formula, and the second for a number or a date.
_NOT_TEXT = re.compile(r"\s*[-+=@－＋＝＠]|[\W\d]+(e[-+]?\d+)?$", re.IGNORECASE)


class Mark(NamedTuple):
    file: str
    passed: bool | None
    why: str
    student: str
    answer: str


def _harmless(words: str) -> str:
    return _CONTROLS.sub(lambda found: printable(found[0]), "\n".join(words.splitlines()))


def in_lines(mark: Mark) -> str:
    """Every line of the student's is quoted, so that none can pass for a verdict."""
    verdict = printable(f"{mark.file} {_VERDICTS[mark.passed]}: {mark.why}.")
    written = f"Name: {mark.student}\n" * bool(mark.student) + mark.answer
    return "\n".join([verdict, *(f"  > {line}" for line in _harmless(written).splitlines())])


def sheet(marks: Iterable[Mark]) -> bytes:
    def cell(words: str) -> str:
        return "'" * bool(_NOT_TEXT.match(words)) + _harmless(words)

    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(("file", "student", "verdict", "why", "answer"))
    for mark in marks:
        row = mark.file, mark.student, _VERDICTS[mark.passed], mark.why, mark.answer
        writer.writerow(map(cell, row))
    # Without the byte order mark, Excel would garble every accent.
    return file.getvalue().encode("ascii" if file.getvalue().isascii() else "utf-8-sig")
