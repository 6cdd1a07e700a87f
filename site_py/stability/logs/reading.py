"""Files in, runs out. A file's kind is told by its content."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from stability.diagnosis.logged.log import SIGNALS, Log
from stability.errors import InputError, naming
from stability.logs import roles, splitting
from stability.logs.formats import console, delimited, events, json_log
from stability.logs.runs import Run, column_for, run_from
from stability.logs.table import LONE, Table

MAX_BYTES = 200_000_000
TOO_LARGE = f"It is over {MAX_BYTES // 10**6} MB, the limit. Keep only the lines with a loss."
_LISTED = 20


class NoLoss(InputError):
    def __init__(self, tables: Sequence[Table]) -> None:
        available = column_names(tables)
        held_out = [
            name for name in available if "loss" in name.lower() and roles.is_held_out(name)
        ]
        found = f"It has {_listed(available)}." if available else "It has no named numbers."
        if held_out:
            found = (
                f"“{held_out[0]}” is on held-out data; choose it as the loss to read it "
                f"anyway. {found}"
            )
        super().__init__(
            "No training loss was found in "
            f"{', '.join(dict.fromkeys(t.file for t in tables))}. {found}"
        )


def tables_in(name: str, data: bytes) -> list[Table]:
    """One for each run in the file."""
    with naming(name):
        if len(data) > MAX_BYTES:
            raise InputError(TOO_LARGE)
        table = _with_lone_series_named(events.read(data) or _from_text(data), name)
        return [
            replace(each, name=each.name or name, file=name) for each in splitting.runs_in(table)
        ]


def _from_text(data: bytes) -> Table:
    # A console's log may hold a stray byte, which must not cost the rest.
    text = data.decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise InputError("It is empty.")
    if "\0" in text[:200]:
        raise InputError(
            "It is neither UTF-8 text nor a TensorBoard event file. "
            "Unpack it, export it as CSV, or save it as UTF-8."
        )
    table = json_log.read(text) or delimited.read(text)
    if table and (roles.candidates("loss", table.columns) or "loss" not in text.lower()):
        return table
    printed = console.read(text)
    return printed if not table or column_for("loss", printed, {}) else table


def _with_lone_series_named(table: Table, file: str) -> Table:
    """TensorBoard's downloads and MLflow's files say what they hold only in their names."""
    lone = next((name for name in table.columns if name.lower() == LONE), None)
    if not lone or table.labels:
        return table
    tag = PurePath(file).name.removesuffix(".csv").removesuffix(".json").rpartition("tag-")[2]
    known = any(roles.rank(role, tag) is not None for role in ("loss", *SIGNALS))
    name = tag if known else LONE
    return Table({name if key == lone else key: each for key, each in table.columns.items()})


def runs_in(tables: Sequence[Table], choices: roles.Choices) -> list[Run]:
    for role, name in choices.items():
        if name and not any(name in table.columns for table in tables):
            found = _listed(column_names(tables))
            raise InputError(
                f"There is no column “{name}” for the {roles.ROLES[role]}. The log has {found}."
            )
    with_loss = [table for table in tables if column_for("loss", table, choices)]
    if not with_loss:
        raise NoLoss(tables)
    # With several runs, nothing says whose a file of gradient norms is.
    companions = [t for t in tables if t is not with_loss[0]] if len(with_loss) == 1 else []
    return _resumes_joined(run_from(table, choices, companions) for table in with_loss)


def passed_over(tables: Sequence[Table], runs: Sequence[Run], choices: roles.Choices) -> str:
    """A sentence that names the files from which nothing was taken, if there are any."""
    taken = {name for role, name in runs[0].columns.items() if role != "step" and len(runs) == 1}
    used = {t.file for t in tables if column_for("loss", t, choices) or taken & t.columns.keys()}
    files = dict.fromkeys(table.file for table in tables if table.file not in used)
    return f"No training loss was found in {', '.join(files)}." if files else ""


def _resumes_joined(runs: Iterable[Run]) -> list[Run]:
    """A file that takes up where another was is the same run, resumed."""
    joined: list[Run] = []
    for run in runs:
        last = joined[-1] if joined else None
        if last and _resumes(last, run):
            joined[-1] = _followed(last, run)
        elif last and _resumes(run, last):
            joined[-1] = _followed(run, last)
        else:
            joined.append(run)
    return joined


def _resumes(first: Run, second: Run) -> bool:
    before, after = first.log.steps, second.log.steps
    reach = 3 * first.log.interval
    midway = before[0] + max(reach, (before[-1] - before[0]) / 10) < after[0] <= before[-1] + reach
    return first.columns == second.columns and first.file != second.file and bool(midway)


def _followed(first: Run, second: Run) -> Run:
    one, two = first.log, second.log
    log = Log(
        np.concatenate([one.steps, two.steps]),
        np.concatenate([one.loss, two.loss]),
        {role: np.concatenate([values, two.signals[role]]) for role, values in one.signals.items()},
        one.zero_for_nan or two.zero_for_nan,
        (*one.resumed, len(one.steps), *(len(one.steps) + place for place in two.resumed)),
    )
    return replace(
        first, name=f"{first.name} + {second.name}", log=log, points=first.points + second.points
    )


def column_names(tables: Sequence[Table]) -> list[str]:
    """The fullest first, and none of the stray numbers that printed code and settings add."""
    sizes = {name: len(each.rows) for table in tables for name, each in table.columns.items()}
    fewest = min(5, max(sizes.values(), default=0))
    return sorted((name for name in sizes if sizes[name] >= fewest), key=lambda name: -sizes[name])


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(f"“{name}”" for name in names[:_LISTED]) + more
