"""The guards that act on a step. Each is one module here, with its name in `STAGES`.

A module has `SETTINGS`, and any of `on_gradient`, `on_update` and `on_weights`. These run on
every step, also while the guard is off, so that one turned on midway knows the run so far.
"""

from importlib import import_module

from stability.training.context import Hook
from stability.training.spec import Spec

# In the order in which they run.
STAGES = (
    "skip",
    "zclip",
    "clip",
    "qk_clip",
)

_MODULES = {name: import_module(f"{__name__}.{name}") for name in STAGES}


def _hooks(kind: str) -> dict[str, Hook]:
    return {name: getattr(each, kind) for name, each in _MODULES.items() if hasattr(each, kind)}


ON_GRADIENT, ON_UPDATE, ON_WEIGHTS = map(_hooks, ("on_gradient", "on_update", "on_weights"))
SETTINGS: dict[str, Spec] = {
    name: spec for each in _MODULES.values() for name, spec in each.SETTINGS.items()
}
