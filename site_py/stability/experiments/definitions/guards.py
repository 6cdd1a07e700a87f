"""The table of guards against failures: its rows, its columns, and a run for each cell."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from stability.experiments.definitions.variant import (
    BAD_RUN_STEPS,
    BAD_STEP,
    HIGH_RATE,
    MOMENTUM,
    SPIKE_RATE,
    Variant,
)
from stability.training.plan import BadBatch, Plan
from stability.training.settings import SPECS, Settings, acts
from stability.training.spec import Value

SHORT_MEMORY = 0.95
LOWER = 0.3
EMBED_SCALE = 4
"""The square root of the width, as in the first transformer."""
REPEATS = BadBatch(1560, "the ", 50)
STALLING_RATE = 0.001
STALLED_LOSS = 2.75
"""About halfway from the runs with rounded weights to those without."""


class Guard(NamedTuple):
    label: str
    settings: Mapping[str, Value]
    rate_factor: float = 1


def _on(*names: str) -> dict[str, Value]:
    return {name: SPECS[name].usual or True for name in names}


GUARDS = {
    "none": Guard("No guard", {"clip": 0}),
    "clip": Guard("Clipping", _on("clip")),
    "lower-rate": Guard(f"Rate × {LOWER}", {}, LOWER),
    "beta2": Guard(f"β₂ = {SHORT_MEMORY}", {"beta2": SHORT_MEMORY}),
    "update-clip": Guard("Update clipping", _on("update_clip")),
    "skip": Guard("Skipping", _on("skip")),
    "adaptive-skip": Guard("Adaptive skipping", _on("adaptive_skip")),
    "zclip": Guard("ZClip", _on("zclip")),
    "zclip-limited": Guard("ZClip + limit", _on("zclip", "clip")),
    "qk-norm": Guard("QK-norm", _on("qk_norm")),
    "soft-cap": Guard("Soft-cap", _on("soft_cap")),
    "qk-clip": Guard("QK-Clip", _on("qk_clip")),
    "z-loss": Guard("z-loss", _on("z_loss")),
}
GENERAL = tuple(GUARDS)
GUARDS |= {
    "loss-scaling": Guard("Loss scaling", _on("loss_scaling")),
    "bfloat16-products": Guard("Products in bfloat16", {"precision": "bfloat16"}),
}


class Failure(NamedTuple):
    label: str
    plan: Plan
    passes: bool = False
    """A run usually recovers from it, so the table asks whether it spiked on the way."""
    loss_limit: float = math.inf
    """A run that ends above this is harmed, whatever else is true of it."""
    tried: tuple[str, ...] = GENERAL


CLIPPED = {
    "same-batch": Failure(
        "Same batch, still spikes",
        Plan(Settings(cycle=1, schedule="constant", weight_decay=0.1)),
        passes=True,
    ),
    "repetitive": Failure(
        "Repetitive text",
        Plan(Settings(embed_scale=EMBED_SCALE, schedule="constant"), (REPEATS,)),
        passes=True,
    ),
    "muon": Failure("Muon at a high rate", Plan(Settings(optimizer="muon", lr=HIGH_RATE))),
    "bfloat16": Failure(
        "Weights in bfloat16",
        Plan(Settings(embed_scale=EMBED_SCALE, lr=STALLING_RATE, bfloat16_weights=True)),
        loss_limit=STALLED_LOSS,
    ),
}
UNCLIPPED = {
    "collapse": Failure("Attention collapse", Plan(Settings(lr=HIGH_RATE, clip=0))),
    "bad-batch": Failure(
        "One bad batch", Plan(replace(MOMENTUM, steps=BAD_RUN_STEPS), (BadBatch(BAD_STEP),))
    ),
    "spike": Failure("Spike, no bad data", Plan(replace(MOMENTUM, lr=SPIKE_RATE))),
    "healthy": Failure("Healthy run", Plan(Settings(clip=0))),
}
# A 16-bit run takes twice as long, so these meet only the usual remedies.
FLOAT16 = {
    "overflow": Failure(
        "NaN in float16",
        Plan(Settings(precision="float16", lr=HIGH_RATE)),
        tried=("clip", "qk-norm", "bfloat16-products"),
    ),
    "underflow": Failure(
        "float16, no loss scaling",
        Plan(Settings(precision="float16", loss_scaling=False)),
        tried=("clip", "loss-scaling"),
    ),
}
FAILURES = CLIPPED | UNCLIPPED | FLOAT16


def guarded(plan: Plan, *guards: str) -> Plan:
    for guard in guards:
        _, changes, factor = GUARDS[guard]
        rate = round(plan.settings.lr * factor, 9)
        values: dict[str, Any] = {**changes, "lr": rate}
        plan = replace(plan, settings=replace(plan.settings, **values))
    return plan


def guards_for(failure: str) -> list[str]:
    """Those that its optimiser has, less any that would only repeat another's run."""
    plan = FAILURES[failure].plan
    usable = [
        name
        for name in FAILURES[failure].tried
        if all(acts(setting, plan.settings) for setting in GUARDS[name].settings)
    ]
    plans = [guarded(plan, name) for name in usable]
    return [name for place, name in enumerate(usable) if plans.index(plans[place]) == place]


def label(guard: str, failure: str) -> str:
    """Where clipping is on already, the other guards come on top of it."""
    with_clipping = {"none": "Clipping off", "clip": "Clipping alone"}
    return with_clipping.get(guard if is_clipped(failure) else "", GUARDS[guard].label)


def is_clipped(failure: str) -> bool:
    return bool(FAILURES[failure].plan.settings.clip)


def plain_guard(failure: str) -> str:
    """The row of its table that adds nothing to the failure's own settings."""
    return "clip" if is_clipped(failure) else "none"


def table_run(guard: str, failure: str) -> str:
    return f"{guard}-against-{failure}"


_KEPT: dict[str, dict[str, Any]] = {
    table_run("clip", "overflow"): {"anchor_step": 200, "study": "overflow"},
    table_run("clip", "underflow"): {"anchor_step": 200},
    table_run("loss-scaling", "underflow"): {"study": "overflow"},
}
"""What else is kept of the cells that the evidence and the quiz look into."""
TABLE = tuple(
    Variant(
        "guards",
        table_run(guard, name),
        GUARDS[guard].label,
        guarded(failure.plan, guard),
        tuple(range(0, failure.plan.steps, 25)) if failure.passes or name in FLOAT16 else (),
        **_KEPT.get(table_run(guard, name), {}),
    )
    for name, failure in FAILURES.items()
    for guard in guards_for(name)
)
