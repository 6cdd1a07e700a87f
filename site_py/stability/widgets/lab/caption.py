"""The lab's caption: the reading of the run at the clock's step, and what to try."""

from collections.abc import Container

import numpy as np

from stability.diagnosis.curves import Curves
from stability.diagnosis.findings import (
    Collapse,
    Divergence,
    Jump,
    LockUp,
    Outlier,
    Saturation,
    Stall,
    Trouble,
)
from stability.diagnosis.reading import Outcome, Reading, read
from stability.diagnosis.words import TRIVIAL, describe, sentence
from stability.markup import Html, join, tag
from stability.model.probes import Probe
from stability.training.examine import curves_of, safe_step
from stability.training.settings import Settings
from stability.training.timeline import Timeline
from stability.wording import figure, precise

RECENT = 300
"""For this many steps, an incident is still news."""
TREND = 100


def caption(timeline: Timeline, step: int, probe: Probe, locked: Container[str] = ()) -> Html:
    """For the run as it was at `step`. No advice touches a `locked` setting."""
    heading = tag("b", f"Step {step:,}: ")
    if not step and timeline.diverged_at != 0:
        return join(heading, "the model knows nothing yet. Press Run, or change a setting first.")
    curves = curves_of(timeline, (step, probe))
    reading, over = read(curves), step >= timeline.plan.steps
    incident = [] if curves.diverged_at is not None else _incident(timeline, curves, reading)
    if reading.troubles:
        state, advice = _trouble(timeline, curves, reading.troubles, over, locked)
    elif over:
        state, advice = _ending(curves, reading), "Change a setting to compare another run with it."
    else:
        state, advice = _progress(timeline, curves, calm=not incident)
    first, *rest = state
    sentences = [f"{first}.", *map(sentence, rest + incident), advice]
    return join(heading, " ".join(filter(None, sentences)))


def _trouble(
    timeline: Timeline,
    curves: Curves,
    troubles: tuple[Trouble, ...],
    over: bool,
    locked: Container[str],
) -> tuple[list[str], str]:
    gravest = troubles[0]
    # Any other trouble is the likely cause of a stall, and says more.
    state = [describe(t) for t in troubles[:2] if t is gravest or not isinstance(t, Stall)]
    if isinstance(gravest, LockUp | Collapse | Saturation) and len(state) == 1:
        state.append(f"the loss is {figure(curves.loss.values[-1])}")
    if isinstance(gravest, Stall):
        if not over:
            return state, "Healthy runs idle here too: train on, and see if it gets away."
        return state, "The run is over. Give it more steps, or try another rate from step 0."
    cures = _cures(gravest, timeline.plan.settings_at(gravest.start))
    allowed = [words for name, words in cures.items() if name not in locked]
    if not allowed:
        return state, ""
    if isinstance(gravest, Divergence):
        back = f"Go back to step {safe_step(timeline):,}"
    elif isinstance(gravest, Collapse | Saturation):
        back = "Go back to step 0"
    else:
        back = f"Drag the clock to before step {gravest.start:,}"
    return state, f"{back} and {', or '.join(allowed)}."


def _cures(trouble: Trouble, settings: Settings) -> dict[str, str]:
    """What might help and is not in use yet, by the setting that it needs."""
    lower = {"lr": "lower the rate"}
    match trouble:
        case LockUp():
            return {"skip": "turn skipping off" if settings.clip else "clip in place of skipping"}
        case Collapse() | Saturation() if not settings.qk_norm:
            return {"qk_norm": "turn on QK-norm"} | lower
        case Divergence() | Jump() if settings.optimizer == "momentum" and not settings.clip:
            return {"clip": "turn on clipping"} | lower
    return lower


def _ending(curves: Curves, reading: Reading) -> list[str]:
    loss, score = figure(curves.loss.values[-1]), figure(curves.max_score.values[-1])
    if reading.outcome is not Outcome.SURVIVED:
        return [f"the run is over, with a loss of {loss}: {TRIVIAL}"]
    state = f"the run is over, with a loss of {loss} and a largest score of {score}"
    return [state, "it survived its bad data"] if curves.bad_data else [state]


def _progress(timeline: Timeline, curves: Curves, calm: bool) -> tuple[list[str], str]:
    steps, losses = curves.loss
    then = max(0, int(np.searchsorted(steps, curves.step - TREND, side="right")) - 1)
    state = [
        f"the loss is {figure(losses[-1])}; "
        f"at step {curves.loss.step(then):,} it was {figure(losses[then])}"
    ]
    plan = timeline.plan
    if coming := [bad for bad in plan.bad_steps if curves.step <= bad < plan.steps]:
        return state, f"A bad batch is due at step {coming[0]:,}."
    return state, "There is no warning sign. Try a bad batch, or a higher rate." if calm else ""


def _incident(timeline: Timeline, curves: Curves, reading: Reading) -> list[str]:
    """The most telling thing to have happened of late: bad data, a spike, or any large gradient."""
    since = curves.step - RECENT
    outliers = [each for each in reading.outliers if each.step >= since]
    spikes = [each for each in reading.spikes if each.end >= since]
    if fed := [each for each in outliers if each.of_bad_data]:
        return _with_response(timeline, fed[-1])
    # A run in trouble throws off stray spikes and gradients, which are not its real trouble.
    if any(not isinstance(trouble, Stall) for trouble in reading.troubles):
        return []
    if spikes:
        return [describe(spikes[-1])]
    skipped = [step for step in curves.skipped if step >= since]
    if len(skipped) > 1:
        return [f"skipping dropped {len(skipped)} of the last {curves.step - skipped[0]} steps"]
    if skipped and not outliers:
        return [f"skipping dropped step {skipped[0]:,}"]
    return _with_response(timeline, outliers[-1]) if outliers else []


def _with_response(timeline: Timeline, outlier: Outlier) -> list[str]:
    log = timeline.history.at(outlier.step)
    if log["skipped"] == 1:
        return [describe(outlier), "skipping dropped that step"]
    if log["clipped"] == 1:
        return [describe(outlier), f"clipping cut its norm to {precise(log['clip_limit'])}"]
    return [describe(outlier), "no guard acted on it"]
