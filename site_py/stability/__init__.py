"""A 5,376-parameter transformer to break and rescue."""

from collections.abc import Sequence

from stability.errors import InputError
from stability.training.corpus import Corpus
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
from stability.training.timeline import Timeline

__all__ = ["BadBatch", "Change", "Drop", "InputError", "Timeline", "train"]


def train(*events: Event | Sequence[Event], text: str | None = None, **settings: Value) -> Timeline:
    """Train to the end, or to divergence. `settings` are those of `stability train`."""
    plan = Plan(settings_from(settings), given_events(events))
    require_reached(plan.events, plan)
    return Timeline(plan, None if text is None else Corpus(text)).train()
