"""Gradient descent with momentum."""

from stability.model.arrays import Array
from stability.training.context import Context, Memory

BETA1 = 0.9


def momentum(gradient: Array, memory: Memory, rate: float, beta1: float = BETA1) -> Array:
    """The update is proportional to the gradient, however large that is."""
    total: Array = beta1 * memory.get("total", 0.0) + gradient
    memory.update(total=total)
    return -rate * total


def edge(beta1: float = BETA1) -> float:
    """In a valley, steps grow without end once rate × curvature is over this."""
    return 2 * (1 + beta1)


def update(gradient: Array, context: Context) -> Array:
    return momentum(gradient, context.memory, context.rate, context.settings.beta1)
