"""The settings that change what the model computes from its weights."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelOptions:
    qk_norm: bool = False
    soft_cap: float = 0.0
    """0 is off."""
    embed_scale: float = 1.0
