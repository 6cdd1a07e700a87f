"""Mulberry32, a public-domain counter generator.

Any draw can be computed directly, and none depends on the NumPy version. So a run needs no
random state: its seed and its step decide the next batch.
"""

import numpy as np

from stability.model.arrays import Array


def uniforms(seed: int, start: int, count: int) -> Array:
    """Draws `start` to `start + count - 1` of `seed`, each in [0, 1)."""
    counter = np.arange(start + 1, start + count + 1, dtype=np.uint32)
    t = np.uint32(seed) + counter * np.uint32(0x6D2B79F5)
    t = (t ^ (t >> 15)) * (t | 1)
    t = t ^ (t + (t ^ (t >> 7)) * (t | 61))
    return np.asarray((t ^ (t >> 14)) / 2.0**32)


def normals(seed: int, start: int, count: int) -> Array:
    """Standard normal values, each from two consecutive draws (Box-Muller)."""
    first, second = uniforms(seed, 2 * start, 2 * count).reshape(count, 2).T
    radius: Array = np.sqrt(-2 * np.log(np.maximum(first, 1e-12)))
    return radius * np.cos(2 * np.pi * second, dtype=np.float64)
