"""What a run measured, as plain arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Signal(NamedTuple):
    """One measure. Both arrays are (points,), and the steps ascend."""

    steps: NDArray[np.float64]
    values: NDArray[np.float64]

    def step(self, place: int | np.integer) -> int:
        return int(self.steps[place])

    def finite_or_huge(self) -> "Signal":
        """NaN fails every comparison, and would pass for calm."""
        return Signal(self.steps, np.where(np.isnan(self.values), np.inf, self.values))


NOT_MEASURED = Signal(np.zeros(0), np.zeros(0))


@dataclass(frozen=True)
class Curves:
    """Only `loss` is needed. Its last point is the present, at which the run is judged."""

    loss: Signal
    """On text that does not vary, so that an odd batch cannot pass for a change in the model."""
    train_loss: Signal = NOT_MEASURED
    grad_norm: Signal = NOT_MEASURED
    max_score: Signal = NOT_MEASURED
    skipped: Sequence[int] = ()
    bad_data: Sequence[int] = ()
    """The steps that are known to have met a bad batch."""
    diverged_at: int | None = None
    trivial_loss: float = math.inf
    """The loss of a model that knows only how common each token is."""
    memorised: bool = False
    """The run repeats a few batches, and `loss` is on those instead of on held-out text."""

    @property
    def step(self) -> int:
        return self.loss.step(-1)
