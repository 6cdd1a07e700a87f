"""The three sizes of the replication, and the grid of runs at each."""

from dataclasses import dataclass, replace

from stability.model import parameters as tiny
from stability.training.settings import Settings

ADDRESSES_DIGEST = "0f3c601f379e831fec0a48992c521bafcabb3e8c8fb76901a540332cfa89208f"
"""The SHA-256 of the default text, as prepared."""

Z_LOSS = 1e-4
VARIANTS = {"baseline": "Baseline", "qk-norm": "QK-norm", "z-loss": "z-loss"}
TRAINS_WITH = (
    *("lr", "schedule", "warmup", "steps", "beta2", "weight_decay"),
    *("clip", "qk_norm", "soft_cap", "z_loss"),
)
"""The settings that the PyTorch trainer reads."""


@dataclass(frozen=True)
class Shape:
    """The defaults are the tiny model's."""

    vocabulary: int = tiny.VOCABULARY
    context: int = tiny.CONTEXT
    width: int = tiny.WIDTH
    heads: int = tiny.HEADS
    blocks: int = tiny.BLOCKS
    hidden: int = tiny.HIDDEN
    learned_positions: bool = False


@dataclass(frozen=True)
class Job:
    """One run of the grid."""

    variant: str
    lr: float
    seed: int

    @property
    def name(self) -> str:
        return f"{self.variant}-lr{self.lr:g}-seed{self.seed}"


@dataclass(frozen=True)
class Size:
    name: str
    shape: Shape
    batch: int
    steps: int
    rates: tuple[float, ...]
    seeds: tuple[int, ...] = (1, 2)
    probes: int = 20
    gpu: bool = False
    """Whether it needs one."""

    def jobs(self) -> list[Job]:
        return [Job(v, lr, seed) for seed in self.seeds for lr in self.rates for v in VARIANTS]

    def settings(self, job: Job) -> Settings:
        common = Settings(steps=self.steps, warmup=self.steps // 20, beta2=0.95, weight_decay=0.1)
        z_loss = Z_LOSS if job.variant == "z-loss" else 0
        qk_norm = job.variant == "qk-norm"
        return replace(common, lr=job.lr, seed=job.seed, qk_norm=qk_norm, z_loss=z_loss)


def _over_bytes(blocks: int, width: int, heads: int, context: int) -> Shape:
    return Shape(256, context, width, heads, blocks, 4 * width, learned_positions=True)


SIZES = {
    size.name: size
    for size in (
        Size("smoke", _over_bytes(2, 32, 2, 16), 8, 40, (0.01, 0.1), seeds=(1,), probes=4),
        # A narrower model bears a higher rate, so this grid is the full one moved up a notch.
        Size("cpu", _over_bytes(4, 128, 4, 64), 16, 1500, (0.003, 0.01, 0.03, 0.1)),
        Size("full", _over_bytes(6, 512, 8, 256), 32, 3000, (0.001, 0.003, 0.01, 0.03), gpu=True),
    )
}
