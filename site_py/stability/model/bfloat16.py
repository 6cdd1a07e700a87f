"""bfloat16, the format that large runs keep their logits in. NumPy has no such type."""

import numpy as np

from stability.model.arrays import Array

SIGNIFICANT_BITS = 8


def to_bfloat16(x: Array) -> Array:
    """Round to about three significant figures, ties to even. Its range, 10^±38, is ignored."""
    fraction, exponent = np.frexp(x)
    rounded: Array = np.ldexp(np.rint(fraction * 2**SIGNIFICANT_BITS), exponent - SIGNIFICANT_BITS)
    return rounded
