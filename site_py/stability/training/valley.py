"""The real optimisers, on one weight in a valley: the loss is curvature × x² / 2."""

from typing import NamedTuple

import numpy as np

from stability.model.arrays import Array
from stability.training.context import Memory
from stability.training.optimizers import adamw, momentum
from stability.training.settings import Settings
from stability.training.stages.clip import LIMIT, clip

START = 1.0
BETA2 = Settings().beta2
EDGES = {"descent": momentum.edge(0), "momentum": momentum.edge(), "adam": adamw.edge()}


class Descent(NamedTuple):
    """Each is (steps, ...), with the shape of the rates and curvatures."""

    places: Array
    sharpness: Array
    """Rate × curvature, over what the optimiser divides the gradient by."""


@np.errstate(over="ignore", invalid="ignore")
def descend(optimizer: str, rate: Array, curvature: Array, clipped: bool, steps: int) -> Descent:
    """The optimisers treat every weight apart, so one call runs a whole grid of valleys."""
    x = np.full(np.broadcast(rate, curvature).shape, START)
    memory: Memory = {}
    places, divisors = [], []
    for _ in range(steps):
        places.append(x)
        gradient = clip(curvature * x, np.abs(curvature * x), LIMIT) if clipped else curvature * x
        if optimizer == "adam":
            x = x + rate * adamw.adam(gradient, memory, 1, BETA2)
            divisors.append(adamw.recent_size(memory, BETA2) + adamw.EPSILON)
        else:
            beta1 = momentum.BETA1 if optimizer == "momentum" else 0
            x = x + rate * momentum.momentum(gradient, memory, 1, beta1)
            divisors.append(np.ones_like(x))
    return Descent(np.array(places), rate * curvature / np.array(divisors))
