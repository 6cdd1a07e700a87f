"""Between the lab's inputs and its settings. A guard with a strength has a checkbox, `NAME_on`."""

from collections.abc import Iterable, Mapping
from typing import TypedDict

from stability.errors import InputError, naming
from stability.lab.state import LAB_STEPS
from stability.training.plan import Plan
from stability.training.settings import (
    KINDS,
    SPECS,
    Settings,
    acts,
    allowed,
    checked,
    typed,
    whole_number,
)
from stability.training.spec import Value

Strengths = Mapping[str, float]
"""What ticking each guard's box turns it on with."""

USUAL: Strengths = {name: spec.usual for name, spec in SPECS.items() if spec.usual}


def remembered(strengths: Strengths, history: Iterable[Settings]) -> Strengths:
    """Each guard's latest strength, so that unticking and ticking it changes nothing."""
    for settings in history:
        strengths = {name: getattr(settings, name) or old for name, old in strengths.items()}
    return strengths


class Inputs(TypedDict):
    controls: dict[str, str]
    idle: list[str]
    """Those that have no effect at present."""
    clock: tuple[int, int]
    """Its step, and its end."""


def inputs(plan: Plan, step: int, strengths: Strengths = USUAL, **switches: bool) -> Inputs:
    """What every input is to hold at `step`, as `controls.js` takes it."""
    settings = plan.settings_at(step)
    controls = _controls(settings, strengths) | {n: "on" * on for n, on in switches.items()}
    return {"controls": controls, "idle": _idle(settings), "clock": (step, plan.steps)}


def _controls(settings: Settings, strengths: Strengths) -> dict[str, str]:
    values = {}
    for name, spec in SPECS.items():
        value = getattr(settings, name)
        if KINDS[name] is bool or spec.usual:
            values[f"{name}_on" if spec.usual else name] = "on" if value else ""
        if KINDS[name] is not bool:
            values[name] = str(value or strengths.get(name, value)).removesuffix(".0")
    return values


def _idle(settings: Settings) -> list[str]:
    """The inputs that have no effect under these settings."""
    return [
        name
        for name, spec in SPECS.items()
        if not acts(name, settings) or (spec.usual and not getattr(settings, name))
    ]


def setting(control: str, text: str, strengths: Strengths) -> tuple[str, Value]:
    """The setting and the value that an input's new content stands for."""
    name = control.removesuffix("_on")
    if name != control:
        return name, strengths[name] if text else 0.0
    if KINDS[name] is bool:
        return name, bool(text)
    return name, value_of(name, text)


def value_of(name: str, text: str) -> Value:
    """What was typed for a setting, or an error in the lab's words."""
    title = SPECS[name].title
    with naming(title):
        value = typed(name, text)
    if name == "steps":
        return whole_number(title, value, 1, LAB_STEPS)
    try:
        return checked(name, value)
    except InputError:
        raise InputError(f"{title} must be {allowed(name)}, not {text.strip()[:20]}.") from None
