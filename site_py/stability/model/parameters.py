"""The model's size, and its weights: named views of one flat vector."""

import math
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise

import numpy as np

from stability.model.arrays import Array
from stability.model.random import normals

VOCABULARY = 64
CONTEXT = 8
WIDTH = 16
HEADS = 2
HEAD_WIDTH = WIDTH // HEADS
BLOCKS = 2
HIDDEN = 32

INITIAL_SEED = 42
INITIAL_DEVIATION = 0.02

# The QK-norm gains and shifts are always present, so that a run can turn QK-norm on midway.
# While it is off they get no gradient and never move.
_BLOCK_SHAPES: dict[str, tuple[int, ...]] = {
    "attention_gain": (WIDTH,),
    "attention_shift": (WIDTH,),
    "qkv": (WIDTH, 3 * WIDTH),
    "query_gain": (HEAD_WIDTH,),
    "query_shift": (HEAD_WIDTH,),
    "key_gain": (HEAD_WIDTH,),
    "key_shift": (HEAD_WIDTH,),
    "out": (WIDTH, WIDTH),
    "feed_gain": (WIDTH,),
    "feed_shift": (WIDTH,),
    "up": (WIDTH, HIDDEN),
    "up_bias": (HIDDEN,),
    "down": (HIDDEN, WIDTH),
    "down_bias": (WIDTH,),
}
SHAPES: dict[str, tuple[int, ...]] = {
    "embedding": (VOCABULARY, WIDTH),
    **{f"{i}.{name}": shape for i in range(BLOCKS) for name, shape in _BLOCK_SHAPES.items()},
    "final_gain": (WIDTH,),
    "final_shift": (WIDTH,),
}
IN_MATRIX = np.concatenate([np.full(math.prod(s), len(s) == 2) for s in SHAPES.values()])
_STARTS = [0, *accumulate(math.prod(shape) for shape in SHAPES.values())]
_SPANS = {name: slice(*ends) for name, ends in zip(SHAPES, pairwise(_STARTS), strict=True)}


def named(vector: Array) -> dict[str, Array]:
    """Views of a flat vector of weights, gradients or updates, by parameter."""
    return {name: vector[_SPANS[name]].reshape(shape) for name, shape in SHAPES.items()}


@dataclass(slots=True)
class Parameter:
    """A weight, and the gradient that backward passes add to."""

    value: Array
    grad: Array


Block = dict[str, Parameter]


class Parameters:
    """Layers see named arrays; clipping and the optimisers see the flat `values` and `grads`."""

    def __init__(self, values: Array) -> None:
        self.values = np.array(values, dtype=np.float64)
        self.grads = np.zeros_like(self.values)
        value_of, grad_of = named(self.values), named(self.grads)
        self.named = {name: Parameter(value_of[name], grad_of[name]) for name in SHAPES}
        self.blocks: list[Block] = [
            {name: self.named[f"{i}.{name}"] for name in _BLOCK_SHAPES} for i in range(BLOCKS)
        ]


def parameter_count(qk_norm: bool = False) -> int:
    """How many parameters take part in training."""
    unused = () if qk_norm else ("query_gain", "query_shift", "key_gain", "key_shift")
    return sum(math.prod(shape) for name, shape in SHAPES.items() if not name.endswith(unused))


@cache
def initial_weights() -> Array:
    """The flat vector that every run starts from."""
    parameters = Parameters(np.zeros(len(IN_MATRIX)))
    matrices = [parameters.named["embedding"].value]
    for block in parameters.blocks:
        matrices += np.hsplit(block["qkv"].value, 3)
        matrices += [block[name].value for name in ("out", "up", "down")]
    drawn = 0
    for matrix in matrices:
        matrix.flat[:] = INITIAL_DEVIATION * normals(INITIAL_SEED, drawn, matrix.size)
        drawn += matrix.size
    for name, parameter in parameters.named.items():
        if name.endswith("gain"):
            parameter.value.fill(1.0)
    parameters.values.flags.writeable = False
    return parameters.values
