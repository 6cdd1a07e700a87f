"""Everything that a log shows, in the order in which it happened."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stability.diagnosis.logged import breaks
from stability.diagnosis.logged.events import Event, Kind
from stability.diagnosis.logged.levels import curve_of
from stability.diagnosis.logged.log import Floats, Log
from stability.diagnosis.logged.rises import excursions, rises
from stability.diagnosis.logged.trends import trends

FEWEST_POINTS = 10
"""With fewer, a calm log is no evidence of health."""
RECURRING = 3
SCORE_WINDOW, SCORE_DEVIATIONS = 1000, 7
GRADIENT_LEAP = 2
GRADIENT_SPIKE = 20
_LEAD = 5
_HISTORY = 200


def read(log: Log) -> list[Event]:
    with np.errstate(all="ignore"):
        events = [event for attempt in log.attempts for event in _in_attempt(log, attempt)]
        events = [_with_gradient(log, event) for event in events]
        events += _gradient_spike(log, events)
    events.sort(key=lambda event: (event.start, -event.kind.gravity))
    return events + _recurring(events)


def _in_attempt(log: Log, attempt: slice) -> Iterator[Event]:
    own = np.arange(attempt.start, attempt.stop)
    norms = log.signals.get("grad_norm")
    bad = breaks.non_finite(log.loss[own], None if norms is None else norms[own])
    yield from (event.at(own) for event in bad)

    history = _history(log, attempt.start)[-_HISTORY:]
    if attempt.start:
        last, first = map(float, log.steps[attempt.start - 1 : attempt.start + 1])
        yield Event(
            Kind.RESTART, attempt.start, attempt.start, attempt.start, last, first, first, "step"
        )
    history, own = _usable(log, history), _usable(log, own)
    places = np.concatenate([history, own])
    if len(own) < 2:
        return
    loss = log.loss[places]
    found = [*rises(loss), *breaks.jump_at(Kind.RESTART_JUMP, loss, len(history))]
    # A loss that goes round with a repeating schedule rises at each turn by design.
    changes = breaks.rate_changes(log.signals["rate"][places]) if "rate" in log.signals else []
    by_design = len(changes) > 1 and any(event.kind is Kind.CYCLE for event in found)
    for change in () if by_design else changes:
        found += breaks.jump_at(Kind.RATE_JUMP, loss, change)
    yield from (event.at(places) for event in found if event.start >= len(history))
    if attempt.stop == len(log.steps):
        whole = np.concatenate([_usable(log, _history(log, attempt.start)), own])
        signals = {name: values[whole] for name, values in log.signals.items()}
        yield from (event.at(whole) for event in trends(log.loss[whole], signals))


def _history(log: Log, place: int) -> NDArray[np.intp]:
    """The points that led to the checkpoint from which the attempt at `place` resumed."""
    steps = log.steps[: place + 1]
    # A point is of this line of descent if nothing later went back to before it.
    later = np.minimum.accumulate(steps[::-1])[::-1]
    return np.flatnonzero(steps[:-1] < later[1:])


def _usable(log: Log, places: NDArray[np.intp]) -> NDArray[np.intp]:
    """Several ranks may print one line, which would hide the noise."""
    places = places[np.isfinite(log.loss[places])]
    repeated = (np.diff(log.steps[places]) == 0) & (np.diff(log.loss[places]) == 0)
    return np.asarray(places[np.append(True, ~repeated)[: len(places)]])


def _with_gradient(log: Log, event: Event) -> Event:
    """Says whether the gradient norm leapt before the loss did, with it, or not at all."""
    judged = (
        event.kind in (Kind.SPIKE, Kind.DIVERGENCE, Kind.NON_FINITE) and event.measure == "loss"
    )
    if not judged or "grad_norm" not in log.signals:
        return event
    first = max(
        event.start - _HISTORY // 2,
        *(each.start for each in log.attempts if each.start <= event.start),
    )
    norms = log.signals["grad_norm"][first : min(event.peak, event.start + _HISTORY) + 1]
    onset = event.start - first
    lead = max(onset - _LEAD, min(3, onset))
    usual = norms[:lead][np.isfinite(norms[:lead]) & (norms[:lead] > 0)]
    if not len(usual) or np.isnan(norms[onset:]).all():
        return event
    curve = curve_of(np.log(usual))
    limit = curve.level[-1] + max(math.log(GRADIENT_LEAP), 4 * curve.noise[-1])
    leaps = lead + np.flatnonzero(np.log(norms[lead:]) > limit)
    if len(leaps) and leaps[0] < onset:
        return replace(
            event, gradient="before", first_sign=min(first + int(leaps[0]), event.calm + 1)
        )
    return replace(event, gradient="with" if len(leaps) else "calm")


def _gradient_spike(log: Log, events: list[Event]) -> list[Event]:
    """The largest, in a run whose loss gave no sign."""
    norms = log.signals.get("grad_norm", np.zeros(0))
    places = np.flatnonzero(np.isfinite(norms) & (norms > 0))
    if len(places) < 3 * FEWEST_POINTS or log.restarts or any(e.kind.loud for e in events):
        return []
    curve = curve_of(np.log(norms[places]))
    leaps = [each for each in excursions(curve, GRADIENT_SPIKE) if each.start >= curve.window]
    if not leaps:
        return []
    leap = max(leaps, key=lambda each: curve.heights[each.peak] - curve.level[each.start])
    levels = math.exp(curve.level[leap.start]), float(norms[places[leap.peak]]), math.nan
    return [Event(Kind.GRADIENT_SPIKE, *leap, *levels, "grad_norm").at(places)]


def _recurring(events: list[Event]) -> list[Event]:
    spikes = [event for event in events if event.kind is Kind.SPIKE]
    if len(spikes) < RECURRING:
        return []
    worst = max(spikes, key=lambda spike: spike.worst - spike.before)
    first, levels = spikes[0], (worst.before, worst.worst, spikes[-1].after)
    places = first.start, worst.peak, spikes[-1].peak
    return [Event(Kind.RECURRING, *places, *levels, count=len(spikes), first_sign=first.first_sign)]


def spike_score(values: Floats) -> float | None:
    """OLMo 2's: the percentage of values 7 deviations or more from the mean of the 1,000 before."""
    values = values[np.isfinite(values)]
    if len(values) <= SCORE_WINDOW:
        return None
    with np.errstate(all="ignore"):
        values = values - values[len(values) // 2]
        sums, squares = (np.cumsum(np.append(0, each))[:-1] for each in (values, values**2))
        mean = (sums[SCORE_WINDOW:] - sums[:-SCORE_WINDOW]) / SCORE_WINDOW
        variance = (squares[SCORE_WINDOW:] - squares[:-SCORE_WINDOW]) / SCORE_WINDOW - mean**2
        gaps = (values[SCORE_WINDOW:] - mean) ** 2
        return 100 * float(((gaps >= SCORE_DEVIATIONS**2 * variance) & (gaps > 1e-18)).mean())
