"""Array types, and the sums that every layer uses.

The sums are written as products with a vector of ones: on rows as short as ours that is two to
three times as fast as `ndarray.sum`, natively and in WebAssembly.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Ids = NDArray[np.intp]


@cache
def _filled(n: int, value: float) -> Array:
    return np.full(n, value)


def row_sum(x: Array) -> Array:
    """(..., n) -> (..., 1)"""
    return (x @ _filled(x.shape[-1], 1.0))[..., None]


def row_mean(x: Array) -> Array:
    """(..., n) -> (..., 1)"""
    return (x @ _filled(x.shape[-1], 1 / x.shape[-1]))[..., None]


def sum_of_rows(x: Array) -> Array:
    """(..., n) -> (n,)"""
    rows = x.reshape(-1, x.shape[-1])
    return _filled(len(rows), 1.0) @ rows


def norm(vector: Array) -> float:
    """The Euclidean length of a flat vector."""
    return math.sqrt(vector @ vector)
