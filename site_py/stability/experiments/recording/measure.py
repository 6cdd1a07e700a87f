"""One seed of a variant, run and turned into arrays."""

import platform
import sys
from typing import Any

import numpy as np

from stability.experiments.definitions.variant import PLAYER_STEPS, SHOWN_SEED, Variant
from stability.experiments.recording.studies import STUDIES
from stability.training.checkpoint import state_to_arrays
from stability.training.timeline import Timeline

Arrays = dict[str, Any]

OPENING_STEPS = 20


def measure(variant: Variant, seed: int) -> tuple[Arrays, Arrays]:
    """The run's curves and, for the shown seed, its checkpoints."""
    timeline = Timeline(variant.plan_for(seed), probe_steps=set(variant.probe_steps))
    wanted = sorted({*PLAYER_STEPS, *variant.weight_steps, variant.anchor_step or 0})
    states = {step: timeline.train(step).run.state for step in wanted}
    run = timeline.train().run

    logs = timeline.history
    whole = variant.anchor_step is not None or variant.plan.settings.memorises
    kept = slice(None if whole else OPENING_STEPS)
    studied = STUDIES[variant.study](timeline, states) if variant.study else {}
    curves = {
        "train_loss": _compact(logs["train_loss"][kept]),
        "grad_norm": _compact(logs["grad_norm"][kept]),
        "skipped": np.array(timeline.skipped(), dtype=np.int32),
        "probe_steps": np.array(list(timeline.probes), dtype=np.int32),
        "probes": _compact(list(timeline.probes.values())),
        "whole": np.array(run.validate()),
        "diverged_at": np.array([] if run.diverged_at is None else [run.diverged_at], np.int32),
        **{f"study/{name}": values for name, values in studied.items()},
    }
    checkpoints: Arrays = {}
    if seed == SHOWN_SEED and variant.weight_steps:
        checkpoints["player"] = _compact([states[step].weights for step in variant.weight_steps])
    if seed == SHOWN_SEED and variant.anchor_step is not None:
        checkpoints |= state_to_arrays(states[variant.anchor_step])
    return curves, checkpoints


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), "numpy": np.__version__, "machine": sys.platform}


def _compact(values: Any) -> Any:
    """float32 is plenty for anything that is only looked at."""
    limit = np.finfo(np.float32).max
    return np.clip(values, -limit, limit).astype(np.float32)
