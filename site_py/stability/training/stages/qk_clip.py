"""QK-Clip (Kimi K2, arXiv 2507.20534): a head that scores too high has its weights shrunk."""

import numpy as np

from stability.model.arrays import Array
from stability.model.attention import USUAL_SCORE_LIMIT, Pattern, causal_mask
from stability.model.parameters import HEAD_WIDTH, HEADS, WIDTH
from stability.training.context import Context
from stability.training.spec import Spec

SETTINGS = {
    "qk_clip": Spec(
        0.0,
        "QK-Clip",
        "shrinks heads scoring above this; 0 is off",
        0,
        1e6,
        usual=USUAL_SCORE_LIMIT,
    )
}


def qk_clip(qkv: Array, pattern: Pattern, limit: float) -> None:
    """Shrink, in place, the query and key columns of one block's (width, 3 * width) matrix."""
    visible = pattern.scores + causal_mask(pattern.scores.shape[-1])
    largest = visible.max(axis=(0, 2, 3))
    shrink = np.sqrt(limit / np.maximum(largest, limit))
    qkv.reshape(WIDTH, 3, HEADS, HEAD_WIDTH)[:, :2] *= shrink[:, None]


def on_weights(weights: Array, context: Context) -> Array:
    if limit := context.settings.qk_clip:
        matrices = context.named(weights)
        for block, pattern in enumerate(context.patterns):
            qk_clip(matrices[f"{block}.qkv"], pattern, limit)
    return weights
