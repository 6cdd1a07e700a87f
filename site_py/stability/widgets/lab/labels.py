"""Plans and their differences, in words."""

from stability.training.plan import BadBatch, Change, Drop, Event, Plan
from stability.training.settings import KINDS, SPECS, Settings, Value
from stability.widgets.heads import visible
from stability.wording import plural

CHOICES = {"adamw": "AdamW", "momentum": "Momentum", "cosine": "Cosine", "constant": "Constant"}
SHOWN_DIFFERENCES = 3


def setting(name: str, value: Value) -> str:
    spec = SPECS[name]
    if spec.choices:
        return f"{value} schedule" if name == "schedule" else CHOICES[str(value)]
    if name == "steps":
        return plural(int(value), "step")
    if KINDS[name] is bool or (spec.usual and not value):
        return f"{spec.label} {'on' if value else 'off'}"
    return f"{spec.label} {value:,.10g}"


def event(happening: Event, plan: Plan) -> str:
    match happening:
        case Change(step, name, value):
            return f"{setting(name, value)} from step {step:,}"
        case Drop(step, count):
            return f"{plural(count, 'batch', 'es')} dropped at step {step:,}"
        case BadBatch(batch, text):
            steps = [step for step in plan.bad_steps if plan.batch_at(step) == batch]
            when = f"at step {steps[0]:,}" if steps else "among the dropped ones"
            return f"bad batch “{visible(text[:12])}{'…' * (len(text) > 12)}” {when}"


def branch(name: str, plans: dict[str, Plan]) -> str:
    """The first branch is described in full, and the others by how they differ from it."""
    first, plan = next(iter(plans)), plans[name]
    if name == first:
        return summary(plan)
    twin = next(other for other in plans if plans[other] == plan)
    if twin != name:
        return f"A copy of {twin}, with nothing changed"
    return f"As {first}, but {difference(plan, plans[first])}"


def summary(plan: Plan) -> str:
    parts = [setting(name, getattr(plan.settings, name)) for name in ("optimizer", "lr")]
    # Clipping is on by default, but is a guard like the others, so it is named when it is on.
    plain = Settings(optimizer=plan.settings.optimizer, lr=plan.settings.lr, clip=0)
    changes = [event(e, plan) for e in plan.events if isinstance(e, Change)]
    return ", ".join(parts + _changed_settings(plan.settings, plain) + _shortened(changes))


def _shortened(parts: list[str]) -> list[str]:
    hidden = len(parts) - SHOWN_DIFFERENCES
    return parts if hidden < 2 else [*parts[:SHOWN_DIFFERENCES], f"{hidden} more changes"]


def difference(plan: Plan, reference: Plan) -> str:
    parts = _changed_settings(plan.settings, reference.settings)
    parts += [event(e, plan) for e in plan.events if e not in reference.events]
    parts += [f"without {event(e, reference)}" for e in reference.events if e not in plan.events]
    return ", ".join(_shortened(parts)) or "its events in another order"


def _changed_settings(settings: Settings, reference: Settings) -> list[str]:
    changed = [name for name in SPECS if getattr(settings, name) != getattr(reference, name)]
    return [setting(name, getattr(settings, name)) for name in changed]
