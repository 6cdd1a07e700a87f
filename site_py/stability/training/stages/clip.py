"""Clipping by global norm (Pascanu et al., arXiv 1211.5063)."""

import math

import numpy as np

from stability.model.arrays import Array, norm
from stability.training.context import Context
from stability.training.spec import Spec

LIMIT = 1.0
SETTINGS = {
    "clip": Spec(
        LIMIT, "clipping", "shortens a gradient longer than this; 0 is off", 0, 1e6, usual=LIMIT
    )
}


def clip(gradient: Array, size: float | Array, limit: float) -> Array:
    """Shorten a gradient whose norm, `size`, is over `limit`, keeping its direction."""
    return gradient * np.minimum(1.0, limit / (size + 1e-6))


def on_gradient(gradient: Array, context: Context) -> Array:
    limit = min(context.settings.clip or math.inf, context.norm_limit)
    if limit == math.inf:
        return gradient
    size = norm(gradient)
    context.log(limit=limit)
    context.record["clipped"] = size > limit
    return clip(gradient, size, limit)
