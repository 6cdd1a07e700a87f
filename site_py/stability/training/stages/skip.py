"""Skipping: a step whose gradient is far above the usual is dropped whole."""

import numpy as np

from stability.model.arrays import Array, norm
from stability.training.context import Context
from stability.training.spec import Spec

WINDOW = 50
FACTOR = 4
SETTINGS = {"skip": Spec(False, "skipping", f"drops a step with over {FACTOR}× the usual gradient")}


def on_gradient(gradient: Array, context: Context) -> Array | None:
    size, accepted = norm(gradient), context.memory.get("accepted", np.zeros(0))
    if context.settings.skip and len(accepted) == WINDOW:
        limit = FACTOR * sum(accepted.tolist()) / WINDOW
        context.log(limit=limit)
        if size > limit:
            return None
    context.memory["accepted"] = np.concatenate((accepted[1 - WINDOW :], [size]))
    return gradient
