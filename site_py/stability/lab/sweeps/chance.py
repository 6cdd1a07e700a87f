"""Which of several gaps are more than chance, allowing for how many there are."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from stability.model.arrays import Array
from stability.model.random import uniforms

CHANCE = 0.05
FEWEST_SEEDS = 6
"""With fewer, even a gap that every seed shows could be chance."""
_EXACT_UP_TO = 12


def rank_gaps(first: Sequence[float], second: Sequence[float]) -> Array:
    """(seeds,): how far each seed's run in `second` ranks above its run in `first`."""
    pooled = np.array([*first, *second], dtype=np.float64)
    ranks = ((pooled[:, None] > pooled).sum(1) + (pooled[:, None] >= pooled).sum(1)) / 2
    return np.asarray(ranks[len(first) :] - ranks[: len(first)])


def chances(gaps: Array) -> Array:
    """`gaps` is (comparisons, seeds). How often luck alone gives a total as large as each row's.

    Luck swaps a seed's two runs, or not. The widest gap is held against the widest that luck gives
    in any row, the next against the widest in the rest, and so on (Westfall and Young's step-down).
    """
    totals = np.abs(gaps.sum(1))
    rising = np.argsort(totals)
    lucky = np.maximum.accumulate(np.abs(_swaps(gaps.shape[1]) @ gaps[rising].T), axis=1)
    shares = (lucky >= totals[rising]).mean(0)
    found = np.empty(len(gaps))
    found[rising] = np.maximum.accumulate(shares[::-1])[::-1]
    return found


@lru_cache(maxsize=1)
def _swaps(seeds: int) -> Array:
    """(ways, seeds), of 1 and -1: every way, or as many fixed random ones as twelve seeds have."""
    if seeds <= _EXACT_UP_TO:
        return 1.0 - 2 * (np.arange(2**seeds)[:, None] >> np.arange(seeds) & 1)
    return np.where(uniforms(0, 0, 2**_EXACT_UP_TO * seeds).reshape(-1, seeds) < 0.5, 1.0, -1.0)
