"""The recorded runs of the PyTorch replication."""

from functools import cache

import numpy as np

from stability.errors import InputError
from stability.experiments.statistics.spreads import Spread
from stability.paths import ANIMATIONS
from stability.pytorch import results
from stability.pytorch.results import Result
from stability.pytorch.sizes import ADDRESSES_DIGEST, SIZES


@cache
def recorded(size: str) -> list[Result]:
    """The whole grid at this size, or nothing if it has not been run to its end."""
    folder = results.folder_for(SIZES[size], ADDRESSES_DIGEST, ANIMATIONS / "larger")
    found = results.load(SIZES[size], folder)
    return found if len(found) == len(SIZES[size].jobs()) else []


def runs(size: str, variant: str, rate: float) -> list[Result]:
    """One for each seed."""
    return [r for r in recorded(size) if (r.job.variant, r.job.lr) == (variant, rate)]


def final(size: str, variant: str, rate: float, measure: str = "val_loss") -> Spread:
    """Refused if a seed diverged: its last probe is no ending, and leaving it out would flatter."""
    seeds = runs(size, variant, rate)
    for run in seeds:
        if run.diverged_at is not None:
            raise InputError(f"{run.job.name} diverged at the {size} size, so it has no ending.")
    return Spread(np.array([getattr(run.logs[-1], measure) for run in seeds]))
