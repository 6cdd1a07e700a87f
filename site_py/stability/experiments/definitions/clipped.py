"""A closer look at each failure that comes with clipping on."""

from dataclasses import replace

from stability.experiments.definitions.guards import CLIPPED, EMBED_SCALE, GUARDS, REPEATS, guarded
from stability.experiments.definitions.variant import HIGH_RATE, Variant
from stability.training.plan import Plan
from stability.training.settings import Settings

STRETCHES = (1, 10, REPEATS.count)
AROUND_THE_STRETCH = range(REPEATS.batch - 40, REPEATS.batch + 241, 2)
EVERY_40 = tuple(range(0, Settings().steps, 40))

_SAME = CLIPPED["same-batch"].plan
EDGE = (
    Variant("edge", "edge-same-batch", "One batch, rate 0.01", _SAME, study="edge"),
    Variant(
        "edge", "edge-lower", "One batch, rate 0.003", guarded(_SAME, "lower-rate"), study="edge"
    ),
    Variant("edge", "edge-book", "The book, rate 0.01", Plan(), anchor_step=1000, study="edge"),
)


def stretch_run(count: int, guard: str = "clip") -> str:
    return f"{count}-repeats-with-{guard}"


def _stretch(count: int, guard: str) -> Variant:
    plan = replace(CLIPPED["repetitive"].plan, events=(replace(REPEATS, count=count),))
    return Variant(
        "repetitive",
        stretch_run(count, guard),
        GUARDS[guard].label,
        guarded(plan, guard),
        tuple(AROUND_THE_STRETCH),
        REPEATS.batch - 4,
    )


REPETITIVE = (
    *(_stretch(count, "clip") for count in STRETCHES),
    *(_stretch(REPEATS.count, guard) for guard in ("skip", "adaptive-skip")),
)

_MUON = CLIPPED["muon"].plan
MUON = (
    Variant("muon", "muon-low", "Rate 0.01", Plan(Settings(optimizer="muon")), EVERY_40),
    Variant("muon", "muon-high", "Rate 0.1", _MUON, EVERY_40),
    Variant("muon", "muon-qk-clip", "Rate 0.1 + QK-Clip", guarded(_MUON, "qk-clip"), EVERY_40),
)

_ROUNDED = CLIPPED["bfloat16"].plan
_EXACT = _ROUNDED.changed(0, "bfloat16_weights", False)
BFLOAT16 = (
    Variant("bfloat16", "rounded", "Rounded to bfloat16", _ROUNDED, EVERY_40, 1000, study="lost"),
    Variant("bfloat16", "unrounded", "Not rounded", _EXACT, EVERY_40, study="partly-rounded"),
)

_SCALED = Plan(Settings(embed_scale=EMBED_SCALE))
_SCALED_HIGH = _SCALED.changed(0, "lr", HIGH_RATE)
_EVERY_20 = tuple(range(0, _SCALED.steps, 20))
PLATEAU = (
    Variant("plateau", "scaled-low", "Rate 0.01", _SCALED, _EVERY_20),
    Variant("plateau", "scaled-high", "Rate 0.1", _SCALED_HIGH, _EVERY_20),
    Variant("plateau", "scaled-qk-norm", "QK-norm", guarded(_SCALED_HIGH, "qk-norm"), _EVERY_20),
)

GROUPS = {
    "edge": EDGE,
    "repetitive": REPETITIVE,
    "muon": MUON,
    "bfloat16": BFLOAT16,
    "plateau": PLATEAU,
}
