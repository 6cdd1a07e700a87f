"""The lab's frame."""

from collections.abc import Container
from weakref import WeakKeyDictionary

import numpy as np

from stability.charts.heads import SAMPLE_TEXT, head_grid
from stability.diagnosis.outcome import Outcome, assess
from stability.diagnosis.outcome.rules import largest_rise
from stability.diagnosis.outcome.words import loss_name, outcome_in_words
from stability.lab import labels
from stability.lab.bench import View
from stability.lab.challenges import exercise_of
from stability.lab.state import Branch, LabState
from stability.markup import Html, join, options, swatch, tag
from stability.model.decoder import forward
from stability.model.probes import Probe
from stability.model.random import uniforms
from stability.model.sampling import sample
from stability.training.examine import curves_of, safe_step
from stability.training.history import MEASURES
from stability.training.runner import Runner
from stability.training.schedules import learning_rate
from stability.training.text import decode, encode
from stability.training.timeline import Timeline
from stability.widgets.lab.buttons import button, remover
from stability.widgets.lab.caption import caption
from stability.widgets.lab.charts import charts
from stability.widgets.lab.verdict import question, rules, verdict
from stability.widgets.widget import Frame, Readout
from stability.wording import figure, plural, precise

PROMPT = "the "
SAMPLE_DRAWS = uniforms(0, 0, 48)
DETAILS = ("heads", "sample")
"""The parts that a frame may leave out, and so leave as they were."""
_ENDINGS: WeakKeyDictionary[Timeline, str] = WeakKeyDictionary()
"""A run that is over never changes."""


def frame(lab: LabState, view: View, details: Container[str] = DETAILS) -> Frame:
    """Until the clock's step has been replayed, the slots that need its weights are left out."""
    shown: Frame = {
        "step": Readout(lab.step, f"step {lab.step:,}"),
        "branches": _branches(lab),
        "events": _events(lab),
        "beside": _others(lab),
        "rewind": _rewind(lab),
        "verdict": verdict(lab),
        "rules": rules(lab),
        "text_in_use": _text_in_use(lab),
        "result": _result(lab),
        "question": question(lab),
        "effect": _effect(lab, view.afresh),
        **charts(lab, view),
    }
    run = lab.shown()
    if run is not None:
        probe = run.probe()
        hints = not exercise_of(lab)
        shown["caption"] = caption(lab.timeline, lab.step, probe, hints)
        return shown | _measures(lab, run, probe, details)
    if not lab.branch.behind:
        return shown | {"caption": f"Going back to step {lab.step:,}…"}
    # A link can take seconds to catch up; till then the last experiment's values must not stay.
    run = lab.timeline.run
    shown["caption"] = join(
        f"Training up to step {lab.step:,}… ",
        tag("progress", value=run.state.step, max=lab.step, aria_label="Steps trained"),
    )
    return shown | _measures(lab, run, run.probe(), details)


def _measures(lab: LabState, run: Runner, probe: Probe, details: Container[str]) -> Frame:
    """The slots that describe `run` at its present step."""
    step, logs = run.state.step, lab.timeline.history
    shown: Frame = {"step": Readout(step, f"step {step:,}")}
    values = probe._asdict()
    for name in MEASURES:
        # At the newest step there is no gradient yet, so the one before it stands in.
        values[name] = logs.at(min(step, len(logs) - 1))[name] if len(logs) else None
    latest = min(step, run.plan.steps - 1)
    values["rate"] = learning_rate(run.plan.settings_at(latest), latest)
    on_training = run.plan.settings_at(step).memorises and len(logs)
    values["loss"] = values["train_loss" if on_training else "val_loss"]
    for name, value in values.items():
        shown[name] = Readout(np.nan, "–") if value is None else Readout(value, precise(value))
    if values["update_norm"] == 0:
        shown["update_norm"] = Readout(0, "not applied")
    shown["glance"] = f"Loss {figure(values['loss'])} · largest score {figure(probe.max_score)}"
    if step == lab.timeline.diverged_at:
        shown["glance"] = "Diverged"
    with np.errstate(all="ignore"):
        if "heads" in details:
            shown["heads"] = _heads(run, f"branch-{lab.active}")
        if "sample" in details:
            written = sample(run.parameters(), run.options, encode(PROMPT), SAMPLE_DRAWS)
            shown["sample"] = join(tag("b", PROMPT), decode(written).replace("\n", "↵"))
    return shown


def _effect(lab: LabState, afresh: bool) -> str:
    """What changing a setting would do, as `LabState.revise` decides it."""
    step = 0 if afresh else lab.step_to_change
    if step >= lab.branch.attempted:
        how = "from this step on" if step else "which has not started"
        return f"A change alters this run, {how}."
    exercise = exercise_of(lab)
    extends = lab.can_extend and not afresh and not (exercise and "steps" in exercise.locked)
    exception = " More steps extend this one." if extends else ""
    if not lab.free_name:
        return f"A change needs a new run: remove one of the four.{exception}"
    where = "this step" if step == lab.step and step else f"step {step:,}"
    this_one = exception or " This one stays."
    return f"A change starts another run, {lab.free_name}, at {where}.{this_one}"


def _branches(lab: LabState) -> Html:
    described = labels.branches(lab.plans)
    rows = []
    for name, branch in lab.branches.items():
        letter = swatch(f"branch-{name}", tag("b", name))
        parts = letter, tag("span", described[name]), tag("small", fate(branch))
        pressed = str(name == lab.active).lower()
        choice = button("select", name, *parts, aria_pressed=pressed)
        removal = remover("remove", name, f"branch {name}") if len(lab.branches) > 1 else ""
        rows.append(tag("li", choice, removal))
    return join(*rows)


def _others(lab: LabState) -> Html:
    others = [name for name in reversed(lab.branches) if name != lab.active]
    return options({"": "no other branch"} | {name: f"branch {name}" for name in others}, "")


def fate(branch: Branch) -> str:
    timeline = branch.timeline
    if branch.behind:
        return f"training, {timeline.step / branch.goal:.0%}"
    if not timeline.run.finished:
        return ""
    if timeline not in _ENDINGS:
        _ENDINGS[timeline] = _ending(timeline)
    return _ENDINGS[timeline]


def _ending(timeline: Timeline) -> str:
    curves = curves_of(timeline)
    assessment = assess(curves)
    if assessment.outcome is Outcome.DIVERGED:
        return f"diverged at step {timeline.step:,}"
    ending = f"ended with {loss_name(curves)} {figure(curves.loss.values[-1])}"
    if assessment.spikes:
        ending += f", after {plural(len(assessment.spikes), 'spike')}"
    if assessment.worst is Outcome.SURVIVED:
        return ending
    return f"{outcome_in_words(assessment)}; {ending}"


def _events(lab: LabState) -> Html:
    """Those that an exercise came with cannot be removed."""
    plan, exercise = lab.timeline.plan, exercise_of(lab)
    given = exercise.plan.events if exercise else ()
    rows = []
    for place, event in enumerate(plan.events):
        words = labels.event(event, plan)
        removal = "" if event in given else remover("forget", place, words)
        rows.append(tag("li", tag("span", words), removal))
    return join(*rows)


def _result(lab: LabState) -> Html:
    """The numbers that the other pages give for this run. They have none for another text."""
    if not lab.at_end or lab.has_own_text or lab.timeline.diverged_at is not None:
        return join()
    if (curves := curves_of(lab.timeline)).memorised:
        rise = largest_rise(curves)
        return join(
            "The most that the training loss rose above its best, as in the site's tables: ",
            tag("data", figure(rise), value=repr(rise)),
            ".",
        )
    loss, score, *_ = lab.timeline.validation()
    return join(
        "On the whole validation text, as in the site's tables: loss ",
        tag("data", figure(loss), value=repr(loss)),
        f", largest score {figure(score)}. The rest here uses a sample.",
    )


def _rewind(lab: LabState) -> Html:
    if not lab.at_end:
        return join()
    step = safe_step(lab.timeline)
    return button("seek", step, f"Go back to step {step:,}", data_live_only="")


def _heads(run: Runner, colour: str) -> Html:
    patterns = forward(run.parameters(), encode(SAMPLE_TEXT)[None], run.options).patterns
    cells = []
    for block, pattern in enumerate(patterns, start=1):
        for head, weights in enumerate(pattern.weights[0], start=1):
            name = f"Block {block}, head {head}"
            finite = np.isfinite(weights).all()
            grid = head_grid(weights, SAMPLE_TEXT, colour, name) if finite else "overflowed"
            cells.append(tag("div", tag("p", name), grid))
    return join(*cells)


def _text_in_use(lab: LabState) -> str:
    if not lab.has_own_text:
        return "Training on Alice's Adventures in Wonderland."
    return f"Training on your text, “{lab.corpus.text[:30]}…”: {lab.corpus.describe()}"
