"""A variant: one run of an experiment, recorded for every seed."""

from dataclasses import dataclass

from stability.training.plan import Plan
from stability.training.settings import Settings

SEEDS = range(1, 11)
SHOWN_SEED = SEEDS[0]
BAD_STEP = 1000
BAD_RUN_STEPS = 1400
HIGH_RATE = 0.1
SPIKE_RATE = 0.8
MOMENTUM = Settings(optimizer="momentum", lr=0.5, schedule="constant", clip=0)

# Denser early, where the collapse happens.
PLAYER_STEPS = (
    *range(0, 30, 5),
    *range(30, 100, 10),
    *range(100, 200, 20),
    *range(200, 400, 40),
    *range(400, 1000, 100),
    *range(1000, 2001, 200),
)


@dataclass(frozen=True)
class Variant:
    """In the chapter, `name` also names the run's colour, `--run-NAME`, in the style sheet."""

    group: str
    name: str
    label: str
    plan: Plan
    probe_steps: tuple[int, ...] = ()
    anchor_step: int | None = None
    """The shown seed's whole state is saved here, so that a test can resume from it.

    Without one, only the first few steps' logs are kept: enough for a test, and small. A run
    that memorises is judged by its training loss, and keeps all of it.
    """
    weight_steps: tuple[int, ...] = ()
    """The shown seed's weights are saved at these steps."""
    study: str | None = None
    """Names further measurements, in `studies.py`."""

    def plan_for(self, seed: int) -> Plan:
        return self.plan.changed(0, "seed", seed)
