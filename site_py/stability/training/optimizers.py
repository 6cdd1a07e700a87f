"""The optimisers. Each turns a gradient and its memory into an update and a new memory."""

from typing import NamedTuple

import numpy as np

from stability.model.arrays import Array

BETA1 = 0.9
ADAM_EPSILON = 1e-8


class Memory(NamedTuple):
    """What an optimiser keeps between steps. Momentum uses only `mean`."""

    mean: Array
    square: Array
    updates: int


def empty_memory(size: int) -> Memory:
    return Memory(np.zeros(size), np.zeros(size), 0)


def momentum(gradient: Array, memory: Memory, rate: float) -> tuple[Array, Memory]:
    """The update is proportional to the gradient, however large that is."""
    mean = BETA1 * memory.mean + gradient
    return -rate * mean, Memory(mean, memory.square, memory.updates + 1)


def adam(gradient: Array, memory: Memory, rate: float, beta2: float) -> tuple[Array, Memory]:
    """The update is the gradient's recent mean, divided by its recent size."""
    updates = memory.updates + 1
    mean = BETA1 * memory.mean + (1 - BETA1) * gradient
    square = beta2 * memory.square + (1 - beta2) * gradient * gradient
    # Both averages start at zero; dividing by 1 - beta**updates undoes that bias.
    size: Array = np.sqrt(square / (1 - beta2**updates)) + ADAM_EPSILON
    return -rate / (1 - BETA1**updates) * mean / size, Memory(mean, square, updates)
