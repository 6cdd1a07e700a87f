"""Let no update be much longer than the recent ones."""

import numpy as np


def on_update(update, context):
    size = np.linalg.norm(update) / context.rate
    recent = context.memory.setdefault("recent", [])
    limit = 1.5 * np.median(recent) if len(recent) >= 8 else np.inf
    recent[:] = [*recent[-49:], size]
    context.log(size=size)
    return update * limit / size if size > limit else update
