"""What `import stability` offers for training."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from types import ModuleType

from stability.errors import InputError
from stability.training.corpus import Corpus
from stability.training.own_guard import vet
from stability.training.plan import (
    BadBatch,
    Change,
    Drop,
    Event,
    Plan,
    given_events,
    require_reached,
)
from stability.training.settings import settings_from
from stability.training.spec import Value
from stability.training.text import decode_file
from stability.training.timeline import Timeline

__all__ = ["BadBatch", "Change", "Drop", "Timeline", "train"]

Guard = str | PathLike[str] | ModuleType


def train(
    *events: Event | Sequence[Event],
    text: str | None = None,
    guard: Guard | None = None,
    **settings: Value,
) -> Timeline:
    """Train to the end, or to divergence. `settings` are those of `stability train`.

    `guard` is the path of a guard's file, its source, or the module imported from it.
    """
    return Timeline(
        planned(events, guard, settings), None if text is None else Corpus(text)
    ).train()


def planned(events: Iterable[object], guard: Guard | None, settings: Mapping[str, Value]) -> Plan:
    plan = Plan(settings_from(settings), given_events(events))
    require_reached(plan.events, plan)
    plan = plan if guard is None else plan.guarded(0, _source_of(guard))
    for code in plan.codes:
        vet(code)
    return plan


def _source_of(guard: object) -> str:
    if isinstance(guard, str) and "\n" in guard:
        return guard
    path = guard.__file__ if isinstance(guard, ModuleType) else guard
    if not isinstance(path, str | PathLike):
        raise InputError("guard must be a file's path, its source, or a module imported from it.")
    try:
        return decode_file(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
