"""A state as plain arrays, for `numpy.savez`."""

from collections.abc import Mapping

import numpy as np

from stability.model.arrays import Array
from stability.training.guards import NormTrend
from stability.training.optimizers import Memory
from stability.training.step import State


def state_to_arrays(state: State) -> dict[str, Array]:
    memory = state.memory
    return {
        "vectors": np.array([state.weights, memory.mean, memory.square]),
        "scalars": np.array([state.step, memory.updates, *state.trend], dtype=np.float64),
        "accepted_norms": np.array(state.accepted_norms),
    }


def state_from_arrays(arrays: Mapping[str, Array]) -> State:
    weights, mean, square = arrays["vectors"]
    step, updates, trend_mean, variance, seen = arrays["scalars"].tolist()
    return State(
        int(step),
        weights,
        Memory(mean, square, int(updates)),
        tuple(arrays["accepted_norms"].tolist()),
        NormTrend(trend_mean, variance, int(seen)),
    )
