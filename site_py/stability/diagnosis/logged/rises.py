"""Where a loss leaves its level: spikes, divergence, and the dips that can come first."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stability.diagnosis.logged.cycles import Cycle, cycle_in
from stability.diagnosis.logged.events import Event, Kind
from stability.diagnosis.logged.levels import (
    SHORTEST_WINDOW,
    Curve,
    ahead,
    curve_of,
    heights_of,
    keeping_up,
    trailing_median,
)
from stability.diagnosis.logged.log import Floats, median

SPIKE = 1.15
DEVIATIONS = 7
"""A rise must be this many times the noise, as well as `SPIKE` times the level."""
HELD_DEVIATIONS = 4.5
"""Or this many, if it holds for three points."""
LASTING = 1.2
LONE_POINT, LONE_DEVIATIONS = 1.5, 15
"""One high point, if it is under both of these, may be only a hard batch."""
DIP = 1.5
OPENING_POINTS, OPENING_SHARE = 10, 0.01
COMMONPLACE = 30
_SETTLING = 3


class Excursion(NamedTuple):
    start: int
    peak: int
    end: int | None


def excursions(curve: Curve, ratio: float) -> Iterator[Excursion]:
    """Each time that the curve leapt above its level, until it was nearly back."""
    heights, level, noise, window = curve
    needed = np.maximum(math.log(ratio), DEVIATIONS * noise)
    done = _SETTLING - 1
    lowest_of_three = sliding_window_view(np.pad(heights, (0, 2), constant_values=-np.inf), 3).min(
        1
    )
    held = lowest_of_three - level > np.maximum(1.5 * math.log(ratio), HELD_DEVIATIONS * noise)
    for leap in np.flatnonzero((heights - level > needed) | held).tolist():
        # The tail of one spike is not another.
        if leap <= done or (
            leap - done < window and heights[leap] - heights[done:leap].min() < math.log(ratio)
        ):
            continue
        base, margin = level[leap], max(2 * noise[leap], needed[leap] / 3)
        start = leap
        while start > max(done + 1, leap - window) and heights[start - 1] > base + margin:
            start -= 1
        end = _return(heights, leap, base, margin, math.log(LASTING))
        yield Excursion(start, start + int(heights[start:end].argmax()), end)
        # What comes after a lasting jump is measured from the new level.
        done = leap + 2 * window if end is None else end


def _return(heights: Floats, leap: int, base: float, margin: float, most: float) -> int | None:
    """The first place from which the curve stays within `margin`, or has undone most of its
    rise.
    """
    reach = 64
    while True:
        stretch = heights[leap : leap + reach] - base
        low = stretch <= np.maximum(margin, np.minimum(np.maximum.accumulate(stretch) / 5, most))
        following = np.append(low, [low[-1]] * 2)
        stays = low & (following[1:-1] | following[2:])
        if stays[:-2].any() or (leap + reach >= len(heights) and stays.any()):
            return leap + int(stays.argmax())
        if leap + reach >= len(heights):
            return None
        reach *= 8


def rises(loss: Floats) -> list[Event]:
    """`loss` is finite, and of one attempt."""
    curve = curve_of(heights_of(loss))
    cycle = cycle_in(curve.heights)
    if cycle is None:
        return _rises(loss, curve, SHORTEST_WINDOW)
    last = loss[-cycle.period :]
    levels = float(last.min()), float(last.max()), float(last[-1])
    saw = Event(Kind.CYCLE, 0, cycle.period, None, *levels, count=cycle.period)
    return [saw, *_rises(loss, _allowing(curve, cycle), SHORTEST_WINDOW + cycle.period)]


def _allowing(curve: Curve, cycle: Cycle) -> Curve:
    """The level is that of whole turns, and a rise must clear their swing as well as the noise."""
    window = cycle.period * math.ceil(curve.window / cycle.period)
    noise = np.full_like(curve.noise, cycle.noise + cycle.swing / DEVIATIONS)
    return Curve(curve.heights, trailing_median(curve.heights, window), noise, window)


def _rises(loss: Floats, curve: Curve, few: int) -> list[Event]:
    curve, dips = _without_dips(curve)
    found: list[Event] = []
    for excursion in excursions(keeping_up(curve, SPIKE, few), SPIKE):
        event = _judged(loss, curve, excursion, dips)
        if event:
            found.append(event)
        if event and event.kind is Kind.DIVERGENCE:
            break
    else:
        slow = _slow_rise(loss, curve)
        if slow:
            found = [*(e for e in found if e.end is not None), slow]
    found = _without_the_commonplace(found, float(loss[:_SETTLING].max()))
    harmful = {event.first_sign for event in found}
    return found + [_dip(loss, curve, dip) for dip in dips if dip.start in harmful]


def _without_the_commonplace(found: list[Event], untrained: float) -> list[Event]:
    """When brief spikes are this many, they are the loss's noise, unless they undo all training."""
    brief = [e for e in found if e.end and e.end - e.start <= 2 and e.worst < untrained]
    noise = set(brief) if len(brief) > COMMONPLACE else set()
    return [event for event in found if event not in noise]


def _without_dips(curve: Curve) -> tuple[Curve, list[Excursion]]:
    """A dip would drag the level down. A drop that lasts, as at an epoch's end, is no dip."""
    heights, dips = curve.heights.copy(), []
    for dip in excursions(curve.upside_down(), DIP):
        base = curve.level[dip.start]
        if dip.end and dip.start >= curve.window and dip.end - dip.start <= 4 * curve.window:
            afterwards = median(curve.heights[dip.end : dip.end + 4 * curve.window])
            if afterwards > base - math.log(LASTING):
                heights[dip.start : dip.end] = base
                dips.append(dip)
    level = trailing_median(heights, curve.window) if dips else curve.level
    return curve._replace(heights=heights, level=level), dips


def _dip(loss: Floats, curve: Curve, dip: Excursion) -> Event:
    before = _usual(loss, dip.start, curve.window)
    return Event(Kind.DIP, *dip, before, float(loss[dip.peak]), float(loss[dip.end]))


def _usual(values: Floats, place: int, window: int) -> float:
    return median(values[max(place - window, 0) : max(place, 1)])


def _judged(loss: Floats, curve: Curve, rise: Excursion, dips: list[Excursion]) -> Event | None:
    start, peak, end = rise
    heights, base = curve.heights, curve.level[start]
    dip = next((d.start for d in dips if d.end and 0 <= start - d.end <= _SETTLING), None)
    last = median(loss[max(start, len(loss) - curve.window) :])
    stays = median(heights[max(start, len(loss) - curve.window) :]) - base
    if end is None and stays > math.log(LASTING) and len(loss) - start >= _SETTLING:
        kind = Kind.DIVERGENCE
    elif start < max(OPENING_POINTS, OPENING_SHARE * len(loss)) and (
        heights[peak] < heights[:_SETTLING].max() + math.log(LONE_POINT)
    ):
        return None
    else:
        high = heights[start:end] - base > math.log(SPIKE) / 2
        modest = min(math.log(LONE_POINT), LONE_DEVIATIONS * curve.noise[start])
        lone = high.sum() == 1 and heights[peak] - base < modest
        kind = Kind.BLIP if lone and dip is None else Kind.SPIKE
    before = _usual(loss, start if dip is None else dip, curve.window)
    after = last if end is None else float(loss[end])
    return Event(kind, start, peak, end, before, float(loss[peak]), after, first_sign=dip)


def _slow_rise(loss: Floats, curve: Curve) -> Event | None:
    """A climb too gradual, or in too noisy a loss, for any one point to stand out."""
    heights, level, noise, window = curve
    if len(loss) < 2 * window:
        return None
    best = window + int(level[window:].argmin())
    # The lowest of many medians is lower than the truth, so the level there is measured again.
    base = median(heights[max(best - 2 * window, window // 2) : best + window])
    now, error = median(heights[-window:]), median(noise) / math.sqrt(window)
    if now - base < max(math.log(LASTING), DEVIATIONS * 1.5 * error) or _after_drop(
        curve, best, now
    ):
        return None
    # A curve that has been this high before, and come down again, goes in waves.
    was_as_high = np.flatnonzero(level[best:] >= now)
    if len(was_as_high) and level[best + was_as_high[0] :].min() < base + (now - base) / 3:
        return None
    calm = np.flatnonzero(ahead(heights, _SETTLING)[:-_SETTLING] <= base + max(0.03, 2 * error))
    start = max(int(calm.max(initial=0)) + 1, best - window)
    peak = start + int(heights[start:].argmax())
    before = median(loss[max(best - 2 * window, window // 2) : best + window])
    return Event(
        Kind.DIVERGENCE, start, peak, None, before, float(loss[peak]), median(loss[-window:])
    )


def _after_drop(curve: Curve, best: int, now: float) -> bool:
    """At each epoch the loss drops, and may creep up through the next without undoing the drop."""
    level, window = curve.level, curve.window
    early = max(best - 3 * window, 0)
    return bool(
        early > 2 * window and level[early] > now and level[early - window] - level[early] < 0.1
    )
