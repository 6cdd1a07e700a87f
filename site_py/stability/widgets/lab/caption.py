"""The lab's caption: the assessment of the run at the clock's step, and what to try."""

import math

import numpy as np

from stability.diagnosis.finding import Finding
from stability.diagnosis.outcome import Assessment, Outcome, assess
from stability.diagnosis.outcome.clauses import describe
from stability.diagnosis.outcome.curves import Curves
from stability.diagnosis.outcome.rules import (
    BLAME_STEPS,
    SATURATION,
    STALL_BAND,
    STOPPED,
)
from stability.diagnosis.outcome.words import TRIVIAL, loss_name
from stability.experiments.definitions.guards import SHORT_MEMORY
from stability.lab import labels
from stability.markup import Html, join, tag
from stability.model.probes import Probe
from stability.training.examine import curves_of, safe_step
from stability.training.overflow import SCORING, Overflow, latest_bout, tell
from stability.training.own_guard import CHANGED
from stability.training.settings import Settings
from stability.training.timeline import Timeline
from stability.wording import figure, listed, plural, precise, sentence

RECENT = 300
"""For this many steps, an incident is still news."""
TREND = 100
LARGE_SCORES = ("score-growth", SATURATION)


def caption(timeline: Timeline, step: int, probe: Probe, hints: bool = True) -> Html:
    """For the run as it was at `step`. Without `hints` it names no cure, as befits an exercise."""
    heading = tag("b", f"Step {step:,}: ")
    if not step and timeline.diverged_at != 0:
        return join(heading, "the model knows nothing yet. Press Run, or change a setting first.")
    curves = curves_of(timeline, (step, probe))
    assessment, over = assess(curves), step >= timeline.plan.steps
    incident = [] if curves.diverged_at is not None else _incident(timeline, curves, assessment)
    bout = latest_bout(timeline, step)
    ago = step - bout[-1].step if bout else math.inf
    if ago <= (0 if curves.diverged_at is not None else RECENT):
        incident = [*tell(timeline, bout), *incident]
    if curves.diverged_at is not None and not ago:
        state = ["the run diverged: its gradient is NaN or infinite"]
        back = f"Go back to step {safe_step(timeline):,}"
        advice = _advice(back, _overflow_cures(timeline, bout[0])) * hints
    elif curves.diverged_at is None and not math.isfinite(probe.val_loss + probe.max_score):
        state, advice = ["the model overflows on the validation text, so it has no loss there"], ""
    elif assessment.troubles:
        state, advice = _trouble(timeline, curves, assessment, over, hints)
    elif over:
        state, advice = (
            _ending(curves, assessment),
            "Change a setting to compare another run with it.",
        )
        incident = [] if assessment.spikes else incident
    else:
        state, advice = _progress(timeline, curves, not (incident or assessment.lapses), hints)
    first, *rest = state
    incident += (
        []
        if curves.diverged_at is not None
        else (describe(each, curves) for each in assessment.lapses)
    )
    incident += _circumstances(timeline, curves, assessment)
    sentences = [f"{first}.", *map(sentence, rest + incident), advice]
    return join(heading, " ".join(filter(None, sentences)))


def _trouble(
    timeline: Timeline,
    curves: Curves,
    assessment: Assessment,
    over: bool,
    hints: bool,
) -> tuple[list[str], str]:
    troubles = assessment.troubles
    gravest, settings = troubles[0], timeline.plan.settings_at(int(troubles[0].start))
    # Any other trouble is the likely cause of a stall, and says more.
    state = [describe(t, curves) for t in troubles[:2] if t is gravest or t.kind != "stall"]
    if gravest.kind in ("lock-up", *LARGE_SCORES) and len(state) == 1:
        state.append(f"the {loss_name(curves)} is {figure(curves.loss.values[-1])}")
    if gravest.kind == "stall" and not timeline.plan.settings_at(curves.step).bfloat16_weights:
        if over:
            hint = " Give it more steps, or try another rate from step 0."
            return state, "The run is over." + hint * hints
        if gravest.after < curves.trivial_loss + STALL_BAND:
            return state, "Healthy runs idle here too: train on, and see if it gets away."
        return state, "Try another rate from step 0." * hints
    if gravest.kind == "divergence" and (dip := _dip_before(gravest.start, assessment.dips)):
        drop = f", or go back and drop batches at {dip.start:,}" * hints
        return state, f"Train on to see if it recovers{drop}."
    if (
        gravest.kind == "lock-up"
        and not (settings.skip or settings.adaptive_skip)
        and timeline.plan.codes
    ):
        return state, "It is your own guard that skips them, by returning None."
    cures = _cures(gravest, settings)
    now = timeline.plan.settings_at(curves.step)
    tried = [name for name in cures if getattr(now, name) != getattr(settings, name)]
    if tried and not over and gravest.kind != STOPPED:
        in_use = listed([labels.setting(name, getattr(now, name)) for name in tried])
        return state, f"It now has {in_use}: train on, and see if that helps."
    if gravest.kind == STOPPED:
        back = f"Go back to step {safe_step(timeline):,}"
    elif gravest.kind in ("stall", *LARGE_SCORES) or not gravest.start:
        back = "Go back to step 0"
    else:
        back = f"Drag the clock to before step {gravest.start:,}"
    return state, _advice(back, cures) * hints


def _advice(back: str, cures: dict[str, str]) -> str:
    return f"{back} and {', or '.join(cures.values())}."


def _overflow_cures(timeline: Timeline, first: Overflow) -> dict[str, str]:
    in_scores = first.name.endswith(SCORING) and not timeline.plan.settings_at(first.step).qk_norm
    cure = {"qk_norm": "turn on QK-norm"} if in_scores else {"lr": "lower the rate"}
    return cure | {"precision": "set the precision of products to bfloat16"}


def _cures(trouble: Finding, settings: Settings) -> dict[str, str]:
    """What might help and is not in use yet, by the setting that it needs."""
    lower = {"lr": "lower the rate"}
    match trouble.kind:
        case "lock-up":
            return {"skip": "turn skipping off" if settings.clip else "clip in place of skipping"}
        case "stall":
            return {"bfloat16_weights": "stop rounding the weights"}
        case kind if kind in LARGE_SCORES and settings.underflows:
            return {"loss_scaling": "turn on loss scaling"} | lower
        case kind if kind in LARGE_SCORES and settings.optimizer == "muon" and not settings.qk_clip:
            return {"qk_clip": "turn on QK-Clip, which Kimi K2 added to Muon"} | lower
        case "divergence" if settings.memorises and settings.optimizer == "adamw":
            return lower | ({"beta2": "lower β₂"} if settings.beta2 > SHORT_MEMORY else {})
        case kind if kind in LARGE_SCORES and not settings.qk_norm:
            return {"qk_norm": "turn on QK-norm"} | lower
        case kind if (
            kind in (STOPPED, "divergence")
            and settings.optimizer == "momentum"
            and not settings.clip
        ):
            return {"clip": "turn on clipping"} | lower
    return lower


def _dip_before(step: float, dips: tuple[Finding, ...]) -> Finding | None:
    return next((dip for dip in dips if dip.start <= step <= _end(dip) + BLAME_STEPS), None)


def _circumstances(timeline: Timeline, curves: Curves, assessment: Assessment) -> list[str]:
    """What the settings add to the story."""
    latest = min(curves.step, len(timeline.history)) - 1
    logged = timeline.history.at(latest) if latest >= 0 else {}
    found = []
    if (share := logged.get("bfloat16_weights_share_lost", 0)) > 0:
        found.append(f"in the last step, bfloat16 weights lost {share:.0%} of the updates")
    plan = timeline.plan
    if logged and plan.settings_at(latest).underflows:
        found.append("with no loss scaling, float16 rounds the smallest gradients to 0")
    unvaried = {(each.cycle, each.seed) for each in plan.all_settings} == {(1, plan.settings.seed)}
    if assessment.spiked and unvaried and not curves.bad_data:
        found.append("no data is to blame: every step had the same batch")
    return found


def _ending(curves: Curves, assessment: Assessment) -> list[str]:
    loss, score = figure(curves.loss.values[-1]), figure(curves.max_score.values[-1])
    name = loss_name(curves)
    if assessment.outcome is not Outcome.SURVIVED:
        return [f"the run is over, with a {name} of {loss}: {TRIVIAL}"]
    state = [f"the run is over, with a {name} of {loss} and a largest score of {score}"]
    if assessment.spikes:
        worst = max(assessment.spikes, key=lambda spike: spike.peak)
        times = "once" if len(assessment.spikes) == 1 else plural(len(assessment.spikes), "time")
        state.append(f"it spiked {times}, as far as {figure(worst.peak)} at step {worst.step:,}")
        state += (
            [describe(dip, curves)] if (dip := _dip_before(worst.start, assessment.dips)) else []
        )
    survived = curves.bad_data and assessment.worst is Outcome.SURVIVED
    return [*state, "it survived its bad data"] if survived else state


def _progress(timeline: Timeline, curves: Curves, calm: bool, hints: bool) -> tuple[list[str], str]:
    steps, losses = curves.loss
    then = max(0, int(np.searchsorted(steps, curves.step - TREND, side="right")) - 1)
    state = [
        f"the {loss_name(curves)} is {figure(losses[-1])}; "
        f"at step {curves.loss.step(then):,} it was {figure(losses[then])}"
    ]
    plan = timeline.plan
    if coming := [bad for bad in plan.bad_steps if curves.step <= bad < plan.steps]:
        return state, f"A bad batch is due at step {coming[0]:,}."
    settings = plan.settings_at(curves.step)
    calm = calm and not (settings.bfloat16_weights or settings.underflows)
    dare = " Try a bad batch, or a higher rate." * hints
    return state, f"There is no warning sign.{dare}" if calm else ""


def _incident(timeline: Timeline, curves: Curves, assessment: Assessment) -> list[str]:
    """The most telling thing to have happened of late: bad data, a spike, or any large gradient."""
    since = curves.step - RECENT
    outliers = [each for each in assessment.outliers if each.step >= since]
    spikes = [each for each in assessment.spikes if _end(each) >= since]
    if dips := [each for each in assessment.dips if _end(each) >= since]:
        return [
            describe(dips[-1], curves),
            *(describe(each, curves) for each in spikes[-1:]),
            *_skipped_since(_end(dips[-1]), curves),
        ]
    if fed := [each for each in outliers if each.step in curves.bad_data]:
        return _with_response(timeline, curves, fed[-1])
    # A run in trouble throws off stray spikes and gradients, which are not its real trouble.
    if any(trouble.kind != "stall" for trouble in assessment.troubles):
        return []
    if spikes:
        return [describe(spikes[-1], curves)]
    skipped = [step for step in _dropped(curves) if step >= since]
    if len(skipped) > 1:
        return [f"skipping dropped {len(skipped)} of the last {curves.step - skipped[0]} steps"]
    if skipped and not outliers:
        return [f"skipping dropped step {skipped[0]:,}"]
    return _with_response(timeline, curves, outliers[-1]) if outliers else []


def _end(finding: Finding) -> float:
    return math.inf if finding.end is None else finding.end


def _dropped(curves: Curves) -> list[int]:
    """By a guard, and not by loss scaling."""
    return sorted({*curves.skipped} - {*curves.overflowed})


def _skipped_since(step: float, curves: Curves) -> list[str]:
    count = sum(skipped > step for skipped in _dropped(curves))
    return [f"skipping has dropped {plural(count, 'step')} since then"] if count else []


def _with_response(timeline: Timeline, curves: Curves, outlier: Finding) -> list[str]:
    """What the guards did in that step, by what they logged."""
    log = timeline.history.at(int(outlier.step))
    if log["skipped"] == 1:
        return [describe(outlier, curves), "that step was skipped"]
    acts = []
    if log.get(CHANGED) == 1:
        acts.append("your guard changed that step")
    if log["clipped"] == 1:
        acts.append(f"clipping cut its norm to {precise(log['clip_limit'])}")
    if log.get("optimizer_update_divisor", 1) > 1:
        acts.append("update clipping slowed the step")
    return [describe(outlier, curves), *(acts or ["no guard shortened or skipped it"])]
