"""Muon, as in `torch.optim.Muon` with `match_rms_adamw`, for the blocks' matrices."""

import math

from stability.model.arrays import Array, norm
from stability.model.parameters import SHAPES, named
from stability.model.products import matmul
from stability.training.context import Context
from stability.training.optimizers import adamw

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ITERATIONS = 5
ADAMS_SIZE = 0.2
"""An update's root mean square, in rates: about what AdamW's is, so that they can share one."""
MATRICES = [name for name, shape in SHAPES.items() if len(shape) == 2 and name != "embedding"]


def orthogonalise(matrix: Array) -> Array:
    """The same directions, with every singular value brought close to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalise(matrix.T.copy()).T
    a, b, c = NEWTON_SCHULZ
    x = matrix / max(norm(matrix.ravel()), 1e-7)
    for _ in range(ITERATIONS):
        gram = matmul(x, x.T)
        x = a * x + matmul(b * gram + c * matmul(gram, gram), x)
    return x


def update(gradient: Array, context: Context) -> Array:
    """AdamW's update, with that of each matrix replaced."""
    step = adamw.update(gradient, context)
    velocity = MOMENTUM * context.memory.get("velocity", 0.0) + (1 - MOMENTUM) * gradient
    context.memory.update(velocity=velocity)
    ahead = named(MOMENTUM * velocity + (1 - MOMENTUM) * gradient)  # Nesterov's look ahead.
    steps, decays = named(step), named(adamw.decay(context))
    for name in MATRICES:
        rate = context.rate * ADAMS_SIZE * math.sqrt(max(SHAPES[name]))
        steps[name][:] = -rate * orthogonalise(ahead[name]) - decays[name]
    return step
