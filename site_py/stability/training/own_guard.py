"""A reader's guard: a file of Python, run as one more stage."""

import hashlib
import random
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from stability.errors import InputError
from stability.model.arrays import Array
from stability.model.parameters import named
from stability.training import snapshots
from stability.training.context import Context, Hook
from stability.training.stages import ON_GRADIENT, ON_UPDATE

STAGE = "guard"
CHANGED = "own_guard_changed"
"""Logged as 1 at each step whose gradient or update the guard altered."""
HOOKS = ("on_gradient", "on_update")
MAX_CURVES = 8
MAX_MEMORY_BYTES = 5_000_000
_FILE = "<your guard>"


class GuardError(InputError):
    """The reader's code is at fault. The step in which it was has not been taken."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


@dataclass
class GuardContext:
    """What a guard is given. `docs/guards.md` describes it."""

    step: int
    loss: float
    rate: float
    weights: Array
    memory: dict[Any, Any]
    log: Callable[..., None]
    named = staticmethod(named)


class Guard:
    """All that it remembers is kept in the run's state, so no run can leak into another."""

    def __init__(self, code: str) -> None:
        self._code = code
        self._module = ModuleType(f"guard_{hashlib.sha256(code.encode()).hexdigest()[:16]}")
        # Dataclasses and enums look for it there.
        sys.modules[self._module.__name__] = self._module
        with self._running("as it was loaded", seed=0):
            exec(compile(code, _FILE, "exec"), vars(self._module))
        names = {name for name in vars(self._module) if name.startswith("on_")}
        if not names & set(HOOKS):
            raise GuardError(f"A guard must define {' or '.join(HOOKS)}.")
        if strays := [name for name in names - set(HOOKS) if callable(vars(self._module)[name])]:
            raise GuardError(f"{strays[0]} would never be called: use {' or '.join(HOOKS)}.")
        self._first = self._frozen({})
        self.stages = self._hook("on_gradient") | ON_GRADIENT, self._hook("on_update") | ON_UPDATE
        """For the gradient and for the update: its own, then the built-in ones."""

    def _hook(self, name: str) -> dict[str, Hook]:
        return {STAGE: partial(self._call, name)} if name in vars(self._module) else {}

    def _call(self, name: str, vector: Array, context: Context) -> Array | None:
        memory = snapshots.restore(self._module, context.memory.get("kept", self._first).tobytes())
        weights = context.weights.copy()
        weights.flags.writeable = False
        given = GuardContext(context.step, context.loss, context.rate, weights, memory, context.log)
        when = f"at step {context.step:,}"
        with self._running(when, seed=[context.settings.seed, context.step, HOOKS.index(name)]):
            result = vars(self._module)[name](vector.copy(), given)
        context.memory["kept"] = self._frozen(given.memory)
        if sum(key.startswith(f"{STAGE}_") for key in context.record) > MAX_CURVES:
            raise GuardError(f"Your guard logged over {MAX_CURVES} curves {when}.")
        if result is None:
            return None
        checked = _checked(result, vector, f"{when.capitalize()}, {name} returned")
        if not np.array_equal(checked, vector):
            context.record[CHANGED] = 1
        return checked

    def _frozen(self, memory: dict[Any, Any]) -> Any:
        try:
            kept = snapshots.take(self._module, memory)
        except Exception as error:
            name = snapshots.at_fault(self._module) or "context.memory"
            raise GuardError(
                f"Your guard's {name} cannot be kept for going back: {error}."
            ) from None
        if len(kept) > MAX_MEMORY_BYTES:
            raise GuardError(f"Your guard's memory is over {MAX_MEMORY_BYTES // 10**6} MB.")
        return np.frombuffer(kept, dtype=np.uint8)

    @contextmanager
    def _running(self, when: str, seed: int | list[int]) -> Iterator[None]:
        """Random numbers depend only on the seed and the step, so that a run repeats."""
        # Only then, because the browser must download that part of NumPy.
        if "random" in self._code:
            import_module("numpy.random").seed(seed)
            random.seed(str(seed))
        try:
            with redirect_stdout(sys.stderr):  # Standard output may be carrying JSON.
                yield
        except (Exception, SystemExit) as error:
            raise self._blamed(error, when) from None

    def _blamed(self, error: BaseException, when: str) -> GuardError:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == _FILE]
        line, message = frames[-1].lineno if frames else None, str(error)
        if isinstance(error, SyntaxError) and error.filename == _FILE:
            line, message = error.lineno, error.msg
        source = "".join(self._code.split("\n")[(line or 1) - 1 : line or 0]).strip()
        where = f", in line {line}, “{source[:80]}”" if line else ""
        what = f"{type(error).__name__}: {message[:300]}"
        return GuardError(f"Your guard failed {when}{where}. {what}", line)


def _checked(result: object, given: Array, returned: str) -> Array:
    if not isinstance(result, np.ndarray) or result.dtype.kind not in "fiu":
        kind = (
            f"an array of {result.dtype}"
            if isinstance(result, np.ndarray)
            else type(result).__name__
        )
        raise GuardError(f"{returned} {kind}. It must return an array of numbers, or None to skip.")
    if result.shape != given.shape:
        raise GuardError(f"{returned} the shape {result.shape}, and not {given.shape}.")
    bad = ~np.isfinite(result)
    if bad.any() and np.isfinite(given).all():
        first = next(name for name, part in named(bad.astype(np.float64)).items() if part.any())
        raise GuardError(f"{returned} NaN or infinity in {bad.sum():,} places, first in {first}.")
    return np.array(result, dtype=np.float64)


@cache
def loaded(code: str) -> Guard:
    """This runs the code. Whoever calls it must have the reader's consent."""
    return Guard(code)
