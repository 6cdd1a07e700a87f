"""Gradient descent with momentum."""

from stability.model.arrays import Array
from stability.training.context import Context, Memory

BETA1 = 0.9


def momentum(gradient: Array, memory: Memory, rate: float) -> Array:
    """The update is proportional to the gradient, however large that is."""
    total: Array = BETA1 * memory.get("total", 0.0) + gradient
    memory.update(total=total)
    return -rate * total


def update(gradient: Array, context: Context) -> Array:
    return momentum(gradient, context.memory, context.rate)
