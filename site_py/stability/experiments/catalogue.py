"""The named experiments: the chapter's two, and those of `evidence.py`."""

from dataclasses import replace

from stability.experiments import evidence
from stability.experiments.variant import BAD_STEP, PLAYER_STEPS, Variant
from stability.training.plan import BadBatch, Plan
from stability.training.settings import Settings

LOW_RATE = Settings().lr
HIGH_RATE = 0.1
Z_LOSS = 1e-3
EVERY_STEP = range(BAD_STEP - 20, BAD_STEP + 101)


def _attention(name: str, label: str, settings: Settings, played: bool = False) -> Variant:
    probe_steps = tuple(sorted({*PLAYER_STEPS, *range(0, settings.steps + 1, 20)}))
    weight_steps = PLAYER_STEPS if played else ()
    return Variant("attention", name, label, Plan(settings), probe_steps, 1500, weight_steps)


def _bad_batch(name: str, label: str, settings: Settings) -> Variant:
    settings = replace(settings, schedule="constant", steps=1400)
    probe_steps = tuple(sorted({*EVERY_STEP, *range(0, settings.steps + 1, 10)}))
    plan = Plan(settings, (BadBatch(BAD_STEP),))
    return Variant("bad-batch", name, label, plan, probe_steps, BAD_STEP - 4)


_MOMENTUM = Settings(optimizer="momentum", lr=0.5, clip=0)

ATTENTION = (
    _attention("baseline-low", "Baseline", Settings(), played=True),
    _attention("qk-norm-low", "QK-norm", Settings(qk_norm=True)),
    _attention("z-loss-low", "z-loss", Settings(z_loss=Z_LOSS)),
    _attention("baseline-high", "Baseline", Settings(lr=HIGH_RATE), played=True),
    _attention("qk-norm-high", "QK-norm", Settings(lr=HIGH_RATE, qk_norm=True), played=True),
    _attention("z-loss-high", "z-loss", Settings(lr=HIGH_RATE, z_loss=Z_LOSS), played=True),
)
BAD_BATCH = (
    _bad_batch("unguarded", "Momentum, no guard", _MOMENTUM),
    _bad_batch("clip", "Momentum + clipping", replace(_MOMENTUM, clip=1.0)),
    _bad_batch("skip", "Momentum + skipping", replace(_MOMENTUM, skip=True)),
    _bad_batch("adamw", "AdamW, no guard", Settings(clip=0)),
)

EXPERIMENTS = {"attention": ATTENTION, "bad-batch": BAD_BATCH, **evidence.EXPERIMENTS}
VARIANTS = {variant.name: variant for variants in EXPERIMENTS.values() for variant in variants}
