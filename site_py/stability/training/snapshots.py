"""All that a reader's code can remember, as bytes: going back must restore it wherever it hides.

Besides variables, that is closures, default arguments, and attributes of functions and classes.
Those are restored in place, so a snapshot means something only in the process that took it.
"""

import io
import pickle
from contextlib import suppress
from enum import EnumType
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any

_definitions: dict[int, Any] = {}


class _Pickler(pickle.Pickler):
    module = ""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ModuleType):
            return import_module, (obj.__name__,)
        if not isinstance(obj, FunctionType | type) or obj is _definition:
            return NotImplemented
        is_own = obj.__module__ == self.module and not isinstance(obj, EnumType)
        _definitions[id(obj)] = obj
        insides = (_insides(obj), None, None, _put_back) if is_own else ()
        return _definition, (id(obj),), *insides


def _definition(key: int) -> Any:
    return _definitions[key]


def _attributes(definition: Any) -> dict[str, Any]:
    """Those that can hold state: its methods and its own values, but not Python's machinery."""
    return {
        name: value
        for name, value in vars(definition).items()
        if isinstance(value, FunctionType)
        or not (name.startswith(("__", "_abc")) or hasattr(value, "__get__"))
    }


def _insides(definition: Any) -> tuple[dict[str, Any], dict[int, Any]]:
    attributes, cells = _attributes(definition), {}
    if isinstance(definition, FunctionType):
        attributes |= {
            name: getattr(definition, name) for name in ("__defaults__", "__kwdefaults__")
        }
        for place, cell in enumerate(definition.__closure__ or ()):
            with suppress(ValueError):  # It is empty.
                cells[place] = cell.cell_contents
    return attributes, cells


def _put_back(definition: Any, insides: tuple[dict[str, Any], dict[int, Any]]) -> None:
    attributes, cells = insides
    for name in _attributes(definition).keys() - attributes.keys():
        delattr(definition, name)
    for name, value in attributes.items():
        setattr(definition, name, value)
    for place, value in cells.items():
        definition.__closure__[place].cell_contents = value


def _dumps(value: object, module: ModuleType) -> bytes:
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.module = module.__name__
    pickler.dump(value)
    return file.getvalue()


def _variables(module: ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("__")}


def take(module: ModuleType, memory: object) -> bytes:
    return _dumps((_variables(module), memory), module)


def restore(module: ModuleType, snapshot: bytes) -> Any:
    """Puts `module` back as it was, and returns the memory."""
    variables, memory = pickle.loads(snapshot)
    for name in _variables(module).keys() - variables.keys():
        delattr(module, name)
    vars(module).update(variables)
    return memory


def at_fault(module: ModuleType) -> str:
    """The name of a variable that cannot be kept, if one is why `take` failed."""
    for name, value in _variables(module).items():
        try:
            _dumps(value, module)
        except Exception:
            return name
    return ""
