"""Strict readers for the parts that links and files are made of."""

from dataclasses import fields
from typing import Any

from stability.errors import InputError
from stability.training.plan import EVENT_KINDS, BadBatch, Event, Plan
from stability.training.settings import settings_from

BRANCH_NAMES = ("A", "B", "C", "D")
MAX_EVENTS = 200


def plan_from(value: Any) -> Plan:
    given = object_with(value, "A branch", {"settings", "events", "step"})
    settings, events = given.get("settings", {}), given.get("events", [])
    if not isinstance(settings, dict):
        raise InputError("settings must be an object.")
    if not isinstance(events, list) or len(events) > MAX_EVENTS:
        raise InputError(f"events must be a list of at most {MAX_EVENTS}.")
    return Plan(settings_from(settings), tuple(map(_event, events)))


def _event(value: Any) -> Event:
    if not isinstance(value, dict) or value.get("kind") not in list(EVENT_KINDS):
        raise InputError(f"An event's kind must be {' or '.join(EVENT_KINDS)}.")
    kind = EVENT_KINDS[value["kind"]]
    names = [field.name for field in fields(kind)]
    given = object_with(value, f"A {value['kind']} event", {"kind", *names})
    optional = {"count": 1} if kind is BadBatch else {}
    return kind(*((optional | given).get(name) for name in names))  # type: ignore[arg-type]


def object_with(value: Any, what: str, allowed: set[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{what} must be an object.")
    if unknown := sorted(value.keys() - allowed):
        raise InputError(f"{what} cannot have {unknown[0]!r:.40}.")
    return value


def optional_text(given: dict[str, Any], name: str) -> str | None:
    value = given.get(name)
    if value is None or isinstance(value, str):
        return value
    raise InputError(f"{name} must be text.")
