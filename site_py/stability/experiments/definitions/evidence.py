"""The experiments behind "Which guard, when"."""

from dataclasses import replace

from stability.experiments.definitions.variant import (
    BAD_RUN_STEPS,
    BAD_STEP,
    HIGH_RATE,
    MOMENTUM,
    PLAYER_STEPS,
    SPIKE_RATE,
    Variant,
)
from stability.model.attention import USUAL_SCORE_LIMIT
from stability.training.plan import BadBatch, Plan
from stability.training.settings import SPECS, Settings, settings_from
from stability.training.spec import Value

LIMIT = USUAL_SCORE_LIMIT


def _on(*names: str) -> dict[str, Value]:
    return {name: SPECS[name].usual or True for name in names}


GUARDS = {
    "none": ("No guard", _on()),
    "clip": ("Clipping", _on("clip")),
    "skip": ("Skipping", _on("skip")),
    "zclip": ("ZClip", _on("zclip")),
    "zclip-limited": ("ZClip + limit", _on("zclip", "clip")),
    "qk-norm": ("QK-norm", _on("qk_norm")),
    "soft-cap": ("Soft-cap", _on("soft_cap")),
    "qk-clip": ("QK-Clip", _on("qk_clip")),
    "z-loss": ("z-loss", _on("z_loss")),
}

FAILURES = {
    "collapse": ("Attention collapse", Plan(Settings(lr=HIGH_RATE, clip=0))),
    "bad-batch": (
        "One bad batch",
        Plan(replace(MOMENTUM, steps=BAD_RUN_STEPS), (BadBatch(BAD_STEP),)),
    ),
    "spike": ("Spike, no bad data", Plan(replace(MOMENTUM, lr=SPIKE_RATE))),
    "healthy": ("Healthy run", Plan(Settings(clip=0))),
}

RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
MAPPED = {"none": "Baseline", "qk-norm": "QK-norm", "soft-cap": "Soft-cap", "qk-clip": "QK-Clip"}
BETAS = (0.95, 0.99, 0.999)
BETA_STEPS = range(BAD_STEP - 5, BAD_STEP + 41)
ARRIVALS = (0, 10, 50, 100, 200, 500)
FOLLOWED_FOR = 300
SPIKY_RATES = (0.6, 0.7, 0.8)
SPIKY_STEPS = 3000
LONG_STEPS = 10_000


def guarded(plan: Plan, *guards: str) -> Plan:
    changes = {name: value for guard in guards for name, value in GUARDS[guard][1].items()}
    return replace(plan, settings=settings_from(vars(plan.settings) | changes))


def map_run(guard: str, rate: float) -> str:
    return f"{guard}-at-{rate:g}"


def table_run(guard: str, failure: str) -> str:
    return f"{guard}-against-{failure}"


_MAP = tuple(
    Variant("map", map_run(guard, rate), label, guarded(Plan(Settings(lr=rate)), guard))
    for guard, label in MAPPED.items()
    for rate in RATES
)

_TABLE = tuple(
    Variant("guards", table_run(guard, failure), label, guarded(plan, guard))
    for failure, (_, plan) in FAILURES.items()
    for guard, (label, _) in GUARDS.items()
)

_HIGH = Plan(Settings(lr=HIGH_RATE))
_SOFT_CAP = (
    Variant(
        "soft-cap",
        "capped",
        "Soft-cap",
        guarded(_HIGH, "soft-cap"),
        weight_steps=PLAYER_STEPS,
        study="cap",
    ),
    Variant(
        "soft-cap",
        "capped-and-clipped",
        "Soft-cap + QK-Clip",
        _HIGH.changed(0, "soft_cap", LIMIT).changed(0, "qk_clip", LIMIT / 2),
        study="cap",
    ),
)

_LONG = Plan(Settings(lr=HIGH_RATE, qk_norm=True, weight_decay=0, steps=LONG_STEPS))
_EVERY_200 = tuple(range(0, LONG_STEPS + 1, 200))
_Z_LOSS = (
    Variant("z-loss", "long", "No z-loss", _LONG, _EVERY_200),
    Variant("z-loss", "long-z-loss", "z-loss", guarded(_LONG, "z-loss"), _EVERY_200),
)

_ADAM = Settings(lr=0.03, schedule="constant", clip=0, steps=BETA_STEPS[-1])
_BETA2 = tuple(
    Variant(
        "beta2",
        f"beta2-{beta:g}",
        f"β₂ = {beta:g}",
        Plan(replace(_ADAM, beta2=beta), (BadBatch(BAD_STEP),)),
        tuple(BETA_STEPS),
    )
    for beta in BETAS
)

_ARRIVALS = tuple(
    Variant(
        "palm",
        f"arrives-at-{step}",
        f"Step {step}",
        Plan(replace(MOMENTUM, steps=step + FOLLOWED_FOR), (BadBatch(step),)),
        tuple(step + after for after in (0, 1, 2, 3, 5, 7, *range(10, 101, 5), 150, 200, 250)),
        study="arrival",
    )
    for step in ARRIVALS
)
_SPIKES = tuple(
    Variant(
        "palm",
        f"spiky-at-{rate:g}",
        f"Rate {rate:g}",
        Plan(replace(MOMENTUM, lr=rate, steps=SPIKY_STEPS)),
        study="rescue",
    )
    for rate in SPIKY_RATES
)

GROUPS = {
    "map": _MAP,
    "guards": _TABLE,
    "soft-cap": _SOFT_CAP,
    "z-loss": _Z_LOSS,
    "beta2": _BETA2,
    "palm": _ARRIVALS + _SPIKES,
}
