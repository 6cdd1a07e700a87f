"""What training minimises. Each loss returns its value and its gradient for the logits."""

from typing import NamedTuple

import numpy as np

from stability.model.arrays import Array, Ids, row_sum


class Prediction(NamedTuple):
    logits: Array
    """(rows, vocabulary)"""
    probabilities: Array
    """(rows, vocabulary)"""
    log_z: Array
    """(rows, 1): the log of softmax's denominator."""


def predict(logits: Array) -> Prediction:
    peak = logits.max(axis=-1, keepdims=True)
    exps = np.exp(logits - peak)
    total = row_sum(exps)
    return Prediction(logits, exps * (1 / total), peak + np.log(total))


def cross_entropy(prediction: Prediction, targets: Ids) -> tuple[float, Array]:
    """The mean of -ln p(target). `targets` is (rows,)."""
    logits, probabilities, log_z = prediction
    rows = len(targets)
    correct = np.arange(rows), targets
    dlogits = probabilities * (1 / rows)
    dlogits[correct] -= 1 / rows
    return float((log_z[:, 0] - logits[correct]).sum()) / rows, dlogits


def z_loss(prediction: Prediction, coefficient: float) -> tuple[float, Array]:
    """A penalty that pulls each row's log Z towards zero."""
    log_z = prediction.log_z
    penalty = coefficient * float(np.mean(log_z**2))
    dlogits = 2 * coefficient * log_z / len(log_z) * prediction.probabilities
    return penalty, dlogits
