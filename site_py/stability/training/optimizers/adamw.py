"""Adam, with weight decay kept apart from it."""

import math

import numpy as np

from stability.model.arrays import Array
from stability.model.parameters import IN_MATRIX, named
from stability.training.context import Context, Memory
from stability.training.optimizers.momentum import BETA1

EPSILON = 1e-8


def adam(
    gradient: Array,
    memory: Memory,
    rate: float,
    beta2: float,
    beta1: float = BETA1,
    epsilon: float = EPSILON,
) -> Array:
    """The update is the gradient's recent mean, divided by its recent size."""
    count: int = memory.get("count", 0) + 1
    mean: Array = beta1 * memory.get("mean", 0.0) + (1 - beta1) * gradient
    square = beta2 * memory.get("square", 0.0) + (1 - beta2) * gradient * gradient
    memory.update(count=count, mean=mean, square=square)
    # Both averages start at zero; dividing by 1 - beta**count undoes that bias.
    size: Array = np.sqrt(square / (1 - beta2**count)) + epsilon
    return -rate / (1 - beta1**count) * mean / size


def recent_size(memory: Memory, beta2: float) -> Array:
    """√v̂: how large Adam remembers each weight's gradient to be."""
    size: Array = np.sqrt(memory["square"] / (1 - beta2 ** memory["count"]))
    return size


def edge(beta1: float = BETA1) -> float:
    """Like momentum's, with the curvature divided by √v̂ + ε (Cohen et al., arXiv 2207.14484)."""
    return 2 * (1 + beta1) / (1 - beta1)


def clip_update(update: Array, surprise: Array) -> float:
    """StableAdamW (arXiv 2304.13013): in place, slow each parameter that Adam underestimates.

    `surprise` is each gradient over its remembered size. Returns the largest divisor.
    """
    squares = named(surprise * surprise)
    divisors = {name: max(1.0, math.sqrt(each.sum() / each.size)) for name, each in squares.items()}
    for name, part in named(update).items():
        part /= divisors[name]
    return max(divisors.values())


def decay(context: Context) -> Array:
    shrinkage: Array = context.rate * context.settings.weight_decay * IN_MATRIX * context.weights
    return shrinkage


def update(gradient: Array, context: Context) -> Array:
    settings, memory = context.settings, context.memory
    step = adam(gradient, memory, context.rate, settings.beta2, settings.beta1, settings.epsilon)
    step -= decay(context)
    if settings.update_clip:
        expected = np.maximum(recent_size(memory, settings.beta2), settings.epsilon)
        context.log(update_divisor=clip_update(step, gradient / expected))
    return step
