"""Which files are one run. Each join needs good evidence, and only one run that it fits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stability.diagnosis.inside import followed
from stability.diagnosis.run import LastWords, Run
from stability.logs import clock, roles
from stability.logs.doubts import died_earlier
from stability.logs.table import Column, Labels, Table, median
from stability.wording import listed

_SAME_LEVEL = 2
_FEWEST_SHARED = 3


class Read(NamedTuple):
    table: Table
    run: Run


def with_companions(tables: Sequence[Table], choices: roles.Choices) -> list[Table]:
    """A file with no loss joins the one run whose other measures it holds."""
    taken = [roles.columns_for(table, choices) for table in tables]
    hosts = [place for place, each in enumerate(taken) if "loss" in each]
    guests: dict[int, list[int]] = {host: [] for host in hosts}
    for guest in (place for place, each in enumerate(taken) if each and "loss" not in each):
        fitting = [h for h in hosts if _may_be_one(tables[h], tables[guest], len(hosts) == 1)]
        if len(fitting) == 1 and _completes(
            tables[fitting[0]], taken[fitting[0]], tables[guest], taken[guest]
        ):
            guests[fitting[0]].append(guest)
    for guest in (place for place, each in enumerate(taken) if not each and tables[place].stops):
        # A scheduler keeps a job's errors in a file of their own: job.err, beside job.out.
        fitting = [h for h in hosts if _stem(tables[h]) == _stem(tables[guest])]
        if len(fitting) == 1:
            guests[fitting[0]].append(guest)
    for own in guests.values():
        # Of two files of norms, nothing says which is this run's.
        measures = [measure for guest in own for measure in taken[guest] if measure != "epoch"]
        own[:] = [g for g in own if all(measures.count(measure) < 2 for measure in taken[g])]
    joined = {guest for own in guests.values() for guest in own}
    return [
        _stacked([table, *(tables[guest] for guest in guests.get(place, []))])
        for place, table in enumerate(tables)
        if place not in joined
    ]


def _stem(table: Table) -> str:
    return table.file.rpartition(".")[0] or table.file


def _folder(table: Table) -> str:
    path = table.file.replace("\\", "/")
    return path.rpartition("/metrics/" if "/metrics/" in path else "/")[0]


def _may_be_one(host: Table, guest: Table, is_only_run: bool) -> bool:
    if host.file == guest.file or (host.name and guest.name and host.name != guest.name):
        return False
    is_near = _folder(host) == _folder(guest)
    return (is_near and host.name == guest.name) or (
        is_only_run and (is_near or not guest.incidental)
    )


def _completes(host: Table, has: dict[str, str], guest: Table, brings: dict[str, str]) -> bool:
    """It has only measures that the run lacks, over the run's own steps."""
    if has.keys() & brings.keys() - {"epoch"}:
        return False
    spans, names = [], []
    for table, name in ((host, has["loss"]), (guest, next(iter(brings.values())))):
        names.append(clock.step_column(table, table.columns[name]))
        steps = table.columns[names[-1]].values if names[-1] else np.array([np.nan])
        spans.append((steps.min(), steps.max()))
    (first, last), (own_first, own_last) = spans
    shared = min(last, own_last) - max(first, own_first)
    is_alike = names[0] == names[1] or all(map(clock.counts_updates, names))
    return bool(is_alike and shared >= (own_last - own_first) / 2)


def _stacked(tables: list[Table]) -> Table:
    if len(tables) == 1:
        return tables[0]
    parts: dict[str, list[Column]] = {}
    labels: dict[str, Labels] = {}
    stops: list[LastWords] = []
    start = 0
    for table in tables:
        for name, (rows, values) in table.columns.items():
            parts.setdefault(name, []).append(Column(rows + start, values))
        for name, words in table.labels.items():
            labels.setdefault(name, {word: rows + start for word, rows in words.items()})
        stops += [stop._replace(step=stop.step + start) for stop in table.stops]
        start += 1 + max((int(column.rows[-1]) for column in table.columns.values()), default=0)
    files = tuple(table.file for table in tables)
    names = listed([f"“{file}”" for file in files])
    remark = f"{names} were taken for one run: each has what the others lack."
    return replace(
        tables[0],
        columns={k: Column(*map(np.concatenate, zip(*v, strict=True))) for k, v in parts.items()},
        labels=labels,
        stops=tuple(stops),
        doubts=tuple(doubt for table in tables for doubt in table.doubts),
        remarks=(*tables[0].remarks, remark),
        joined=files,
        places=tuple(place for table in tables for place in table.places),
    )


def with_resumes(reads: Sequence[Read]) -> list[Run]:
    """A file that takes up where another was is the same run, as is an earlier copy of one."""
    joined: dict[int, Read] = {}
    for place in sorted(
        range(len(reads)), key=lambda p: (reads[p].run.span[0], -reads[p].run.points)
    ):
        read = reads[place]
        others = {p: each for p, each in joined.items() if _are_alike(each, read)}
        copied = [p for p, each in others.items() if _is_copy(each, read)]
        resumed = [p for p, each in others.items() if _resumes(each.run, read.run)]
        near = [p for p in resumed if _folder(joined[p].table) == _folder(read.table)]
        if copied:
            joined[copied[0]] = _joined(joined[copied[0]], read, is_copy=True)
        elif len(fitting := near or resumed) == 1:
            joined[fitting[0]] = _joined(joined[fitting[0]], read, is_copy=False)
        else:
            joined[place] = read
    return [joined[place].run for place in sorted(joined)]


def _are_alike(one: Read, two: Read) -> bool:
    """One may have ended before its first evaluation."""
    names = [{k: v for k, v in each.run.columns.items() if k in roles.ROLES} for each in (one, two)]
    return (
        one.table.file != two.table.file
        and one.table.name == two.table.name
        and names[0] == names[1]
        and one.run.main == two.run.main
    )


def _is_copy(whole: Read, part: Read) -> bool:
    """Each checkpoint keeps the log so far."""
    main = part.run.main
    long, short = whole.run.attempts[0][main], part.run.attempts[0][main]
    if (
        len(part.run.attempts) > 1
        or len(short.steps) < _FEWEST_SHARED
        or "checkpoint" not in whole.table.file + part.table.file
    ):
        return False
    pairs = zip(long, short, strict=True)
    return all(np.array_equal(a[: len(b)], b, equal_nan=True) for a, b in pairs)


def _resumes(first: Run, second: Run) -> bool:
    """It is logged as often, begins midway, and has there about the value that the first had."""
    before, after = first.lineage()[first.main], second.attempts[0][second.main]
    interval = clock.interval_of(before.steps)
    is_as_often = len(after.steps) < 2 or 0.8 < clock.interval_of(after.steps) / interval < 1.25
    reach, start = 3 * interval, after.steps[0]
    if not (is_as_often and before.steps[0] + reach < start <= before.steps[-1] + reach):
        return False
    then = before.values[(before.steps <= start) & np.isfinite(before.values)][-5:]
    low, high = sorted((abs(median(then)) if len(then) else np.nan, abs(median(after.values[:5]))))
    return not high > _SAME_LEVEL * low


def _joined(first: Read, second: Read, is_copy: bool) -> Read:
    one, two = first.run, second.run
    files = (*(one.joined or [first.table.file]), *(two.joined or [second.table.file]))
    how = "is an earlier copy of this log" if is_copy else "takes up where this run was"
    remark = f"“{second.table.file}” {how}, so it was taken for the same run."
    run = replace(
        one,
        tables=one.tables + two.tables,
        joined=files,
        remarks=tuple(dict.fromkeys((*one.remarks, *two.remarks, remark))),
    )
    if not is_copy:
        earlier = [died_earlier(one.last_words)] if one.last_words else []
        run = replace(
            run,
            name=one.name if first.table.name else f"{one.name} + {two.name}",
            attempts=one.attempts + two.attempts,
            columns={**two.columns, **one.columns},
            last_words=two.last_words,
            inside=followed(one.inside, two.inside, len(one.attempts)),
            doubts=tuple(dict.fromkeys((*one.doubts, *earlier, *two.doubts))),
            points=one.points + two.points,
        )
    return Read(first.table, run)
