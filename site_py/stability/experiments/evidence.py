"""The experiments behind "Which guard, when"."""

from dataclasses import replace

from stability.experiments.variant import BAD_STEP, PLAYER_STEPS, Variant
from stability.training.plan import BadBatch, Plan
from stability.training.settings import Settings, Value, settings_from

LIMIT = 30.0
GUARDS: dict[str, tuple[str, dict[str, Value]]] = {
    "none": ("No guard", {}),
    "clip": ("Clipping", {"clip": 1.0}),
    "skip": ("Skipping", {"skip": True}),
    "zclip": ("ZClip", {"zclip": True}),
    "zclip-limited": ("ZClip + limit", {"zclip": True, "clip": 1.0}),
    "qk-norm": ("QK-norm", {"qk_norm": True}),
    "soft-cap": ("Soft-cap", {"soft_cap": LIMIT}),
    "qk-clip": ("QK-Clip", {"qk_clip": LIMIT}),
    "z-loss": ("z-loss", {"z_loss": 1e-3}),
}

MOMENTUM = Settings(optimizer="momentum", lr=0.5, schedule="constant", clip=0)
FAILURES = {
    "collapse": ("Attention collapse", Plan(Settings(lr=0.1, clip=0))),
    "bad-batch": ("One bad batch", Plan(replace(MOMENTUM, steps=1400), (BadBatch(BAD_STEP),))),
    "spike": ("Spike, no bad data", Plan(replace(MOMENTUM, lr=0.8))),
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

_HIGH = Plan(Settings(lr=0.1))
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

_LONG = Plan(Settings(lr=0.1, qk_norm=True, weight_decay=0, steps=LONG_STEPS))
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

EXPERIMENTS = {
    "map": _MAP,
    "guards": _TABLE,
    "soft-cap": _SOFT_CAP,
    "z-loss": _Z_LOSS,
    "beta2": _BETA2,
    "palm": _ARRIVALS + _SPIKES,
}
