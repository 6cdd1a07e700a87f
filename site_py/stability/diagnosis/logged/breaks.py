"""Where something other than the loss's own course intervenes: a NaN, a restart, a new rate."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from stability.diagnosis.logged.events import Event, Kind
from stability.diagnosis.logged.levels import curve_of, heights_of
from stability.diagnosis.logged.log import Floats, median

JUMP = 1.03
RATE_CHANGE = 1.5
AROUND = 10
PERSISTENT = 5
"""Loss scaling makes a norm overflow now and then, and at the start, but not this often in a
row.
"""


def non_finite(loss: Floats, norms: Floats | None) -> Iterator[Event]:
    """One event for all the bad losses; or, if there are none, for all the bad gradient norms."""
    bad = ~np.isfinite(loss)
    if bad.any():
        yield _covering(Kind.NON_FINITE, loss, bad, "loss")
    elif norms is not None and (bad := np.isinf(norms)).any():
        logged = bad[~np.isnan(norms)]
        under_way = logged[int(logged.argmin()) :]
        in_a_row = np.convolve(under_way, np.ones(PERSISTENT)).max() == PERSISTENT
        yield _covering(Kind.NON_FINITE if in_a_row else Kind.OVERFLOW, norms, bad, "grad_norm")


def _covering(kind: Kind, values: Floats, bad: NDArray[np.bool_], measure: str) -> Event:
    places = np.flatnonzero(bad)
    first, end = int(places[0]), int(places[-1]) + 1
    before = float(values[first - 1]) if first else math.nan
    ended = end if np.isfinite(values[end:]).any() else None
    return Event(
        kind, first, first, ended, before, math.nan, float(values[-1]), measure, len(places)
    )


def rate_changes(rates: Floats) -> list[int]:
    """Where the rate leaps. A warm-up from the start leaps too, but has been rising all along."""
    places = np.flatnonzero(np.isfinite(rates))
    known = rates[places]
    steady = known[1:-1] <= known[:-2]
    leaps = places[2:][steady & (known[2:] > RATE_CHANGE * known[1:-1])]
    return [place for place in leaps.tolist() if place >= AROUND]


def jump_at(kind: Kind, loss: Floats, place: int) -> Iterator[Event]:
    """Whether the points from `place` on stand above those before it, by more than their noise."""
    first = max(place - 4 * AROUND, 0)
    heights = heights_of(loss[first : place + AROUND])
    before, after = heights[: place - first], heights[place - first :]
    if min(len(before), len(after)) < 3:
        return
    # The third highest, so that neither one hard batch nor a quick recovery decides.
    rise = float(np.sort(after)[-3]) - median(before[-AROUND:])
    if rise > max(math.log(JUMP), 3 * float(curve_of(before).noise[-1])):
        peak = place + int(after.argmax())
        levels = (
            median(loss[max(place - AROUND, 0) : place]),
            float(loss[peak]),
            float(loss[place + len(after) - 1]),
        )
        yield Event(kind, place, peak, place + len(after) - 1, *levels)
