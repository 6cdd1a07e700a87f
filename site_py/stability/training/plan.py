"""A run as a value: settings and timed events decide it completely."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from stability.errors import InputError
from stability.training.settings import (
    MAX_STEPS,
    SPECS,
    Settings,
    changed_from,
    checked,
    settings_from,
    whole_number,
)
from stability.training.spec import Value
from stability.training.text import spell

MAX_BAD_TEXT = 144
MAX_BAD_BATCHES = 1000
MAX_CODE = 20_000


@dataclass(frozen=True)
class BadBatch:
    """Replaces `count` batches in a row with `text`, repeated.

    It sits in the data stream, so dropping the batches around it drops it too. Until batches
    are dropped, batch n is the one that step n trains on.
    """

    batch: int
    text: str = "@"
    count: int = 1

    def __post_init__(self) -> None:
        _keep_whole(self, "batch")
        count = whole_number("The number of bad batches", self.count, 1, MAX_BAD_BATCHES)
        object.__setattr__(self, "count", count)
        if not isinstance(self.text, str) or not 0 < len(self.text) <= MAX_BAD_TEXT:
            raise InputError(f"A bad batch needs a text of 1 to {MAX_BAD_TEXT} characters.")
        text, dropped = spell(self.text)
        if dropped or not text:
            raise InputError("A bad batch can hold only a–z, digits, spaces and punctuation.")
        object.__setattr__(self, "text", text[:MAX_BAD_TEXT])

    @property
    def batches(self) -> range:
        return range(self.batch, self.batch + self.count)


@dataclass(frozen=True)
class Change:
    """From `step` on, the setting `name` is `value`."""

    step: int
    name: str
    value: Value

    def __post_init__(self) -> None:
        _keep_whole(self, "step")
        object.__setattr__(self, "value", checked(self.name, self.value))


@dataclass(frozen=True)
class Drop:
    """At `step`, the data stream jumps over `count` batches."""

    step: int
    count: int

    def __post_init__(self) -> None:
        _keep_whole(self, "step")
        object.__setattr__(
            self, "count", whole_number("The number of batches", self.count, 1, MAX_STEPS)
        )


@dataclass(frozen=True)
class OwnGuard:
    """From `step` on, the reader's guard is this Python. With no code, there is none."""

    step: int
    code: str = field(repr=False)

    def __post_init__(self) -> None:
        _keep_whole(self, "step")
        if not isinstance(self.code, str) or len(self.code) > MAX_CODE:
            raise InputError(f"A guard must be text, of {MAX_CODE:,} characters at most.")
        # Python takes a lone carriage return for a new line, and a reader would not see one.
        code = re.sub(r"\r\n?", "\n", self.code).encode(errors="replace").decode()
        object.__setattr__(self, "code", code if code.strip() else "")


Event = BadBatch | Change | Drop | OwnGuard
EVENT_KINDS: dict[str, type[Event]] = {
    "bad-batch": BadBatch,
    "change": Change,
    "drop": Drop,
    "guard": OwnGuard,
}


def _keep_whole(event: Event, name: str) -> None:
    object.__setattr__(event, name, whole_number(name, getattr(event, name), 0, MAX_STEPS))


@dataclass(frozen=True)
class Plan:
    settings: Settings = field(default_factory=Settings)
    events: tuple[Event, ...] = ()

    def with_events(self, *events: Event) -> "Plan":
        return Plan(self.settings, (*self.events, *events))

    def changed(self, step: int, name: str, value: Value) -> "Plan":
        """With the setting `name` at `value` from `step` on, in place of any later change to it."""
        change = Change(step, name, value)
        if getattr(self.settings_at(step), name) == change.value and not self.changes(name, step):
            return self
        kept = tuple(
            event
            for event in self.events
            if not (isinstance(event, Change) and event.name == name and event.step >= step)
        )
        if step == 0:
            return Plan(_applied(change, self.settings), kept)
        undone = getattr(self.settings_at(step - 1), name) == change.value
        return Plan(self.settings, kept if undone else (*kept, change))

    def guarded(self, step: int, code: str) -> "Plan":
        """With this guard from `step` on, in place of any later one."""
        guard = OwnGuard(step, code)
        kept = tuple(e for e in self.events if not (isinstance(e, OwnGuard) and e.step >= step))
        plan = Plan(self.settings, kept)
        return plan if plan.guard_at(step) == guard.code else plan.with_events(guard)

    def guard_at(self, step: int) -> str:
        """The code of the reader's guard at `step`; empty if there is none."""
        return next((guard.code for guard in reversed(self._guards) if guard.step <= step), "")

    @property
    def codes(self) -> list[str]:
        """All the code that carrying this out could run."""
        return list(dict.fromkeys(guard.code for guard in self._guards if guard.code))

    @cached_property
    def _guards(self) -> list[OwnGuard]:
        return sorted((e for e in self.events if isinstance(e, OwnGuard)), key=lambda e: e.step)

    def changes(self, name: str, after: int = -1) -> list[Change]:
        """The changes to the setting `name` that come later than step `after`."""
        return [
            e for e in self.events if isinstance(e, Change) and e.name == name and e.step > after
        ]

    def settings_at(self, step: int) -> Settings:
        """The settings that `step` trains with."""
        return next(settings for start, settings in reversed(self._eras) if start <= step)

    @cached_property
    def steps(self) -> int:
        """The step at which the run is over."""
        end = self.settings.steps
        for start, settings in self._eras:
            if start <= end:
                end = max(start, settings.steps)
        return end

    @property
    def all_settings(self) -> list[Settings]:
        """Each set that is in force at some time, in order."""
        starts = sorted({start for start, _ in self._eras if start <= self.steps})
        return [self.settings_at(start) for start in starts]

    def batch_at(self, step: int) -> int:
        """Where in the data stream `step` reads."""
        return step + sum(e.count for e in self.events if isinstance(e, Drop) and e.step <= step)

    def bad_text_at(self, step: int) -> str | None:
        return self._bad_texts.get(self.batch_at(step))

    @cached_property
    def bad_steps(self) -> list[int]:
        """The steps that meet a bad batch, in order."""
        starts = sorted({0} | {event.step for event in self.events if isinstance(event, Drop)})
        batches, steps = sorted(self._bad_texts), []
        for start, end in zip(starts, [*starts[1:], math.inf], strict=True):
            offset = self.batch_at(start) - start
            first, last = (bisect_left(batches, step + offset) for step in (start, end))
            steps += [batch - offset for batch in batches[first:last]]
        return steps

    @cached_property
    def turning_points(self) -> set[int]:
        """They include every step at which an event begins or ends."""
        timed = {0, *(event.step for event in self.events if not isinstance(event, BadBatch))}
        offsets = {self.batch_at(step) - step for step in timed}
        bad = (event.batches for event in self.events if isinstance(event, BadBatch))
        ends = {end for batches in bad for end in (batches.start, batches.stop)}
        return timed | {end - offset for end in ends for offset in offsets if end >= offset}

    @cached_property
    def _bad_texts(self) -> dict[int, str]:
        bad = [event for event in self.events if isinstance(event, BadBatch)]
        return {batch: event.text for event in bad for batch in event.batches}

    @cached_property
    def _eras(self) -> list[tuple[int, Settings]]:
        eras = [(0, self.settings)]
        changes = [event for event in self.events if isinstance(event, Change)]
        for change in sorted(changes, key=lambda change: change.step):
            eras.append((change.step, _applied(change, eras[-1][1])))
        return eras


def _applied(change: Change, settings: Settings) -> Settings:
    return settings_from(vars(settings) | {change.name: change.value})


def encode_plan(plan: Plan, defaults: bool = False) -> dict[str, Any]:
    """As JSON values. Without `defaults`, it stays the same when a setting is added."""
    every = {name: getattr(plan.settings, name) for name in SPECS}
    return {
        "settings": every if defaults else changed_from(Settings(), plan.settings),
        "events": [_encode_event(event) for event in plan.events],
    }


def _encode_event(event: Event) -> dict[str, Any]:
    kind = next(name for name, each in EVENT_KINDS.items() if isinstance(event, each))
    encoded = {"kind": kind, **asdict(event)}
    if isinstance(event, BadBatch) and event.count == 1:
        del encoded["count"]
    return encoded


def given_events(arguments: Iterable[object]) -> tuple[Event, ...]:
    """The events that a caller passed, singly or in lists. Anything else is an error."""
    flat = [e for each in arguments for e in (each if isinstance(each, list | tuple) else [each])]
    if strays := [each for each in flat if not isinstance(each, Event)]:
        raise InputError(
            f"{strays[0]!r:.40} is not a BadBatch, a Change or a Drop. "
            "Give anything else by name, as in lr=0.1 or text=…."
        )
    return tuple(each for each in flat if isinstance(each, Event))


def require_reached(events: Iterable[Event], plan: Plan) -> None:
    """An event that comes after the end would do nothing, and its absence could pass unseen."""
    last = plan.steps - 1
    for event in events:
        if isinstance(event, BadBatch):
            reached = event.batch <= plan.batch_at(last)
        else:
            ends_the_run = isinstance(event, Change) and event.name == "steps"
            reached = event.step <= last + ends_the_run
        if not reached:
            raise InputError(f"{event} would never happen: the run's last step is {last:,}.")


def first_difference(one: Plan, other: Plan) -> int:
    """The first step that the two plans would take differently; past any run's end if none."""

    def reading(plan: Plan, step: int) -> object:
        return (
            plan.settings_at(step),
            plan.batch_at(step),
            plan.bad_text_at(step),
            plan.guard_at(step),
        )

    steps = sorted(one.turning_points | other.turning_points)
    return next((s for s in steps if reading(one, s) != reading(other, s)), MAX_STEPS + 1)
