"""The experiments behind "Which guard, when"."""

from dataclasses import replace

from stability.experiments.definitions.guards import guarded
from stability.experiments.definitions.variant import (
    BAD_STEP,
    HIGH_RATE,
    MOMENTUM,
    PLAYER_STEPS,
    Variant,
)
from stability.model.attention import USUAL_SCORE_LIMIT
from stability.training.plan import BadBatch, Plan
from stability.training.settings import Settings

LIMIT = USUAL_SCORE_LIMIT

RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0)
MAPPED = {"none": "Baseline", "qk-norm": "QK-norm", "soft-cap": "Soft-cap", "qk-clip": "QK-Clip"}
BETAS = (0.95, 0.99, 0.999)
BETA_STEPS = range(BAD_STEP - 5, BAD_STEP + 41)
ARRIVALS = (0, 10, 50, 100, 200, 500)
FOLLOWED_FOR = 300
SPIKY_RATES = (0.6, 0.7, 0.8)
SPIKY_STEPS = 3000
LONG_STEPS = 10_000


def map_run(guard: str, rate: float) -> str:
    return f"{guard}-at-{rate:g}"


_MAP = tuple(
    Variant("map", map_run(guard, rate), label, guarded(Plan(Settings(lr=rate)), guard, "clip"))
    for guard, label in MAPPED.items()
    for rate in RATES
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
    "soft-cap": _SOFT_CAP,
    "z-loss": _Z_LOSS,
    "beta2": _BETA2,
    "palm": _ARRIVALS + _SPIKES,
}
