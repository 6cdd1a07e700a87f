"""Clip each number in the gradient by itself."""

import numpy as np

LIMIT = 0.05


def on_gradient(gradient, context):
    context.log(share_cut=np.mean(np.abs(gradient) > LIMIT))
    return np.clip(gradient, -LIMIT, LIMIT)
