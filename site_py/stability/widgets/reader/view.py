"""Reports, as the reader's frame."""

import json
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from stability.charts.chart import Trace
from stability.charts.marks import listed
from stability.diagnosis import output
from stability.diagnosis.report import BEGAN, ROOM, Report, Told
from stability.diagnosis.run import MEASURES
from stability.diagnosis.setup import PRECISIONS, TRAININGS
from stability.logs.roles import ROLES
from stability.markup import Html, join, options, swatch, tag, with_code
from stability.widgets import advising
from stability.widgets.reader import blocks, charts
from stability.widgets.widget import Frame
from stability.wording import plural, sentence

_MENU_COLUMNS = 300
_ZOOM_POINTS = 30
_PICTURE_TITLE, _PICTURE_FOOT = 90, 150
"""Letters to a line."""


class Entry(NamedTuple):
    """A line of the menu of runs. It has no report if no run was found in its columns."""

    key: str
    name: str
    report: Report | None
    columns: Sequence[str] = ()
    chosen: Mapping[str, str] = {}
    """What the reader has corrected."""
    file: str = ""
    problem: str = ""
    """Why it has no report."""


def frame(entries: Sequence[Entry], shown: Entry | None, problems: Iterable[str] = ()) -> Frame:
    def name(entry: Entry) -> str:
        return f"{entry.name} ({entry.report.verdict if entry.report else 'not read'})"

    report = shown.report if shown else None
    taken = {**(shown.chosen if shown else {}), **(report.run.columns if report else {})}
    around: Frame = {
        **_column_menus(taken, shown.columns if shown else ()),
        "run": options({each.key: name(each) for each in entries}, shown.key if shown else ""),
        "problems": _items(problems),
        "joined": "",
    }
    if not shown or not report:
        return around
    source = shown.name if shown.file in shown.name else f"{shown.name}, in {shown.file}"
    reports = [each.report for each in entries if each.report]
    return around | _report(report, reports) | {"source": source}


def _report(report: Report, reports: Sequence[Report]) -> Frame:
    runs = charts.compared(report, reports)
    drawn = charts.charts(report, runs)
    unknown = {"": "as the log suggests" if report.precision.value else "not known"}
    # The doubts stand under the headline.
    advice = {title: lines for title, lines in report.sections.items() if lines != report.doubts}
    seen = [line for title in (BEGAN, ROOM) for line in advice.pop(title, [])]
    heat = blocks.heat_map(report.run.inside, drawn["loss"].x)
    return {
        **drawn,
        "blocks": heat,
        "heat": blocks.key(heat),
        "seen": join(*(tag("p", with_code(line)) for line in seen)),
        "caption": join(tag("b", report.headline, class_=report.verdict), f" {report.extent}"),
        "doubts": _items(report.doubts),
        "legend": _legend(report, runs, len(reports), drawn["loss"].series),
        "findings": join(*(_finding(n, told, report) for n, told in enumerate(report.told, 1))),
        "training": options(TRAININGS, report.training.value),
        "training_reason": sentence(report.training.reason),
        "precision": options(unknown | PRECISIONS, report.precision.value),
        "precision_reason": sentence(report.precision.reason),
        "advice": advising.sections(advice),
        "markdown": output.as_markdown(report),
        "picture": json.dumps(_picture_words(report)),
    }


def _items(lines: Iterable[str]) -> Html:
    return join(*(tag("li", line) for line in lines))


def _legend(report: Report, runs: charts.Coloured, count: int, series: Sequence[Trace]) -> Html:
    names = {
        colour: tag("b" if each is report else "span", charts.shortened(each.run.name))
        for colour, each in runs.items()
    }
    held_out = {each.colour: each.label for each in series if each.style == "dashed"}
    if count == 1 and not held_out:
        return join()
    left_out = count - len(runs)
    why = f"at most {len(runs)} are" if len(runs) == len(charts.COLOURS) else "the axes differ"
    return join(
        *(swatch(colour, words) for colour, words in (names | held_out).items()),
        tag("span", f"{plural(left_out, 'run')} not drawn: {why}.") if left_out else "",
    )


def _picture_words(report: Report) -> dict[str, object]:
    """A saved picture has no page around it, to say whose it is and what its numbers mean."""
    numbers: dict[str, list[int]] = {}
    for number, (told, place) in enumerate(zip(report.told, charts.places(report), strict=True), 1):
        numbers.setdefault(told.title + " (not on this chart)" * (place > 0), []).append(number)
    key = "   ".join(f"{listed(each)}: {title}." for title, each in numbers.items())
    measure = MEASURES.get(charts.main_measure(report), "")
    return {
        "title": textwrap.wrap(report.headline, _PICTURE_TITLE),
        "subtitle": f"{report.run.name[-_PICTURE_TITLE:]}: {measure}",
        "foot": textwrap.wrap(key, _PICTURE_FOOT),
    }


def _column_menus(taken: Mapping[str, str], columns: Sequence[str]) -> Frame:
    def menu(role: str) -> Html:
        name = taken.get(role, "") if columns else ""
        names = {"": "(none)"} | {each: each for each in (*columns[:_MENU_COLUMNS], name) if each}
        return options(names, name)

    names = [f"“{taken[role]}”" for role in ROLES if taken.get(role)]
    summary = f"Columns: {', '.join(names)}" if names else "Choose the columns"
    return {"taken": summary, **{f"{role}_column": menu(role) for role in ROLES}}


def _finding(number: int, told: Told, report: Report) -> Html:
    zoom = tag(
        "button",
        "Zoom",
        type="button",
        data_span=json.dumps(_span(told, report)),
        aria_label=f"Zoom to finding {number}",
    )
    is_linked = any(each.preset == told.preset for each in report.told[: number - 1])
    link = "" if is_linked else advising.lab_link(told.preset)
    words = tag("p", tag("b", f"{told.title}. "), f"{told.story} ", link)
    return tag("li", words, zoom, class_="loud" if told.loud else None)


def _span(told: Told, report: Report) -> list[float]:
    """The finding's steps, and some points on either side."""
    finding = told.finding
    attempt = report.run.attempts[finding.attempt]
    steps = attempt.get(finding.measure, next(iter(attempt.values()))).steps
    ends = [finding.start, finding.step if finding.end is None else finding.end]
    first, last = np.searchsorted(steps, ends).tolist()
    reach = max(_ZOOM_POINTS, (last - first) // 2)
    around = steps[np.clip([first - reach, last + reach], 0, len(steps) - 1)].tolist()
    return [min(around[0], *ends), max(around[1], *ends)]
