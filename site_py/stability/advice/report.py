"""The report on one run, as plain sentences. Only `name` and `columns` hold the reader's text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stability.advice import causes
from stability.advice.switches import Remedy, worded
from stability.advice.telling import TITLES, Clock, story
from stability.diagnosis.logged import reading
from stability.diagnosis.logged.events import Event, Kind
from stability.logs.runs import Run
from stability.wording import plural

MOST_TOLD = 20
MOST_REMEDIES = 5
SPARSE_STEPS = 10
RANKED = CAUSES, REMEDIES = "Possible causes, likeliest first", "What to try"


class Told(NamedTuple):
    event: Event
    title: str
    story: str
    preset: str
    """The lab's preset that looks most like it, if one does."""


@dataclass(frozen=True)
class Report:
    run: Run
    events: list[Event]
    verdict: str
    """One of "trouble", "calm", or "unsure" if the log was not understood well enough to call it
    calm.
    """
    headline: str
    told: list[Told]
    sections: dict[str, list[str]]
    """Lists of sentences by heading. Code stands between backticks."""
    spike_score: float | None

    @property
    def clock(self) -> Clock:
        return Clock(self.run.log, self.run.columns["step"])

    @property
    def extent(self) -> str:
        at = self.clock
        words = f"{plural(self.run.points, 'point')}, from {at(0)} to {at.number(-1)}."
        if self.spike_score is not None:
            words += f" OLMo 2's spike score: {self.spike_score:.2g}% of them are outliers."
        if len(self.events) > len(self.told):
            words += f" The {len(self.told)} gravest of {len(self.events):,} findings are listed."
        return words


def report_on(run: Run) -> Report:
    events, at = reading.read(run.log), Clock(run.log, run.columns["step"])
    ranked = sorted(events, key=lambda e: (-e.kind.gravity, -np.nan_to_num(e.worst - e.before)))
    chosen = {id(event) for event in ranked[:MOST_TOLD]}
    told = [_told(event, events, at) for event in events if id(event) in chosen]
    # What a restart has not left behind matters most.
    standing = (e for e in ranked if e.kind.loud and not at.was_undone(e))
    lead = next(standing, ranked[0] if ranked else None)
    verdict, headline = _verdict(run, lead, events, at)
    sections = _advice(run, lead, events, at) if lead else {}
    sections |= {
        "What this log cannot tell": list(_limits(run)),
        "Log next time": list(_to_log(run, at)),
    }
    filled = {heading: lines for heading, lines in sections.items() if lines}
    return Report(run, events, verdict, headline, told, filled, reading.spike_score(run.log.loss))


def _told(event: Event, events: list[Event], at: Clock) -> Told:
    presets = (suspect.cause.preset for suspect in causes.suspects(event, events))
    return Told(event, TITLES[event.kind], story(event, at), next(filter(None, presets), ""))


def _verdict(run: Run, lead: Event | None, events: list[Event], at: Clock) -> tuple[str, str]:
    if lead and lead.kind.loud:
        undone = " A later restart left that behind." if at.was_undone(lead) else ""
        return "trouble", _trouble(lead, events, at) + undone
    if run.guessed:
        return "unsure", "No spike in this curve, but the file does not say that it is a loss."
    if run.points < reading.FEWEST_POINTS:
        return "unsure", "There are too few points to judge."
    if (run.log.loss == run.log.loss[0]).all():
        return "unsure", f"The loss is {run.log.loss[0]:g} at every point."
    noted = dict.fromkeys(TITLES[e.kind].lower() for e in events if e.kind is not Kind.RESTART)
    worth = f" Worth a look: {', '.join(noted)}." if noted else ""
    return "calm", f"No spike, divergence or NaN in this loss.{worth}"


def _trouble(lead: Event, events: list[Event], at: Clock) -> str:
    spikes = sum(event.kind is Kind.SPIKE for event in events)
    match lead.kind:
        case Kind.NON_FINITE:
            measure = "loss" if lead.measure == "loss" else "gradient norm"
            return f"The {measure} became NaN or infinite at {at(lead.start)}."
        case Kind.DIVERGENCE:
            return f"The loss rose from {at(lead.start)}, and did not come back."
        case Kind.RECURRING | Kind.SPIKE if spikes > 1:
            return f"The loss spiked {spikes} times, most sharply at {at(lead.peak)}."
        case Kind.SPIKE:
            return (
                "The loss spiked at "
                f"{at(lead.peak)}{'' if lead.end is None else ', and came back'}."
            )
    return f"{TITLES[lead.kind]}, from {at(lead.start)}."


def _advice(run: Run, lead: Event, events: list[Event], at: Clock) -> dict[str, list[str]]:
    suspects = causes.suspects(lead, events)
    remedies = list(dict.fromkeys(each for cause, _ in suspects for each in cause.remedies))
    return {
        CAUSES: [f"{cause.words}: {why}." for cause, why in suspects],
        "Where to resume": [_resuming(lead, events, at)] if lead.kind.loud else [],
        REMEDIES: [worded(remedy, run.writer) for remedy in remedies[:MOST_REMEDIES]],
    }


def _last_calm(event: Event, events: list[Event]) -> int:
    """Before `event`, and before any trouble that it grew out of. -1 if nothing was calm."""
    calm = event.calm
    for other in reversed(events):
        ongoing = other.end is None or other.end > calm
        if (
            other.kind.loud
            and other.kind is not Kind.RECURRING
            and other.start <= calm + 1
            and ongoing
        ):
            calm = min(calm, other.calm)
    return calm


def _resuming(lead: Event, events: list[Event], at: Clock) -> str:
    if at.was_undone(lead):
        return f"You have already, from {at(at.log.restarts[-1])}, and nothing loud followed."
    attempt = next(each for each in at.log.attempts if lead.start < each.stop)
    events = [event for event in events if attempt.start <= event.start < attempt.stop]
    calm = _last_calm(lead, events)
    if calm < attempt.start and attempt.start:
        return f"From the same checkpoint, at {at(attempt.start)}, once you have found the cause."
    if calm < 0:
        return "No point before it was calm, so start again."
    words = (
        f"The last calm point{' before the first' * (lead.kind is Kind.RECURRING)} is {at(calm)}."
    )
    if lead.end is not None:
        return f"{words} The loss came back, so you may not need to go back at all."
    return f"{words} Take a checkpoint from there or earlier, with its optimiser's state."


def _limits(run: Run) -> Iterator[str]:
    if run.unread:
        yield f"What was in {plural(run.unread, 'cell')} of the loss that held no number."
    if "grad_norm" not in run.columns:
        yield "Whether the gradient moved first: it has no gradient norm."
    if "rate" not in run.columns:
        yield "Whether the rate changed: it has no learning rate."
    if "max_score" not in run.columns:
        yield "Whether attention collapsed, which can spoil a run with a calm loss."
    yield "Which batches were involved, or how the model does on held-out data."


def _to_log(run: Run, at: Clock) -> Iterator[str]:
    if "grad_norm" not in run.columns:
        yield "The gradient norm, before clipping."
    wanted = {
        Remedy.LOG_OFTEN: at.unit != "step" or run.log.interval > SPARSE_STEPS,
        Remedy.LOG_NAN: run.writer == "Transformers",
        Remedy.LOG_SCORES: "max_score" not in run.columns,
    }
    yield from (worded(remedy, run.writer) for remedy, needed in wanted.items() if needed)
