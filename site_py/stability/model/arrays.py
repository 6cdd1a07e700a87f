"""Array types, and the sums that every layer uses.

Row sums are written as products with a vector of ones: on rows as short as ours that is two to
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


def _weighted_row_sum(x: Array, weight: float) -> Array:
    weights = _filled(x.shape[-1], weight)
    # `dot` is the quicker call, but only on matrices.
    sums: Array = x.dot(weights) if x.ndim == 2 else x @ weights
    return sums[..., None]


def row_sum(x: Array) -> Array:
    """(..., n) -> (..., 1)"""
    return _weighted_row_sum(x, 1.0)


def row_mean(x: Array) -> Array:
    """(..., n) -> (..., 1)"""
    return _weighted_row_sum(x, 1 / x.shape[-1])


def row_dot(x: Array, y: Array) -> Array:
    """(..., n) and (..., n) -> (..., 1)"""
    products: Array = np.vecdot(x, y)
    return products[..., None]


def row_max(x: Array) -> Array:
    """(..., n) -> (..., 1). NumPy is quicker down long columns than along short rows."""
    columns = x.reshape(-1, x.shape[-1]).T.copy()
    return np.asarray(columns.max(axis=0)).reshape(*x.shape[:-1], 1)


def sum_of_rows(x: Array) -> Array:
    """(..., n) -> (n,)"""
    rows = x.reshape(-1, x.shape[-1])
    sums: Array = _filled(len(rows), 1.0).dot(rows)
    return sums


def norm(vector: Array) -> float:
    """The Euclidean length of a flat vector."""
    return math.sqrt(vector @ vector)
