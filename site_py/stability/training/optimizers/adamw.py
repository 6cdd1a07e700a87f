"""Adam, with weight decay kept apart from it."""

import numpy as np

from stability.model.arrays import Array
from stability.model.parameters import IN_MATRIX
from stability.training.context import Context, Memory
from stability.training.optimizers.momentum import BETA1

EPSILON = 1e-8


def adam(gradient: Array, memory: Memory, rate: float, beta2: float) -> Array:
    """The update is the gradient's recent mean, divided by its recent size."""
    count: int = memory.get("count", 0) + 1
    mean: Array = BETA1 * memory.get("mean", 0.0) + (1 - BETA1) * gradient
    square = beta2 * memory.get("square", 0.0) + (1 - beta2) * gradient * gradient
    memory.update(count=count, mean=mean, square=square)
    # Both averages start at zero; dividing by 1 - beta**count undoes that bias.
    size: Array = np.sqrt(square / (1 - beta2**count)) + EPSILON
    return -rate / (1 - BETA1**count) * mean / size


def update(gradient: Array, context: Context) -> Array:
    settings, rate = context.settings, context.rate
    decay: Array = rate * settings.weight_decay * IN_MATRIX * context.weights
    return adam(gradient, context.memory, rate, settings.beta2) - decay
