"""OLMo's rule: skip a step whose loss or norm is six deviations high."""

import numpy as np

WINDOW = 128


def on_gradient(gradient, context):
    now = np.array([context.loss, np.linalg.norm(gradient)])
    past = context.memory.get("past", np.empty((0, 2)))
    context.memory["past"] = np.vstack([past, now])[-WINDOW:]
    if len(past) < 8:
        return gradient
    limits = past.mean(axis=0) + 6 * past.std(axis=0)
    context.log(norm_limit=limits[1])
    return None if (now > limits).any() else gradient
