"""One training step: a state in, the next state out."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from stability.model.arrays import Array, Ids, norm
from stability.model.attention import Pattern
from stability.model.decoder import forward
from stability.model.loss import cross_entropy, predict, z_loss
from stability.model.parameters import IN_MATRIX, Parameters, initial_weights
from stability.training import guards
from stability.training.optimizers import Memory, adam, empty_memory, momentum
from stability.training.schedules import learning_rate
from stability.training.settings import Settings

DIVERGED_LOSS = 1e6


@dataclass(frozen=True)
class State:
    """A run after `step` steps. Never changed in place, so any state is a checkpoint."""

    step: int = 0
    weights: Array = field(default_factory=initial_weights)
    memory: Memory = field(default_factory=lambda: empty_memory(len(IN_MATRIX)))
    accepted_norms: tuple[float, ...] = ()
    trend: guards.NormTrend = field(default_factory=guards.NormTrend)


class StepLog(NamedTuple):
    """What one step measured. A limit that was not in force is infinite."""

    train_loss: float
    grad_norm: float
    update_norm: float = 0.0
    clip_limit: float = math.inf
    skip_limit: float = math.inf


def backpropagate(
    parameters: Parameters, batch: Ids, settings: Settings
) -> tuple[float, list[Pattern]]:
    """Fill `parameters.grads`. The loss returned is the cross-entropy alone, without z-loss."""
    logits, backward, patterns = forward(parameters, batch[:, :-1], settings.guards)
    prediction = predict(logits)
    loss, dlogits = cross_entropy(prediction, batch[:, 1:].ravel())
    if settings.z_loss:
        dlogits += z_loss(prediction, settings.z_loss)[1]
    backward(dlogits)
    return loss, patterns


def optimise(state: State, gradient: Array, settings: Settings) -> tuple[Array, Memory]:
    rate = learning_rate(settings, state.step)
    if settings.optimizer == "momentum":
        return momentum(gradient, state.memory, rate)
    update, memory = adam(gradient, state.memory, rate, settings.beta2)
    return update - rate * settings.weight_decay * IN_MATRIX * state.weights, memory


@np.errstate(all="ignore")  # Overflow is a result here, and is reported as divergence.
def train_step(
    state: State, batch: Ids, settings: Settings, scratch: Parameters
) -> tuple[State | None, StepLog]:
    """The next state, or None if the run diverged. `scratch` is overwritten."""
    scratch.values[:] = state.weights
    loss, patterns = backpropagate(scratch, batch, settings)
    gradient, size = scratch.grads, norm(scratch.grads)
    if not (loss <= DIVERGED_LOSS and math.isfinite(size)):
        return None, StepLog(loss, size)

    skip_limit = guards.skip_limit(state.accepted_norms) if settings.skip else math.inf
    adaptive_limit = guards.zclip_limit(state.trend, size) if settings.zclip else math.inf
    clip_limit = min(settings.clip or math.inf, adaptive_limit)
    if size > skip_limit:
        # A zero gradient would not do: the optimiser's memory would still move the weights.
        return replace(state, step=state.step + 1), StepLog(loss, size, 0.0, clip_limit, skip_limit)
    update, memory = optimise(state, guards.clip(gradient, size, clip_limit), settings)
    scratch.values += update
    if settings.qk_clip:
        for block, pattern in zip(scratch.blocks, patterns, strict=True):
            guards.qk_clip(block, pattern, settings.qk_clip)

    log = StepLog(loss, size, norm(update), clip_limit, skip_limit)
    if not math.isfinite(log.update_norm):
        return None, log
    accepted = (*state.accepted_norms, size)[-guards.SKIP_WINDOW :]
    trend = guards.follow(state.trend, min(size, adaptive_limit))
    return State(state.step + 1, scratch.values.copy(), memory, accepted, trend), log
