"""The lab's frame."""

import numpy as np

from stability.model.decoder import forward
from stability.model.probes import Probe
from stability.model.random import uniforms
from stability.model.sampling import sample
from stability.training.corpus import alice
from stability.training.run import Run
from stability.training.settings import KINDS, SPECS, Settings
from stability.training.text import decode, encode
from stability.training.trouble import safe_step
from stability.widgets.heads import SAMPLE_TEXT, head_grid
from stability.widgets.lab import labels
from stability.widgets.lab.bench import Bench
from stability.widgets.lab.challenges import CHALLENGES, judge
from stability.widgets.lab.charts import charts
from stability.widgets.lab.diagnosis import diagnose
from stability.widgets.markup import Html, join, swatch, tag
from stability.widgets.widget import Frame, Readout
from stability.wording import figure, precise

PROMPT = "the "
SAMPLE_DRAWS = uniforms(0, 0, 48)


def frame(bench: Bench, close: bool = False, with_sample: bool = True) -> Frame:
    """Until the clock's step has been replayed, the slots that need its weights are left out."""
    shown: Frame = {
        "step": Readout(bench.step, f"step {bench.step:,}"),
        "branches": _branches(bench),
        "events": _events(bench),
        "rewind": _rewind(bench),
        "verdict": _verdict(bench),
        "text_in_use": _text_in_use(bench),
        **charts(bench, close),
    }
    run = bench.shown()
    if run is not None:
        probe = run.probe()
        caption = diagnose(bench.timeline, bench.step, probe)
        return shown | _measures(bench, run, probe, with_sample) | {"caption": caption}
    if not bench.branch.behind:
        return shown | {"caption": f"Going back to step {bench.step:,}…"}
    # A link can take seconds to catch up; till then the last experiment's values must not stay.
    run = bench.timeline.run
    shown["caption"] = f"Training up to step {bench.step:,}…"
    return shown | _measures(bench, run, run.probe(), with_sample)


def _measures(bench: Bench, run: Run, probe: Probe, with_sample: bool) -> Frame:
    """The slots that describe `run` at its present step."""
    step, logs = run.state.step, bench.timeline.logs()
    shown: Frame = {"step": Readout(step, f"step {step:,}")}
    values = probe._asdict()
    for name in ("train_loss", "grad_norm", "update_norm"):
        # At the newest step there is no gradient yet, so the one before it stands in.
        values[name] = logs[name][: step + 1][-1] if len(logs[name]) else None
    for name, value in values.items():
        shown[name] = Readout(np.nan, "–") if value is None else Readout(value, precise(value))
    if values["update_norm"] == 0:
        shown["update_norm"] = Readout(0, "not applied")
    shown["glance"] = f"Loss {figure(probe.val_loss)} · largest score {figure(probe.max_score)}"
    if step == bench.timeline.diverged_at:
        shown["glance"] = "Diverged"
    with np.errstate(all="ignore"):
        shown["heads"] = _heads(run, f"branch-{bench.active}")
        if with_sample:
            written = sample(run.parameters(), run.guards, encode(PROMPT), SAMPLE_DRAWS)
            shown["sample"] = join(tag("b", PROMPT), decode(written).replace("\n", "↵"))
    return shown


def controls(settings: Settings) -> dict[str, str]:
    """What the settings' inputs hold. A guard with a strength has a checkbox too, `NAME_on`."""
    values = {}
    for name, spec in SPECS.items():
        value = getattr(settings, name)
        if KINDS[name] is bool or spec.usual:
            values[name + "_on" * bool(spec.usual)] = "on" if value else ""
        if KINDS[name] is not bool:
            values[name] = value if spec.choices else f"{value or spec.usual:.10g}"
    return values


def idle_controls(settings: Settings) -> list[str]:
    """The inputs that have no effect under these settings."""
    return [
        name
        for name, spec in SPECS.items()
        if (spec.only_with and getattr(settings, spec.only_with[0]) != spec.only_with[1])
        or (spec.usual and not getattr(settings, name))
    ]


def _button(command: str, value: object, *words: str, **attributes: object) -> Html:
    return tag("button", *words, type="button", data_command=command, value=value, **attributes)


def _remove(command: str, value: object, what: str) -> Html:
    return _button(command, value, "×", aria_label=f"Remove {what}", class_="remove")


def _branches(bench: Bench) -> Html:
    plans = {name: branch.timeline.plan for name, branch in bench.branches.items()}
    rows = []
    for name, branch in bench.branches.items():
        timeline = branch.timeline
        label = labels.branch(name, plans)
        fate = ""
        if timeline.diverged_at is not None:
            fate = f"diverged at step {timeline.diverged_at:,}"
        elif timeline.run.finished:
            fate = f"ended with loss {figure(timeline.probes[max(timeline.probes)].val_loss)}"
        parts = swatch(f"branch-{name}", tag("b", name)), tag("span", label), tag("small", fate)
        pressed = str(name == bench.active).lower()
        choice = _button("select", name, *parts, aria_pressed=pressed)
        removal = _remove("remove", name, f"branch {name}") if len(bench.branches) > 1 else ""
        rows.append(tag("li", choice, removal))
    return join(*rows)


def _events(bench: Bench) -> Html:
    plan = bench.timeline.plan
    described = [labels.event(event, plan) for event in plan.events]
    return join(
        *(tag("li", tag("span", w), _remove("forget", i, w)) for i, w in enumerate(described))
    )


def _rewind(bench: Bench) -> Html:
    if not bench.at_end:
        return join()
    step = 0 if bench.timeline.diverged_at is None else safe_step(bench.timeline)
    return _button("seek", step, f"Go back to step {step:,}", data_live_only="")


def _heads(run: Run, colour: str) -> Html:
    patterns = forward(run.parameters(), encode(SAMPLE_TEXT)[None], run.guards).patterns
    cells = []
    for block, pattern in enumerate(patterns, start=1):
        for head, weights in enumerate(pattern.weights[0], start=1):
            name = f"Block {block}, head {head}"
            finite = np.isfinite(weights).all()
            grid = head_grid(weights, SAMPLE_TEXT, colour, name) if finite else "overflowed"
            cells.append(tag("div", tag("p", name), grid))
    return join(*cells)


def _text_in_use(bench: Bench) -> str:
    if bench.corpus.digest == alice().digest:
        return "Training on Alice's Adventures in Wonderland."
    return f"Training on your text, “{bench.corpus.text[:30]}…”: {bench.corpus.describe()}"


def _verdict(bench: Bench) -> Html:
    if bench.challenge is None or bench.prediction is None:
        return join()
    challenge = CHALLENGES[bench.challenge]
    passed, why = judge(challenge, bench.timeline)
    outcome = {True: "passes", False: "does not pass", None: "is not judged yet"}[passed]
    advice = " Try something else." if passed is False else ""
    return join(
        tag("b", f"{'✓ ' * bool(passed)}{challenge.title}. "),
        f"You predicted: {list(challenge.ideas)[bench.prediction]}. ",
        f"Branch {bench.active} {outcome}: {why}.{advice}",
    )
