"""A 5,376-parameter transformer to break and rescue."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stability.errors import InputError

if TYPE_CHECKING:
    from stability.sweeping import sweep
    from stability.training.api import BadBatch, Change, Drop, Timeline, train

__all__ = ["BadBatch", "Change", "Drop", "InputError", "Timeline", "sweep", "train"]


def __getattr__(name: str) -> Any:
    """The trainer is loaded at its first use: reading a log must not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module 'stability' has no attribute {name!r}")
    module = "sweeping" if name == "sweep" else "training.api"
    return getattr(import_module(f"stability.{module}"), name)


def __dir__() -> list[str]:
    return __all__
