"""bfloat16, the format that large runs keep their logits in. NumPy has no such type."""

import numpy as np

from stability.model.arrays import Array


def to_bfloat16(x: Array) -> Array:
    """Round to the top 16 bits of a float32, ties to even: about three significant figures."""
    bits = x.astype(np.float32).view(np.uint32)
    rounded = (bits + np.uint32(0x7FFF) + ((bits >> 16) & 1)) & np.uint32(0xFFFF0000)
    return np.asarray(rounded).view(np.float32).astype(np.float64)
