"""Three challenges. Each is judged on the run that the reader really made."""

from collections.abc import Callable
from dataclasses import dataclass

from stability.experiments.presets import PRESETS
from stability.training.plan import Change, Drop, Plan
from stability.training.settings import SPECS, Value
from stability.training.timeline import Timeline
from stability.wording import figure

Idea = Callable[[Plan, int], Plan]
"""Given the preset's plan and the step at which it starts, the plan to try."""


@dataclass(frozen=True)
class Challenge:
    title: str
    rules: str
    preset: str
    fixed: tuple[str, ...]
    """Settings that must stay as the preset has them, throughout."""
    loss: float
    ideas: dict[str, Idea]
    score: float = float("inf")


def _set(name: str, value: Value) -> Idea:
    return lambda plan, step: plan.changed(step, name, value)


CHALLENGES = {
    "survive": Challenge(
        "Survive the bad batch",
        "Meet the bad batch and finish the run, without changing the optimiser.",
        "bad-batch",
        ("optimizer", "steps"),
        2.7,
        {
            "z-loss": _set("z_loss", 1e-3),
            "Clipping": _set("clip", 1),
            "QK-norm": _set("qk_norm", True),
        },
    ),
    "high-rate": Challenge(
        "Keep the high rate",
        "Train at the same learning rate throughout, without letting attention collapse.",
        "collapse",
        ("optimizer", "lr", "schedule", "steps"),
        2.5,
        {
            "Tighter clipping": _set("clip", 0.1),
            "z-loss": _set("z_loss", 1e-3),
            "QK-norm": _set("qk_norm", True),
        },
        score=300,
    ),
    "no-guards": Challenge(
        "No data to blame",
        "Get past a spike that has no bad batch, with the same optimiser and no gradient guard.",
        "spike",
        ("optimizer", "steps", "clip", "skip", "zclip"),
        2.7,
        {
            "Drop 200 batches": lambda plan, step: plan.with_events(Drop(step, 200)),
            "Halve the rate": lambda plan, step: plan.changed(step, "lr", plan.settings.lr / 2),
            "Another seed": _set("seed", 2),
        },
    ),
}


def judge(challenge: Challenge, timeline: Timeline) -> tuple[bool | None, str]:
    """Whether the run passed, or None if it is too soon to say; and why."""
    plan, original = timeline.plan, PRESETS[challenge.preset].plan
    for step in [0, *(event.step for event in plan.events if isinstance(event, Change))]:
        for name in challenge.fixed:
            if getattr(plan.settings_at(step), name) != getattr(original.settings, name):
                return (
                    False,
                    f"it changes the {SPECS[name].label} setting, which is against the rules",
                )
    met = {(step, plan.bad_text_at(step)) for step in plan.bad_steps}
    if any((step, original.bad_text_at(step)) not in met for step in original.bad_steps):
        return False, "it dodges the bad batch, which is against the rules"
    if timeline.diverged_at is not None:
        return False, f"it diverged at step {timeline.diverged_at:,}"
    if not timeline.run.finished:
        return None, f"run it to step {plan.steps:,}"
    last = timeline.probe()
    if last.max_score > challenge.score:
        return False, f"its largest score ended at {figure(last.max_score)}"
    return last.val_loss < challenge.loss, f"it finished with a loss of {figure(last.val_loss)}"
