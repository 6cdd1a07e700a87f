"""What is happening to a run, and what to try, worked out from its measurements."""

import numpy as np

from stability.model.probes import Probe
from stability.training.timeline import Timeline
from stability.training.trouble import OUTLIER, Outlier, onset, outliers, safe_step
from stability.widgets.markup import Html, join, tag
from stability.wording import figure

RECENT = 300
COLLAPSED_SCORE = 1000
LARGE_SCORE = 200
SPIKE = 0.5


def diagnose(timeline: Timeline, step: int, probe: Probe) -> Html:
    """For the run as it was at `step`, where it measured `probe`."""
    if step == timeline.diverged_at:
        return _say(step, _divergence(timeline))
    if not step:
        return _say(0, "the model knows nothing yet. Press Run, or change a setting first.")
    recent = [each for each in outliers(timeline) if step - RECENT <= each.step <= step]
    fed = [each for each in recent if each.step in timeline.plan.bad_steps]
    # A collapsed run throws off stray large gradients, which are not its real trouble.
    stray = probe.max_score > LARGE_SCORE and not _has_climbed(timeline, step, probe)
    if fed or (recent and not stray):
        outlier = fed[-1] if fed else recent[0]
        return _say(outlier.step, _outlier(timeline, outlier, step, probe))
    return _say(step, _steady(timeline, step, probe))


def _say(step: int, words: str) -> Html:
    return join(tag("b", f"Step {step:,}: "), words)


def _loss_at(timeline: Timeline, step: int) -> float:
    """The last validation loss measured by `step`."""
    return timeline.probes[max(probed for probed in timeline.probes if probed <= step)].val_loss


def _best_loss(timeline: Timeline, step: int) -> float:
    steps, losses = timeline.curve("val_loss")
    return float(np.nanmin(losses[steps <= step]))


def _has_climbed(timeline: Timeline, step: int, probe: Probe) -> bool:
    return not probe.val_loss <= _best_loss(timeline, step) + SPIKE


def _divergence(timeline: Timeline) -> str:
    start = onset(timeline)
    settings = timeline.plan.settings_at(start)
    fed = start in timeline.plan.bad_steps
    cause = "with the bad batch" if fed else "with no bad data"
    cure = "lower the learning rate"
    if settings.optimizer == "momentum" and not settings.clip:
        cure = "turn on clipping" if fed else "drop some batches, lower the rate, or clip"
    return (
        f"the run diverged: its loss passed a million or overflowed. The trouble began at step "
        f"{start:,}, {cause}. Go back to step {safe_step(timeline):,} and {cure}."
    )


def _outlier(timeline: Timeline, outlier: Outlier, step: int, probe: Probe) -> str:
    log = {name: values[outlier.step] for name, values in timeline.logs().items()}
    whose = "the bad batch's" if outlier.step in timeline.plan.bad_steps else "the"
    times = f"{outlier.ratio:,.0f}" if outlier.ratio > OUTLIER else f"{outlier.ratio:.1f}"
    if log["grad_norm"] > log["skip_limit"]:
        response = "Skipping dropped that step."
    elif log["grad_norm"] > log["clip_limit"]:
        response = f"Clipping cut its norm to {figure(log['clip_limit'])}."
    else:
        response = "No guard acted on it."
    before = _loss_at(timeline, outlier.step)
    if step == outlier.step:
        outcome = "Press Step to see what that did."
    elif probe.val_loss <= before + SPIKE:
        outcome = f"The loss was {figure(before)} then, and is {figure(probe.val_loss)} now."
    else:
        outcome = (
            f"The loss has gone from {figure(before)} to {figure(probe.val_loss)}. "
            "See if it recovers, or go back and guard that step."
        )
    return f"{whose} gradient was {times} times its usual size. {response} {outcome}"


def _steady(timeline: Timeline, step: int, probe: Probe) -> str:
    best, loss = figure(_best_loss(timeline, step)), figure(probe.val_loss)
    if _has_climbed(timeline, step, probe):
        return f"the loss has climbed from {best} to {loss}. Go back, and lower the rate."
    if probe.max_score > LARGE_SCORE:
        state = "has collapsed" if probe.max_score > COLLAPSED_SCORE else "is saturating"
        normed = timeline.plan.settings_at(step).qk_norm
        cure = "lower the rate" if normed else "turn on QK-norm, or lower the rate"
        return (
            f"attention {state}: the largest score is {figure(probe.max_score)}, and the loss "
            f"{loss}. Go back to step 0 and {cure}."
        )
    if step >= timeline.plan.steps:
        survived = " It survived its bad data." * any(b < step for b in timeline.plan.bad_steps)
        return (
            f"the run is over, with a loss of {loss} and a largest score of "
            f"{figure(probe.max_score)}.{survived} Change a setting to compare another run with it."
        )
    if coming := [bad for bad in timeline.plan.bad_steps if step <= bad]:
        return f"all is well, with a loss of {loss}. A bad batch is due at step {coming[0]:,}."
    falling = probe.val_loss < _loss_at(timeline, max(0, step - RECENT)) - 0.05
    trend = "and falling" if falling else "and has lately been flat"
    return f"the loss is {loss} {trend}, and nothing is amiss. Try a bad batch, or a higher rate."
