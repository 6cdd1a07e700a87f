"""The learning rate at each step."""

import math

from stability.training.settings import Settings

FINAL_SHARE = 0.1


def learning_rate(settings: Settings, step: int) -> float:
    """Constant; or a linear warm-up, then half a cosine down to a tenth of the peak."""
    if settings.schedule == "constant":
        return settings.lr
    if step < settings.warmup:
        return settings.lr * (step + 1) / settings.warmup
    progress = (step - settings.warmup) / (settings.steps - settings.warmup)
    return settings.lr * (FINAL_SHARE + (1 - FINAL_SHARE) * (1 + math.cos(math.pi * progress)) / 2)
