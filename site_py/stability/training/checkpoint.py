"""States and timelines as plain arrays, for `numpy.savez`. A name's parts are joined by "/"."""

from collections.abc import Iterable, Mapping

import numpy as np

from stability.model.arrays import Array
from stability.model.probes import Probe
from stability.training.corpus import Corpus
from stability.training.history import History
from stability.training.plan import Plan
from stability.training.step import State
from stability.training.timeline import Timeline

Arrays = Mapping[str, Array]


def state_to_arrays(state: State) -> dict[str, Array]:
    memories = {
        f"memory/{stage}/{name}": np.asarray(value)
        for stage, memory in state.memories.items()
        for name, value in memory.items()
    }
    return {"step": np.array(state.step), "weights": state.weights, **memories}


def state_from_arrays(arrays: Arrays) -> State:
    memories = {
        stage: {name: value if value.ndim else value.item() for name, value in memory.items()}
        for stage, memory in _groups(arrays, "memory").items()
    }
    return State(int(arrays["step"]), arrays["weights"], memories)


def timeline_to_arrays(timeline: Timeline, steps: Iterable[int]) -> dict[str, Array]:
    """Its whole history and its last state, with the checkpoints at `steps`."""
    states = [*(timeline.checkpoints[step] for step in steps), timeline.run.state]
    return {
        "probes": np.array([(step, *probe) for step, probe in timeline.probes.items()]),
        "diverged": np.array(timeline.diverged_at is not None),
        **{f"cycle/{step}": np.array(loss) for step, loss in timeline.cycle_losses.items()},
        **{f"history/{name}": timeline.history[name] for name in timeline.history.names},
        **{
            f"state/{state.step}/{name}": values
            for state in states
            for name, values in state_to_arrays(state).items()
        },
    }


def timeline_from_arrays(plan: Plan, arrays: Arrays, corpus: Corpus | None = None) -> Timeline:
    states = {int(step): state_from_arrays(each) for step, each in _groups(arrays, "state").items()}
    timeline = Timeline(plan, corpus)
    timeline.run.state = states.pop(max(states))
    timeline.run.diverged_at = timeline.step if arrays["diverged"] else None
    timeline.history = History(_under(arrays, "history"))
    timeline.probes = {int(step): Probe(*rest) for step, *rest in arrays["probes"].tolist()}
    timeline.cycle_losses |= {int(s): float(v) for s, v in _under(arrays, "cycle").items()}
    timeline.checkpoints |= states
    return timeline


def _under(arrays: Arrays, folder: str) -> dict[str, Array]:
    prefix = f"{folder}/"
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def _groups(arrays: Arrays, folder: str) -> dict[str, dict[str, Array]]:
    inside = _under(arrays, folder)
    return {group: _under(inside, group) for group in (name.partition("/")[0] for name in inside)}
