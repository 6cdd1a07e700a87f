"""Every backward pass, against PyTorch's autograd and against finite differences."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.nn import functional

from stability.model import attention, decoder, layers, loss
from stability.model.options import ModelOptions
from stability.model.parameters import Parameter, Parameters, initial_weights, parameter_count
from stability.pytorch.model import losses
from stability.pytorch.twin import pair_up, twin
from stability.training.corpus import alice
from stability.training.settings import Settings
from stability.training.step import backpropagate

EXACT = {"rtol": 0, "atol": 1e-10}
NUDGE = 1e-6
IDS = np.array([[3, 1, 3], [0, 4, 3]])
TARGETS = np.array([1, 0, 5, 5])


def simple(layer, *constants):
    """`layer(x, *parameters)` as: arrays -> (output, dy -> a gradient for each array)."""

    def run(x, *weights):
        parameters = [Parameter(w, np.zeros_like(w)) for w in weights]
        y, backward = layer(x, *parameters, *constants)
        return y, lambda dy: (backward(dy), *(p.grad for p in parameters))

    return run


def embed(table):
    parameter = Parameter(table, np.zeros_like(table))
    y, backward = layers.embed(IDS, parameter)
    return y, lambda dy: (backward(dy), parameter.grad)[1:]


def qk_norm(queries, keys, *weights):
    names = ("query_gain", "query_shift", "key_gain", "key_shift")
    block = {name: Parameter(w, np.zeros_like(w)) for name, w in zip(names, weights, strict=True)}
    *normed, backward = attention.qk_norm(queries, keys, block)
    return np.array(normed), lambda dy: (*backward(*dy), *(p.grad for p in block.values()))


def attend(x, qkv, out):
    block = {"qkv": Parameter(qkv, np.zeros_like(qkv)), "out": Parameter(out, np.zeros_like(out))}
    y, backward, _ = attention.attention(x, block, 3, ModelOptions())
    return y, lambda dy: (backward(dy), block["qkv"].grad, block["out"].grad)


def torch_attend(x, qkv, out):
    heads = (x @ qkv).reshape(2, 3, 3, 2, 8).permute(2, 0, 3, 1, 4)
    mixed = functional.scaled_dot_product_attention(*heads, is_causal=True)
    return mixed.transpose(1, 2).reshape(6, 16) @ out


def scalar(function, argument):
    def run(logits):
        value, dlogits = function(loss.predict(logits), argument)
        return np.array(value), lambda dy: (dy * dlogits,)

    return run


def torch_norm(x, gain, shift):
    return functional.layer_norm(x, x.shape[-1:], gain, shift)


LAYERS = {
    "embed": (embed, lambda table: table[IDS], [(5, 4)]),
    "linear": (simple(layers.linear), torch.matmul, [(4, 3), (3, 5)]),
    "bias": (simple(layers.add_bias), torch.add, [(4, 3), (3,)]),
    "layer norm": (simple(layers.layer_norm), torch_norm, [(2, 3, 6), (6,), (6,)]),
    "gelu": (simple(layers.gelu), lambda x: functional.gelu(x, approximate="tanh"), [(4, 6)]),
    "softmax": (simple(layers.softmax), lambda x: x.softmax(-1), [(2, 3, 5)]),
    "soft-cap": (simple(layers.soft_cap, 1.5), lambda x: 1.5 * torch.tanh(x / 1.5), [(4, 5)]),
    "score": (attention.score, lambda q, k: q @ k.mT / 8**0.5, [(2, 3, 8), (2, 3, 8)]),
    "qk-norm": (
        qk_norm,
        lambda q, k, *w: torch.stack([torch_norm(q, *w[:2]), torch_norm(k, *w[2:])]),
        [(3, 8), (3, 8), *[(8,)] * 4],
    ),
    "attention": (attend, torch_attend, [(6, 16), (16, 48), (16, 16)]),
    "cross-entropy": (
        scalar(loss.cross_entropy, TARGETS),
        lambda z: functional.cross_entropy(z, torch.tensor(TARGETS)),
        [(4, 6)],
    ),
    "z-loss": (scalar(loss.z_loss, 0.3), lambda z: 0.3 * z.logsumexp(-1).square().mean(), [(4, 6)]),
}


@pytest.mark.parametrize("name", LAYERS)
def test_layer(name):
    ours, theirs, shapes = LAYERS[name]
    random = np.random.default_rng(0)
    inputs = [random.normal(scale=0.7, size=shape) for shape in shapes]
    y, backward = ours(*inputs)
    dy = random.normal(size=y.shape)
    gradients = backward(dy)

    tensors = [torch.tensor(x, requires_grad=True) for x in inputs]
    expected = theirs(*tensors)
    expected.backward(torch.tensor(dy))
    assert_allclose(y, expected.detach(), **EXACT)
    for i, (gradient, tensor) in enumerate(zip(gradients, tensors, strict=True)):
        assert_allclose(gradient, tensor.grad, **EXACT)
        way = random.normal(size=gradient.shape)
        up, down = (
            ours(*inputs[:i], inputs[i] + d * way, *inputs[i + 1 :])[0] for d in (NUDGE, -NUDGE)
        )
        assert np.sum((up - down) * dy) / (2 * NUDGE) == pytest.approx(
            np.sum(gradient * way), rel=1e-6
        )


OPTIONS = [
    {},
    {"qk_norm": True},
    {"z_loss": 0.01},
    {"soft_cap": 2.0},
    {"qk_norm": True, "z_loss": 0.01, "soft_cap": 2.0},
]


@pytest.fixture
def parameters():
    """Far enough from the initial weights that no gain is 1 and no attention is uniform."""
    noise = np.random.default_rng(1).normal(scale=0.3, size=initial_weights().shape)
    return Parameters(initial_weights() + noise)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("with_scores", [False, True], ids=["fused", "explicit"])
def test_whole_model_matches_autograd(parameters, options, with_scores):
    settings, batch = Settings(**options), alice().batch(1, 0)
    value, _ = backpropagate(parameters, batch, settings)

    model, ids = twin(parameters, settings.options), torch.tensor(batch)
    logits = model(ids[:, :-1], with_scores).logits
    cross_entropy, total = losses(logits, ids[:, 1:], settings.z_loss)
    total.backward()
    assert value == pytest.approx(cross_entropy.item(), abs=1e-10)
    assert sum(p.numel() for p in model.parameters()) == parameter_count(settings.qk_norm)
    for ours, theirs in pair_up(parameters, model):
        assert_allclose(ours.grad, theirs.grad, **EXACT)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_whole_model_matches_finite_differences(parameters, options):
    settings, batch = Settings(**options), alice().batch(1, 0)
    backpropagate(parameters, batch, settings)

    def total(name, change):
        moved = Parameters(parameters.values)
        moved.named[name].value += change
        prediction = loss.predict(decoder.forward(moved, batch[:, :-1], settings.options).logits)
        cross_entropy, _ = loss.cross_entropy(prediction, batch[:, 1:].ravel())
        return cross_entropy + loss.z_loss(prediction, settings.z_loss)[0]

    random = np.random.default_rng(2)
    for name, parameter in parameters.named.items():
        way = random.normal(size=parameter.value.shape)
        slope = (total(name, NUDGE * way) - total(name, -NUDGE * way)) / (2 * NUDGE)
        assert slope == pytest.approx(np.sum(parameter.grad * way), rel=1e-5, abs=1e-8), name


def test_parameter_counts():
    assert (parameter_count(), parameter_count(qk_norm=True)) == (5376, 5440)


def test_huge_scores_never_see_the_future(parameters):
    parameters.blocks[0]["qkv"].value *= 1e6
    pattern = decoder.forward(parameters, alice().batch(1, 0)[:, :-1], ModelOptions()).patterns[0]
    assert np.abs(pattern.scores).max() > 1e10
    assert not np.triu(pattern.weights, 1).any()
    assert_allclose(pattern.weights.sum(-1), 1)
