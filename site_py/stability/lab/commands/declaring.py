"""What a command is."""

from collections.abc import Awaitable, Callable
from enum import Enum, auto
from typing import Any, NamedTuple, TypedDict

from stability.lab.bench import Bench
from stability.lab.sweeps.sweeper import Order


class Kind(Enum):
    VIEW = auto()
    """Changes nothing in the experiment, and works while one waits to be opened."""
    MOVE = auto()
    """Moves through an open experiment, or adds to it: steps, results, or words."""
    EDIT = auto()
    """Changes the branches or the sweep of an open experiment."""
    REPLACE = auto()
    """Puts another experiment in its place."""
    UNDO = auto()


class Drawing(Enum):
    """How much of the runs' frame a command needs."""

    WHOLE = auto()
    HURRIED = auto()
    """It must come at once, and can do without what is slow to draw."""
    IF_BUSY = auto()
    """The command leaves the runs alone."""


class Result(TypedDict, total=False):
    """What a command adds to the reply."""

    notice: str
    download: tuple[str, str]
    """A file's name and content."""
    order: Order
    text: tuple[str, str]
    """The digest and content of a reader's text, for the page to keep."""


Action = Callable[[Bench, Any], Awaitable[Result | None]]


class Command(NamedTuple):
    kind: Kind
    act: Action
    drawing: Drawing


COMMANDS: dict[str, Command] = {}


def command(kind: Kind, drawing: Drawing = Drawing.WHOLE) -> Callable[[Action], Action]:
    def declare(act: Action) -> Action:
        COMMANDS[act.__name__.removesuffix("_")] = Command(kind, act, drawing)
        return act

    return declare
