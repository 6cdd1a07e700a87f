"""What can be found in a log."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray


class Kind(StrEnum):
    """The gravest first."""

    NON_FINITE = "non-finite"
    DIVERGENCE = "divergence"
    RECURRING = "recurring"
    SPIKE = "spike"
    RESTART_JUMP = "restart-jump"
    RATE_JUMP = "rate-jump"
    LOCK_UP = "lock-up"
    SCORE_GROWTH = "score-growth"
    STALL = "stall"
    DIP = "dip"
    GRADIENT_GROWTH = "gradient-growth"
    LOGIT_DRIFT = "logit-drift"
    PLUNGE = "plunge"
    GRADIENT_SPIKE = "gradient-spike"
    OVERFLOW = "overflow"
    CYCLE = "cycle"
    BLIP = "blip"
    RESTART = "restart"

    @property
    def gravity(self) -> int:
        return -list(Kind).index(self)

    @property
    def loud(self) -> bool:
        """A fault, where the rest are things to know."""
        return self.gravity >= Kind.SCORE_GROWTH.gravity


Timing = Literal["before", "with", "calm"]


@dataclass(frozen=True)
class Event:
    """`start`, `peak` and `end` are places in the log. `end` is None if it never ended."""

    kind: Kind
    start: int
    peak: int
    end: int | None
    before: float
    """The usual value, of whichever measure this is about, before it began."""
    worst: float
    after: float
    measure: str = "loss"
    count: int = 1
    gradient: Timing | None = None
    """When the gradient norm leapt, against the loss. None if it was not logged."""
    first_sign: int | None = None
    """Where the gradient leapt or the loss dipped, if that came first."""

    def at(self, places: NDArray[np.intp]) -> "Event":
        """This event, found in a selection of a log's points, as it stands in the whole log."""
        end, sign = (None if p is None else int(places[p]) for p in (self.end, self.first_sign))
        start, peak = int(places[self.start]), int(places[self.peak])
        return replace(self, start=start, peak=peak, end=end, first_sign=sign)

    @property
    def calm(self) -> int:
        """The last place with no sign of it; -1 if there is none."""
        return (self.start if self.first_sign is None else self.first_sign) - 1
