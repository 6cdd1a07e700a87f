"""ZClip (arXiv 2504.02507): the further out a norm is, the nearer the mean it is clipped."""

import math
from typing import NamedTuple

from stability.model.arrays import Array, norm
from stability.training.context import Context
from stability.training.spec import Spec

WARMUP = 25
MEMORY = 0.97
DEVIATIONS = 2.5
SETTINGS = {"zclip": Spec(False, "ZClip", "clips at a limit that follows recent gradients")}


class NormTrend(NamedTuple):
    """A running estimate of the gradient norm."""

    mean: float = 0.0
    variance: float = 0.0
    seen: int = 0


def zclip_limit(trend: NormTrend, size: float) -> float:
    deviation = math.sqrt(trend.variance)
    z = (size - trend.mean) / (deviation + 1e-6)
    if trend.seen < WARMUP or z <= DEVIATIONS:
        return math.inf
    return trend.mean + DEVIATIONS**2 * deviation / z


def follow(trend: NormTrend, size: float) -> NormTrend:
    """Take in one more norm: a plain mean and variance while warming up, then moving ones."""
    seen = trend.seen + 1
    warming = seen <= WARMUP
    share = 1 / seen if warming else 1 - MEMORY
    mean = trend.mean + share * (size - trend.mean)
    spread = (size - mean) * (size - (trend.mean if warming else mean))
    return NormTrend(mean, trend.variance + share * (spread - trend.variance), seen)


def on_gradient(gradient: Array, context: Context) -> Array:
    size, trend = norm(gradient), NormTrend(**context.memory)
    limit = zclip_limit(trend, size) if context.settings.zclip else math.inf
    context.norm_limit = min(context.norm_limit, limit)
    context.memory.update(follow(trend, min(size, limit))._asdict())
    return gradient
