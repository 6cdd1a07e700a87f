"""The possible causes of what a log shows, ranked by the signs in it. A log never proves one."""

from collections.abc import Iterator, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from stability.advice.switches import Remedy
from stability.diagnosis.logged.events import Event, Kind

MOST = 3


class Cause(Enum):
    """Its name, the lab's preset that looks like it, and what to try."""

    BATCH = "An unusual batch", "bad-batch", (Remedy.READ_BATCHES, Remedy.CLIP)
    STATE = "A batch meeting a fragile state of the model", "bad-batch", (Remedy.RESUME,)
    REPEATS = "A stretch of repetitive text", "repetitive", (Remedy.FILTER,)
    ADAM = "Adam's step outgrowing its valley", "same-batch", (Remedy.BETA2, Remedy.RATE)
    RATE = "Too high a learning rate", "spike", (Remedy.RATE, Remedy.WARM_UP, Remedy.CLIP)
    SCORES = "Runaway attention scores", "collapse", (Remedy.QK_NORM, Remedy.RATE)
    LOGITS = "Drifting output logits", "", (Remedy.Z_LOSS,)
    OVERFLOW = "An overflow, most often in float16", "", (Remedy.BFLOAT16,)
    NO_TARGETS = "A batch with no targets", "", (Remedy.TARGETS,)
    RESUME = "State lost in resuming", "", (Remedy.RESTORE,)
    ROUNDING = "Updates rounded away in bfloat16", "bfloat16", (Remedy.MASTER_WEIGHTS,)
    NO_SIGNAL = (
        "Too low a rate, frozen weights, or nothing left to learn",
        "",
        (Remedy.CHECK_LEARNING,),
    )
    ORDER = "The order of the data, or the schedule", "", (Remedy.SHUFFLE,)
    LEAK = "Targets that the model can see, or has memorised", "", (Remedy.LEAK,)
    LOCK_UP = "A skipping rule that has locked up", "", (Remedy.UNLOCK,)

    def __init__(self, words: str, preset: str, remedies: tuple[Remedy, ...]) -> None:
        self.words, self.preset, self.remedies = words, preset, remedies


class Suspect(NamedTuple):
    cause: Cause
    reason: str


def suspects(event: Event, events: Sequence[Event]) -> list[Suspect]:
    """The likeliest first: those with a sign of their own in the log, then the usual ones."""
    reasons: dict[Cause, str] = {}
    for cause, reason in (*_by_company(event, events), *_by_shape(event)):
        reasons.setdefault(cause, reason)
    return [Suspect(*each) for each in reasons.items()][:MOST]


def _by_company(event: Event, events: Sequence[Event]) -> Iterator[tuple[Cause, str]]:
    if event.kind.gravity < Kind.SPIKE.gravity:
        return
    earlier = {each.kind for each in events if each.start <= event.start and each is not event}
    last = event.start if event.kind is not Kind.RECURRING else event.end or event.start
    near = {each.kind for each in events if event.calm - 10 <= each.start <= last}
    gaps = np.diff([each.start for each in events if each.kind is Kind.SPIKE])
    if event.kind is Kind.RECURRING and gaps.std() < gaps.mean() / 10:
        yield Cause.ORDER, "the spikes are evenly spaced"
    if Kind.RESTART_JUMP in near:
        yield Cause.RESUME, "it began at a restart"
    if Kind.RATE_JUMP in near:
        yield Cause.RATE, "it began as the rate rose"
    if Kind.DIP in near:
        yield Cause.REPEATS, "the loss dipped just before"
    if Kind.OVERFLOW in near:
        yield Cause.OVERFLOW, "the gradient norm was not finite as it began"
    if Kind.SCORE_GROWTH in earlier:
        yield Cause.SCORES, "the largest score had run away"
    if Kind.LOGIT_DRIFT in earlier:
        yield Cause.LOGITS, "log Z had drifted"
    if event.kind is Kind.NON_FINITE and Kind.DIVERGENCE in earlier:
        yield Cause.RATE, "the loss was already climbing"


def _by_shape(event: Event) -> Iterator[tuple[Cause, str]]:
    match event.kind:
        case Kind.OVERFLOW:
            yield Cause.OVERFLOW, "the gradient norm was not finite"
        case Kind.NON_FINITE:
            if event.gradient == "before":
                yield Cause.RATE, "the gradient norm leapt first"
            if event.end is not None and event.measure == "loss":
                yield Cause.NO_TARGETS, "finite losses followed, so the weights were unharmed"
            yield Cause.OVERFLOW, "it is the usual source of a NaN"
            yield Cause.RATE, "a blow-up can fit between two logged points"
        case Kind.DIVERGENCE:
            yield Cause.RATE, "the loss never came back"
            if event.gradient == "with":
                yield Cause.STATE, "the gradient norm gave no warning"
            yield Cause.SCORES, "they often come before a divergence at scale"
            yield Cause.STATE, "PaLM's spikes were of this kind"
        case Kind.RECURRING:
            yield Cause.ADAM, "spikes that keep coming need no bad data"
            yield Cause.RATE, "a lower one makes spikes fewer and smaller"
            yield Cause.BATCH, "one source of data may keep coming round"
        case Kind.SPIKE | Kind.BLIP:
            if event.gradient == "before":
                yield Cause.ADAM, "the gradient norm leapt before the loss did"
            if event.end == event.start + 1:
                yield Cause.BATCH, "only one logged point is high"
            if event.peak > event.start:
                yield Cause.ADAM, "the loss built up over several points"
            yield Cause.BATCH, "it is the simplest cause of one spike"
            yield Cause.ADAM, "it can happen on any data, with clipping on"
            yield Cause.STATE, "PaLM's spikes were of this kind"
        case Kind.CYCLE:
            yield Cause.ORDER, "batches sorted by length do this, as does a rate that restarts"
        case Kind.RESTART_JUMP:
            yield Cause.RESUME, "the loss rose at the restart"
        case Kind.RATE_JUMP:
            yield Cause.RATE, "the loss rose with the rate"
        case Kind.DIP:
            yield Cause.REPEATS, "such text is easy to predict"
        case Kind.SCORE_GROWTH:
            yield Cause.SCORES, "the log shows them"
        case Kind.GRADIENT_GROWTH:
            yield Cause.SCORES, "they can make a gradient grow"
        case Kind.LOGIT_DRIFT:
            yield Cause.LOGITS, "the log shows them"
        case Kind.LOCK_UP:
            yield Cause.LOCK_UP, "a skipped step changes nothing, so the next is refused too"
        case Kind.PLUNGE:
            yield Cause.LEAK, "no ordinary learning is so sudden"
        case Kind.GRADIENT_SPIKE:
            yield Cause.BATCH, "the loss hardly noticed"
        case Kind.STALL if event.after == 0:
            yield Cause.NO_TARGETS, "a loss of exactly 0 is what that gives; it is normal for GRPO"
        case Kind.STALL:
            yield Cause.NO_SIGNAL, "the loss is flat"
            yield Cause.ROUNDING, "this stalls a run with no spike and no error"
