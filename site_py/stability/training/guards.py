"""The guards that act on a step: on its gradient, or on the weights after it."""

import math
from typing import NamedTuple

import numpy as np

from stability.model.arrays import Array
from stability.model.attention import Pattern, causal_mask
from stability.model.parameters import HEAD_WIDTH, HEADS, WIDTH, Block

SKIP_WINDOW = 50
SKIP_FACTOR = 4

ZCLIP_WARMUP = 25
ZCLIP_MEMORY = 0.97
ZCLIP_DEVIATIONS = 2.5


def clip(gradient: Array, norm: float, limit: float) -> Array:
    """Shorten a gradient that is longer than `limit`, keeping its direction."""
    return gradient * min(1.0, limit / (norm + 1e-6))


def skip_limit(accepted_norms: tuple[float, ...]) -> float:
    """A step whose gradient norm exceeds this is dropped whole."""
    if len(accepted_norms) < SKIP_WINDOW:
        return math.inf
    return SKIP_FACTOR * sum(accepted_norms[-SKIP_WINDOW:]) / SKIP_WINDOW


class NormTrend(NamedTuple):
    """ZClip's running estimate of the gradient norm."""

    mean: float = 0.0
    variance: float = 0.0
    seen: int = 0


def zclip_limit(trend: NormTrend, norm: float) -> float:
    """ZClip (arXiv 2504.02507): the further out a norm is, the nearer the mean it is clipped."""
    deviation = math.sqrt(trend.variance)
    z = (norm - trend.mean) / (deviation + 1e-6)
    if trend.seen < ZCLIP_WARMUP or z <= ZCLIP_DEVIATIONS:
        return math.inf
    return trend.mean + ZCLIP_DEVIATIONS**2 * deviation / z


def follow(trend: NormTrend, norm: float) -> NormTrend:
    """Take in one more norm: a plain mean and variance while warming up, then moving ones."""
    seen = trend.seen + 1
    warming = seen <= ZCLIP_WARMUP
    share = 1 / seen if warming else 1 - ZCLIP_MEMORY
    mean = trend.mean + share * (norm - trend.mean)
    spread = (norm - mean) * (norm - (trend.mean if warming else mean))
    return NormTrend(mean, trend.variance + share * (spread - trend.variance), seen)


def qk_clip(block: Block, pattern: Pattern, limit: float) -> None:
    """QK-Clip (Kimi K2): shrink, in place, the query and key weights of heads scoring too high."""
    visible = pattern.scores + causal_mask(pattern.scores.shape[-1])
    largest = visible.max(axis=(0, 2, 3))
    shrink = np.sqrt(limit / np.maximum(largest, limit))
    by_head = block["qkv"].value.reshape(WIDTH, 3, HEADS, HEAD_WIDTH)
    by_head[:, :2] *= shrink[:, None]
