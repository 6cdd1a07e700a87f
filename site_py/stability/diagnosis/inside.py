"""What the watch saw inside a model. A plain log can only be guessed from; this is known."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from stability.diagnosis.series import Floats
from stability.wording import figure

FLOAT16_LARGEST = 65_504
PHASES = {
    "forward": "the forward pass",
    "loss": "the loss",
    "backward": "the backward pass",
    "update": "the optimiser's update",
}
BY_BLOCK = {
    "activation": "largest activation",
    "gradient": "gradient norm",
    "update": "update's norm",
    "score": "largest attention score",
    "spread": "spread of scores",
}


class Range(NamedTuple):
    low: float
    high: float
    dtype: str

    @property
    def size(self) -> float:
        return max(-self.low, self.high)


class Origin(NamedTuple):
    """The first value that was not finite. Its names hold no character that is markup."""

    step: int
    phase: str
    module: str | None
    """None for the loss, and empty for the model's own code."""
    dtype: str = ""
    value: float = math.nan
    input: Range | None = None
    product: float = 0
    """The largest q·k that was seen there, if the module is attention."""
    batch: tuple[int, int] = (1, 1)
    """Which, of how many in its step."""
    rank: int | None = None
    was_given: bool = False
    """The module did not make it: it was in the input."""
    saw_loss: bool = False
    """The watch was given that step's loss. Some trainers keep it to themselves."""
    is_compiled: bool = False
    outlasted_scaling: bool = False
    attempt: int = 0

    @property
    def sentence(self) -> str:
        """Code stands between backticks."""
        place = "the loss" if self.module is None else _named(self.module)
        words = f"It began {'before' if self.was_given else 'in'} {place}"
        words += f", in {PHASES[self.phase]} of" if self.phase != "loss" else ", at"
        words += f" step {self.step:,}"
        words += " (batch {} of {})".format(*self.batch) * (self.batch[1] > 1)
        words += f", on rank {self.rank}" * (self.rank is not None)
        deeper = " It may lie deeper, where `torch.compile` hides the modules." * self.is_compiled
        return f"{words}: {self._how}.{deeper}"

    @property
    def _too_large(self) -> str:
        """What float16 was given and could not hold, if that was seen."""
        sizes = {"": self.input.size if self.input else 0, "a q·k of ": self.product}
        over = (f"{what}{figure(size)}" for what, size in sizes.items() if size > FLOAT16_LARGEST)
        return next(over, "") if self.dtype == "float16" else ""

    @property
    def _how(self) -> str:
        if self.was_given:
            return "the input itself was not finite"
        if self.phase == "update":
            return f"a finite gradient left {self.dtype} weights that are not"
        if self.phase == "backward" and not self.dtype:
            return (
                "only its weights' gradient was not finite, so the fault is there, or in a term "
                "of the loss that uses those weights"
            )
        if self.phase == "backward":
            finite = "the loss" if self.saw_loss else "every module's output"
            return f"{finite} was finite, and the gradient that came back from there was not"
        if self.phase == "loss":
            return "every module's output was finite"
        if self._too_large:
            return f"{self._too_large} is more than float16 holds"
        made = "a NaN" if math.isnan(self.value) else "an infinity"
        given = self.input and f", from an input that reached {figure(self.input.size)}"
        return f"it made {made} in {self.dtype}{given or ''}"

    @property
    def reasons(self) -> dict[str, str]:
        """By id, the causes that can begin there."""
        # An overflow on the way back ends once the loss scale is low enough.
        is_narrow = self.dtype == "float16" and not self.outlasted_scaling
        if self.was_given:
            return {"input": "it was not finite before any module had it"}
        if self.phase == "loss":
            return {"no-targets": "a mean over none is NaN", "own-maths": "as is a logarithm of 0"}
        if self.phase == "update":
            cause = "float16-weights" if is_narrow else "optimiser"
            return {cause: "the gradient was finite"}
        if self.phase == "forward" and (self._too_large or (is_narrow and math.isinf(self.value))):
            return {"overflow": f"it holds nothing above {FLOAT16_LARGEST:,}"}
        if self.phase == "forward" and self.input and self.input.size > 1e9:
            return {"rate": "the values had blown up already"}
        own = {"own-maths": "a root, a logarithm or a division does this at 0"}
        return {"overflow": "that part computes in float16", **own} if is_narrow else own


class Peak(NamedTuple):
    """The largest value of any healthy step."""

    step: int
    module: str
    size: float
    is_product: bool
    """Of a query and a key, before it is scaled down to a score."""

    @property
    def sentence(self) -> str:
        what = "q·k" if self.is_product else "a value"
        times = FLOAT16_LARGEST / self.size
        margin = (
            f"there is room for {figure(times, 0 if times >= 10 else 1)} times that"
            if times >= 1
            else f"that is {figure(1 / times, 1)} times too much"
        )
        fused = " A fused attention kernel may keep q·k in float32." * self.is_product
        return (
            f"Nearest to float16's limit of {FLOAT16_LARGEST:,} is {_named(self.module)}, where "
            f"{what} reached {figure(self.size)} at step {self.step:,}: {margin}.{fused}"
        )


class Inside(NamedTuple):
    blocks: tuple[str, ...]
    steps: Floats
    """Those that were kept in detail, in order."""
    by_block: Mapping[str, Floats]
    """For each of `BY_BLOCK`, (steps, blocks): infinite if not finite, and NaN if not measured."""
    origins: tuple[Origin, ...]
    unknown: tuple[str, ...]
    """A sentence on each time that the watch could not say where."""
    peak: Peak | None
    precision: str
    """The narrowest type that its first step used."""


def followed(first: Inside | None, second: Inside | None, attempts: int) -> Inside | None:
    """For a run that resumed in another file, after this many attempts. Its detail is the later."""
    if not second:
        return first
    later = (origin._replace(attempt=origin.attempt + attempts) for origin in second.origins)
    return second._replace(origins=(*(first.origins if first else ()), *later))


def _named(module: str) -> str:
    return "module " * module[:1].isdigit() + f"`{module}`" if module else "the model's own code"
