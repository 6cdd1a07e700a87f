"""The layers. Each returns its output and its own backward pass.

`backward` takes the gradient of the output, adds to the `grad` of any parameter that the layer
used, and returns the gradient of the input. Activations are rows: y = xW.
"""

import math
from collections.abc import Callable

import numpy as np

from stability.model.arrays import (
    Array,
    Ids,
    row_dot,
    row_max,
    row_mean,
    row_sum,
    sum_of_rows,
)
from stability.model.parameters import Parameter
from stability.model.products import matmul, summed_outer_products

Backward = Callable[[Array], Array]
Layer = tuple[Array, Backward]

NORM_EPSILON = 1e-5


def embed(ids: Ids, table: Parameter) -> tuple[Array, Callable[[Array], None]]:
    """(...) ids -> (..., width)"""

    def backward(dy: Array) -> None:
        width = dy.shape[-1]
        cells = ids.reshape(-1, 1) * width + np.arange(width)
        table.grad += np.bincount(cells.ravel(), dy.ravel(), table.grad.size).reshape(-1, width)

    return table.value[ids], backward


def linear(x: Array, weight: Parameter) -> Layer:
    """(rows, in) -> (rows, out)"""

    def backward(dy: Array) -> Array:
        weight.grad += summed_outer_products(x, dy)
        return matmul(dy, weight.value.T)

    return matmul(x, weight.value), backward


def add_bias(x: Array, bias: Parameter) -> Layer:
    """(rows, n) -> (rows, n)"""

    def backward(dy: Array) -> Array:
        bias.grad += sum_of_rows(dy)
        return dy

    return x + bias.value, backward


def layer_norm(x: Array, gain: Parameter, shift: Parameter) -> Layer:
    """Give each row mean 0 and variance 1, then a learned gain and shift. (..., n) -> (..., n)"""
    n = x.shape[-1]
    centred = x - row_mean(x)
    scale = 1 / np.sqrt(row_dot(centred, centred) / n + NORM_EPSILON)
    unit = centred * scale

    def backward(dy: Array) -> Array:
        gain.grad += sum_of_rows(dy * unit)
        shift.grad += sum_of_rows(dy)
        dunit = dy * gain.value
        dx: Array = scale * (dunit - row_mean(dunit) - unit * (row_dot(dunit, unit) / n))
        return dx

    return unit * gain.value + shift.value, backward


def gelu(x: Array) -> Layer:
    """The tanh form of GELU, through (1 + tanh u) / 2 = sigmoid(2u): exp costs half of tanh."""
    linear_term = 2 * math.sqrt(2 / math.pi)
    cubic_term = linear_term * 0.044715
    square = x * x
    with np.errstate(over="ignore"):  # An infinite exp rightly closes the gate.
        gate = 1 / (1 + np.exp(x * (-linear_term - cubic_term * square)))
    y = x * gate

    def backward(dy: Array) -> Array:
        dx: Array = dy * (gate + y * (1 - gate) * (linear_term + 3 * cubic_term * square))
        return dx

    return y, backward


def softmax(scores: Array) -> Layer:
    """Turn each row of scores into weights that sum to 1. (..., n) -> (..., n)"""
    exps = np.exp(scores - row_max(scores))
    weights: Array = exps / row_sum(exps)

    def backward(dweights: Array) -> Array:
        return weights * (dweights - row_dot(weights, dweights))

    return weights, backward


def soft_cap(scores: Array, cap: float) -> Layer:
    """Squeeze scores smoothly into (-cap, cap), as in Gemma 2."""
    squeezed: Array = np.tanh(scores / cap)

    def backward(dy: Array) -> Array:
        return dy * (1 - squeezed * squeezed)

    return cap * squeezed, backward


def unchanged(x: Array) -> Layer:
    """Stands in for a layer that is switched off."""
    return x, lambda dy: dy
