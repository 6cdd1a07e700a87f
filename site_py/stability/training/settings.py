"""The settings of a run. The command's flags and the lab's controls derive from these."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, make_dataclass
from inspect import get_annotations
from numbers import Real
from typing import Any, TypeGuard

import numpy as np

from stability.errors import InputError
from stability.model.attention import USUAL_SCORE_LIMIT
from stability.model.options import ModelOptions
from stability.model.precision import EXACT, ROUNDINGS
from stability.numerals import read_number
from stability.training import stages
from stability.training.optimizers import OPTIMIZERS, adamw, momentum
from stability.training.spec import Spec, Value

MAX_STEPS = 1_000_000
MEMORISED_BATCHES = 16
_SWITCHES = {
    **dict.fromkeys(("true", "on", "yes", "1"), True),
    **dict.fromkeys(("false", "off", "no", "0"), False),
}


def _field(spec: Spec) -> Any:
    return field(default=spec.default, metadata={"spec": spec})


def _setting(*args: Any, **kwargs: Any) -> Any:
    return _field(Spec(*args, **kwargs))


_StageSettings: Any = make_dataclass(
    "StageSettings",
    [(name, type(spec.default), _field(spec)) for name, spec in stages.SETTINGS],
    frozen=True,
    kw_only=True,
)
_ADAMW = ("optimizer", ("adamw", "muon"))


@dataclass(frozen=True, kw_only=True)
class Settings(_StageSettings):  # type: ignore[misc]
    """The defaults are the default run. Each stage adds its own to these."""

    optimizer: str = _setting(
        "adamw", "optimiser", "how a gradient becomes an update", choices=tuple(OPTIMIZERS)
    )
    lr: float = _setting(0.01, "learning rate", "the size of a step, at its peak", 1e-6, 100)
    schedule: str = _setting(
        "cosine", "schedule", "warm up then decay, or hold", choices=("cosine", "constant")
    )
    warmup: int = _setting(
        50,
        "warm-up",
        "steps to reach the peak rate",
        0,
        MAX_STEPS,
        only_with=("schedule", ("cosine",)),
    )
    steps: int = _setting(2000, "steps", "the length of the run", 1, MAX_STEPS)
    seed: int = _setting(1, "seed", "decides the order of the batches", 0, 2**32 - 1)
    cycle: int = _setting(
        0, "batch cycle", "repeats the first so many batches; 0 is off", 0, MAX_STEPS
    )
    beta1: float = _setting(
        momentum.BETA1, "β₁", "momentum: the memory of the gradient's direction", 0, 0.999999
    )
    beta2: float = _setting(
        0.99, "β₂", "AdamW's memory of gradient sizes", 0, 0.999999, only_with=_ADAMW
    )
    epsilon: float = _setting(
        adamw.EPSILON, "ε", "the least that AdamW divides by", 1e-30, 1, only_with=_ADAMW
    )
    weight_decay: float = _setting(
        0.01, "weight decay", "shrinks the matrices", 0, 10, only_with=_ADAMW
    )
    embed_scale: float = _setting(
        1.0, "embedding scale", "multiplies the embedding on the way in", 0.001, 1000
    )
    precision: str = _setting(
        EXACT,
        "precision of products",
        "rounds every matrix product, but not the stored weights",
        choices=(EXACT, *ROUNDINGS),
    )
    loss_scaling: bool = _setting(
        True,
        "loss scaling",
        "keeps small gradients from rounding to 0; skips a step that overflows",
        only_with=("precision", ("float16",)),
    )
    update_clip: bool = _setting(
        False,
        "update clipping",
        "slows AdamW where a gradient outgrows its memory",
        only_with=_ADAMW,
    )
    qk_norm: bool = _setting(False, "QK-norm", "stops attention scores growing with the weights")
    z_loss: float = _setting(
        0.0, "z-loss", "stops the output logits drifting; 0 is off", 0, 10, usual=1e-3
    )
    soft_cap: float = _setting(
        0.0, "soft-cap", "a smooth limit on scores; 0 is off", 0, 1e6, usual=USUAL_SCORE_LIMIT
    )

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not SPECS[name].default:
                object.__setattr__(self, name, checked(name, value))

    @property
    def memorises(self) -> bool:
        """With so few batches the model learns them by heart, and validation says nothing."""
        return 0 < self.cycle <= MEMORISED_BATCHES

    @property
    def scales_loss(self) -> bool:
        return self.loss_scaling and acts("loss_scaling", self)

    @property
    def underflows(self) -> bool:
        return acts("loss_scaling", self) and not self.loss_scaling

    @property
    def options(self) -> ModelOptions:
        return ModelOptions(self.qk_norm, self.soft_cap, self.embed_scale, self.precision)


def _all_specs() -> dict[str, Spec]:
    own = get_annotations(Settings)
    for name, _ in stages.SETTINGS:
        if name in own:
            raise InputError(f"A stage cannot have a setting called {name}: there is one already.")
    specs = {f.name: f.metadata["spec"] for f in fields(Settings) if f.name in own}
    return specs | dict(stages.SETTINGS)


SPECS = _all_specs()
KINDS: dict[str, type] = {name: type(spec.default) for name, spec in SPECS.items()}


def settings_from(values: Mapping[str, object]) -> Settings:
    """Like `Settings(**values)`, but an unknown name is an `InputError` too."""
    known: dict[str, Any] = {name: checked(name, value) for name, value in values.items()}
    return Settings(**known)


def acts(name: str, settings: Settings) -> bool:
    """Whether the setting `name` can have any effect, given the others."""
    needs = SPECS[name].only_with
    return needs is None or getattr(settings, needs[0]) in needs[1]


def changed_from(reference: Settings, settings: Settings) -> dict[str, Value]:
    """Those of `settings` that differ from `reference`."""
    values = {name: getattr(settings, name) for name in SPECS}
    return {name: value for name, value in values.items() if value != getattr(reference, name)}


def checked(name: str, value: object) -> Value:
    """`value` as the setting's own type, or an error that says what the setting takes."""
    if not isinstance(name, str) or name not in SPECS:
        meant = (key for key, spec in SPECS.items() if spec.label == str(name).replace("_", " "))
        hint = "".join(f"; try {key}" for key in meant)
        raise InputError(f"There is no setting called {name!r:.40}{hint}.")
    spec, kind = SPECS[name], KINDS[name]
    if kind is int:
        return whole_number(name, value, int(spec.low), int(spec.high))
    if kind is str and isinstance(value, str) and value in spec.choices:
        return str(value)
    if kind is bool and isinstance(value, bool | np.bool_):
        return bool(value)
    if kind is float and _is_number(value) and spec.low <= value <= spec.high:
        return float(value)
    raise InputError(f"{name} must be {allowed(name)}, not {value!r:.40}.")


def typed(name: str, text: str) -> Value:
    """A setting's value, from what a person typed for it."""
    kind = KINDS[name]
    if kind in (int, float):
        return read_number(text, whole=kind is int)
    word = text.strip().lower()
    return _SWITCHES.get(word, text) if kind is bool else word


def allowed(name: str) -> str:
    """In words, the values that a setting takes."""
    kind = KINDS[name]
    if kind in (bool, str):
        return value_range(name)
    return f"a {'whole number' if kind is int else 'number'} from {value_range(name)}"


def value_range(name: str) -> str:
    """A setting's choices, or its two ends."""
    spec = SPECS[name]
    if KINDS[name] in (bool, str):
        return " or ".join(spec.choices or ("true", "false"))
    return f"{_as_typed(spec.low)} to {_as_typed(spec.high)}"


def _as_typed(end: float) -> str:
    return f"{end:g}" if 0 < end < 1e-6 else f"{end:,.6f}".rstrip("0").rstrip(".")


def whole_number(name: str, value: object, low: int, high: int) -> int:
    if _is_number(value) and low <= value <= high and value == int(value):
        return int(value)
    shown = f"{value!r:.40}".removesuffix(".0")
    raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {shown}.")


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)
