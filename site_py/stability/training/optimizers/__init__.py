"""The optimisers, by the value of the `optimizer` setting. Each turns a gradient into an update."""

from typing import NamedTuple

from stability.training.context import Hook
from stability.training.optimizers import adamw, momentum, muon

STAGE = "optimizer"
"""The name under which the one in use keeps its memory."""


class Optimizer(NamedTuple):
    label: str
    update: Hook


OPTIMIZERS = {
    "adamw": Optimizer("AdamW", adamw.update),
    "momentum": Optimizer("Momentum", momentum.update),
    "muon": Optimizer("Muon", muon.update),
}
