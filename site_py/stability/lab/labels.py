"""Plans and their differences, in words."""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping

from stability.training.optimizers import OPTIMIZERS
from stability.training.plan import BadBatch, Change, Drop, Event, OwnGuard, Plan
from stability.training.settings import KINDS, SPECS, Settings, acts, changed_from
from stability.training.spec import Value
from stability.wording import plural, visible

CHOICES = {
    **{choice: choice.capitalize() for spec in SPECS.values() for choice in spec.choices},
    **{choice: choice for choice in SPECS["precision"].choices},
    **{name: optimizer.label for name, optimizer in OPTIMIZERS.items()},
}
_NOUNS = {"schedule": "schedule", "precision": "products"}
_ALWAYS_NAMED = ("optimizer", "lr", "schedule", "warmup", "clip", "steps")
SHOWN_PARTS = 3
SHOWN_CHARACTERS = 12
KEY_CHARACTERS = 36


def setting(name: str, value: Value) -> str:
    spec = SPECS[name]
    if spec.choices:
        return f"{value} {_NOUNS[name]}" if name in _NOUNS else CHOICES[str(value)]
    if name == "steps":
        return plural(int(value), "step")
    if KINDS[name] is bool or (spec.usual and not value):
        return f"{spec.label} {'on' if value else 'off'}"
    return f"{spec.label} {value:,}".removesuffix(".0")


def event(happening: Event, plan: Plan, whole: bool = False) -> str:
    match happening:
        case Change(step, name, value):
            return f"{setting(name, value)} from step {step:,}"
        case OwnGuard(step, code):
            # Its checksum tells one version of the code from the next.
            version = (
                f"own guard #{zlib.crc32(code.encode()) % 16**4:04x}" if code else "no own guard"
            )
            return f"{version} from step {step:,}"
        case Drop(step, count):
            return f"{plural(count, 'batch', 'es')} dropped at step {step:,}"
        case BadBatch(batch, text, count):
            if not whole and len(text) > SHOWN_CHARACTERS:
                text = text[:SHOWN_CHARACTERS] + "…"
            steps = [step for step in plan.bad_steps if plan.batch_at(step) in happening.batches]
            when = f"at step {steps[0]:,}" if steps else f"dropped as batch {batch:,}"
            what = "bad batch" if count == 1 else plural(count, "bad batch", "es")
            return f"{what} “{visible(text)}” {when}"


def branches(plans: Mapping[str, Plan]) -> dict[str, str]:
    """The first branch is described, and the others by how they differ from it.

    Where that would not tell two plans apart, they are spelled out whole.
    """
    (first, reference), *others = plans.items()
    labels = {first: summary(reference)}
    for name, plan in others:
        twin = next(other for other in plans if plans[other] == plan)
        if twin != name:
            labels[name] = f"A copy of {twin}, with nothing changed"
        elif parts := _differences(plan, reference):
            labels[name] = f"As {first}, but {', '.join(shortened(parts))}"
        else:
            labels[name] = labels[first]

    def is_unclear(name: str) -> bool:
        return any(labels[other] == labels[name] and plans[other] != plans[name] for other in plans)

    return {
        n: summary(plan, whole=True) if is_unclear(n) else labels[n] for n, plan in plans.items()
    }


def in_a_key(name: str, plans: Mapping[str, Plan]) -> str:
    """With how it differs from the first, if that is soon said."""
    difference = ", ".join(_differences(plans[name], next(iter(plans.values()))))
    return f"branch {name}" + f" ({difference})" * (0 < len(difference) <= KEY_CHARACTERS)


def summary(plan: Plan, whole: bool = False) -> str:
    parts = [setting(name, getattr(plan.settings, name)) for name in ("optimizer", "lr")]
    # Clipping is on by default, but is a guard like the others, so it is named when it is on.
    plain = Settings(optimizer=plan.settings.optimizer, lr=plan.settings.lr, clip=0)
    parts += _changed_settings(plan.settings, plain)
    events = [event(each, plan, whole) for each in plan.events]
    return ", ".join(parts + (events if whole else shortened(events)))


def in_full(plan: Plan, hidden: str = "") -> str:
    """For a picture, which must stand alone. It leaves out the setting `hidden`, and the seed."""
    settings = plan.settings
    usual = {name: getattr(settings, name) for name in _ALWAYS_NAMED if acts(name, settings)}
    named = usual | changed_from(Settings(), settings)
    parts = [setting(name, value) for name, value in named.items() if name not in (hidden, "seed")]
    return " · ".join([*parts, *(event(each, plan) for each in plan.events)])


def shortened(parts: list[str]) -> list[str]:
    hidden = len(parts) - SHOWN_PARTS
    return parts if hidden < 2 else [*parts[:SHOWN_PARTS], f"{hidden} more changes"]


def _differences(plan: Plan, reference: Plan) -> list[str]:
    def extra(one: Plan, other: Plan) -> Iterable[Event]:
        return (Counter(one.events) - Counter(other.events)).elements()

    return [
        *_changed_settings(plan.settings, reference.settings),
        *(
            ("another " if each in reference.events else "") + event(each, plan)
            for each in extra(plan, reference)
        ),
        *(
            ("with one less " if each in plan.events else "without ") + event(each, reference)
            for each in extra(reference, plan)
        ),
    ]


def _changed_settings(settings: Settings, reference: Settings) -> list[str]:
    return [setting(name, value) for name, value in changed_from(reference, settings).items()]
