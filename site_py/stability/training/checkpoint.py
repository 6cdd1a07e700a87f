"""States and timelines as plain arrays, for `numpy.savez`."""

from collections.abc import Iterable, Mapping

import numpy as np

from stability.model.arrays import Array
from stability.model.probes import Probe
from stability.training.guards import NormTrend
from stability.training.optimizers import Memory
from stability.training.plan import Plan
from stability.training.step import State
from stability.training.timeline import Timeline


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


def timeline_to_arrays(timeline: Timeline, steps: Iterable[int]) -> dict[str, Array]:
    """Its whole history and its last state, with the checkpoints at `steps`."""
    states = {"last": timeline.run.state} | {str(s): timeline.checkpoints[s] for s in steps}
    return {
        "table": np.array(timeline.table),
        "probes": np.array([(step, *probe) for step, probe in timeline.probes.items()]),
        "diverged": np.array(timeline.diverged_at is not None),
        **{
            f"{label}/{name}": values
            for label, state in states.items()
            for name, values in state_to_arrays(state).items()
        },
    }


def timeline_from_arrays(plan: Plan, arrays: Mapping[str, Array]) -> Timeline:
    grouped: dict[str, dict[str, Array]] = {}
    for key in arrays:
        label, _, name = key.rpartition("/")
        grouped.setdefault(label, {})[name] = arrays[key]
    history = grouped.pop("")
    timeline = Timeline(plan)
    timeline.run.state = state_from_arrays(grouped.pop("last"))
    timeline.run.diverged_at = timeline.step if history["diverged"] else None
    timeline.table.frombytes(history["table"].tobytes())
    timeline.probes = {int(step): Probe(*rest) for step, *rest in history["probes"].tolist()}
    timeline.checkpoints |= {int(step): state_from_arrays(each) for step, each in grouped.items()}
    return timeline
