"""Measurements of a model's health."""

from typing import NamedTuple

import numpy as np

from stability.model.arrays import Array, Ids
from stability.model.decoder import forward
from stability.model.loss import cross_entropy, predict
from stability.model.options import ModelOptions
from stability.model.parameters import CONTEXT, Parameters

# Row i of uniform attention has entropy ln(i + 1).
UNIFORM_ENTROPY = float(np.log(np.arange(2, CONTEXT + 1)).mean())
PART = 128


class Probe(NamedTuple):
    val_loss: float
    max_score: float
    entropy: float
    log_z: float


def entropy(weights: Array) -> Array:
    """-sum(p ln p) for each row, in nats. (..., n) -> (...)"""
    terms = weights * np.log(np.where(weights > 0, weights, 1.0))
    return np.asarray(np.abs(terms.sum(axis=-1)))


def attention_entropy(weights: Array) -> float:
    """The mean over (..., query, key), leaving out row 0, which has only itself to look at."""
    return float(entropy(weights[..., 1:, :]).mean())


def largest_score(scores: Array) -> float:
    """The largest absolute score in (..., query, key) that the causal mask lets through."""
    return float(np.abs(np.tril(scores)).max())


def probe_in_parts(parameters: Parameters, windows: Ids, options: ModelOptions) -> Probe:
    """Like `probe`, in memory that does not grow with the number of windows."""
    parts = [windows[start : start + PART] for start in range(0, len(windows), PART)]
    measured = np.array([probe(parameters, part, options) for part in parts])
    with np.errstate(all="ignore"):
        means = np.average(measured, axis=0, weights=[len(part) for part in parts])
    return Probe(*means.tolist())._replace(max_score=float(measured[:, 1].max()))


def probe(parameters: Parameters, windows: Ids, options: ModelOptions) -> Probe:
    """Measure the model on `windows`, (count, context + 1). A wrecked model may give NaN."""
    with np.errstate(all="ignore"):
        logits, _, patterns = forward(parameters, windows[:, :-1], options)
        prediction = predict(logits)
        return Probe(
            val_loss=cross_entropy(prediction, windows[:, 1:].ravel())[0],
            max_score=largest_score(np.array([pattern.scores for pattern in patterns])),
            entropy=attention_entropy(np.array([pattern.weights for pattern in patterns])),
            log_z=float(prediction.log_z.mean()),
        )
