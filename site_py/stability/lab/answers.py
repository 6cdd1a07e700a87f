"""Carrying out a command as its kind requires, and the reply to the page."""

from typing import Any, TypedDict

from stability.errors import InputError
from stability.experiments.definitions.presets import preset_of
from stability.lab import fields, saved
from stability.lab.bench import Bench
from stability.lab.challenges import exercise_of
from stability.lab.commands import COMMANDS, Kind, Result
from stability.lab.exercises import to_form
from stability.lab.export import to_csv
from stability.lab.sweeps import form
from stability.lab.sweeps.sweeper import Sweeper

PROMPT_WORK_SECONDS = 0.08
LINK_LACKS_TEXT = "The link cannot carry your text: send that too, or save a file, which holds it."


class SweepNews(TypedDict):
    serial: int
    """Of the order that the page is to be training; 0 if none."""
    action: str
    """The words on its button."""
    form: dict[str, str] | None
    """None if it tries the reader's guard."""
    branches: list[str]


class Reply(Result, fields.Inputs):
    """`session.js` takes it, and has the same type."""

    changed: bool
    """The command was one that changes the experiment, and so is a step in the history."""
    link: str
    caveat: str
    """What the link cannot carry."""
    preset: str
    running: bool
    over: bool
    busy: bool
    behind: bool
    """The selected branch has yet to reach the clock's step, and may diverge on the way."""
    pending: str
    unopened: str
    """Why the experiment is not open, if it is not."""
    needs: str
    """The digest of the text that it waits for."""
    consent: list[str]
    """The code that it waits for consent to."""
    code: str
    """The reader's guard at the clock's step."""
    mistake: tuple[str, int | None] | None
    """What that guard has just done wrong, and in which line."""
    locked: list[str] | None
    """None outside an exercise."""
    words: dict[str, str]
    """What the student has written."""
    form: dict[str, str]
    sweep: SweepNews | None
    undo: tuple[int, str] | None
    """The serial number and the words of what Undo would bring back."""


async def answer(bench: Bench, name: str, value: Any) -> Reply:
    kind, act, _ = COMMANDS[name]
    if bench.unopened and kind in (Kind.MOVE, Kind.EDIT):
        raise InputError(bench.why_unopened)
    lab = bench.lab
    before, timelines = bench.experiment, list(lab.timelines.values())
    result = await act(bench, value) or Result()
    if kind is Kind.REPLACE:
        bench.losses.note_replacement(before, bench.experiment, timelines)
    if kind is Kind.EDIT:
        bench.losses.note_edit(before, bench.experiment, timelines)
        if lab.active not in before.branches:
            result.setdefault("notice", f"Branch {lab.active} forks off at step {lab.step:,}.")
    if not lab.running and name != "look":
        lab.work(PROMPT_WORK_SECONDS)
    if bench.wants_csv and not lab.catching_up:
        result["download"], bench.wants_csv = ("curves.csv", to_csv(lab.timelines)), False
    return _reply(bench, result, changed=kind not in (Kind.VIEW, Kind.MOVE))


def _reply(bench: Bench, result: Result, changed: bool) -> Reply:
    lab, experiment, plan = bench.lab, bench.experiment, bench.lab.timeline.plan
    bench.strengths = fields.remembered(bench.strengths, [plan.settings_at(lab.step)])
    exercise, loss = exercise_of(experiment), bench.losses.latest(experiment)
    consent, fault, lab.fault = bench.untrusted(experiment), lab.fault, None
    switches = {"close_up": bench.view.close, "afresh": bench.view.afresh, "edge": lab.shows_edge}
    csv_waits = f"The CSV follows once every branch has caught up: {lab.progress:.0%}."
    return {
        **result,
        **fields.inputs(plan, lab.step, bench.strengths, **switches),
        "changed": changed,
        "link": saved.to_link(experiment),
        "caveat": LINK_LACKS_TEXT if experiment.text_digest else "",
        "preset": "" if bench.unopened else preset_of(plan),
        "running": lab.running,
        "over": lab.at_end,
        "busy": lab.busy,
        "behind": lab.timeline.step < lab.step and lab.branch.behind,
        "pending": csv_waits if bench.wants_csv else "",
        "unopened": bench.why_unopened,
        "needs": (experiment.text_digest or "") if bench.unopened and not consent else "",
        "consent": consent,
        "code": plan.guard_at(lab.step),
        "mistake": (str(fault), fault.line) if fault else None,
        "locked": exercise.locked if exercise and not bench.unopened else None,
        "words": {"student": lab.student, "answer": lab.answer},
        "form": to_form(experiment.exercise) if experiment.exercise else {},
        "sweep": _sweep_news(bench.sweeper),
        "undo": (loss.serial, loss.words) if loss else None,
    }


def _sweep_news(sweeper: Sweeper) -> SweepNews | None:
    if not (sweep := sweeper.sweep):
        return None
    idle = "Resume" if sweep.missing else "Train again" if sweeper.borrowed else ""
    return {
        "serial": sweeper.serial,
        "action": "Stop" if sweeper.serial else idle,
        "form": None if sweep.failure else form.to_form(sweep),
        "branches": list(sweep.branches),
    }
