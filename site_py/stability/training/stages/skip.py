"""Skipping: a step whose gradient is far above the usual is dropped whole."""

import math

import numpy as np

from stability.model.arrays import Array, norm
from stability.training.context import Context
from stability.training.spec import Spec

WINDOW = 50
FACTOR = 4
SETTINGS = {
    "skip": Spec(False, "skipping", f"drops a step with over {FACTOR}× the usual gradient"),
    "adaptive_skip": Spec(False, "adaptive skipping", "skips too, but each skip raises the limit"),
}


def on_gradient(gradient: Array, context: Context) -> Array | None:
    settings, limit = context.settings, math.inf
    size, accepted = norm(gradient), context.memory.get("accepted", np.zeros(0))
    if (settings.skip or settings.adaptive_skip) and len(accepted) == WINDOW:
        limit = FACTOR * sum(accepted.tolist()) / WINDOW
        context.log(limit=limit)
    # The adaptive rule counts an outlier as the limit. Zeros could leave it stuck at 0.
    if size > 0 if settings.adaptive_skip else size <= limit:
        context.memory["accepted"] = np.concatenate((accepted[1 - WINDOW :], [min(size, limit)]))
    return gradient if size <= limit else None
