"""Between the lab's form and a sweep."""

import re
from collections.abc import Mapping

from stability.errors import InputError, naming
from stability.experiments.definitions.guards import FAILURES
from stability.lab import fields
from stability.lab.state import check_plan
from stability.lab.sweeps.design import OURS, YOURS, Sweep
from stability.numerals import read_number
from stability.training.own_guard import vet
from stability.training.plan import Plan
from stability.training.settings import KINDS, SPECS
from stability.training.spec import Value

_SUGGESTED: dict[str, tuple[Value, ...]] = {
    "lr": (0.01, 0.03, 0.1),
    "warmup": (0, 200, 1000),
    "steps": (1000, 2000, 4000),
    "cycle": (0, 1, 16),
    "beta1": (0.9, 0.5, 0),
    "beta2": (0.99, 0.95, 0.999),
    "epsilon": (1e-8, 1e-6, 1e-4),
    "weight_decay": (0, 0.1, 1),
    "embed_scale": (1, 4, 16),
}


def suggestion(name: str) -> str:
    """Values to start from, as they would be typed."""
    spec = SPECS[name]
    if KINDS[name] is bool:
        return _as_typed((False, True))
    guard = (0, spec.usual / 10, spec.usual) if spec.usual else (spec.default,)
    return _as_typed(spec.choices or _SUGGESTED.get(name, guard))


def _as_typed(values: tuple[Value, ...]) -> str:
    words = (("off", "on")[v] if isinstance(v, bool) else str(v) for v in values)
    return ", ".join(word.removesuffix(".0") for word in words)


def split_values(typed: str) -> list[str]:
    """A comma may part two values, or be in one, as in "0,05; 0,1" and "500, 1,000"."""
    pieces = [piece for each in re.split(r"[;\s]+", typed) if (piece := each.strip(","))]

    parted_by_commas = re.search(r",\s", typed.strip())

    def parts(piece: str) -> list[str]:
        if not re.fullmatch(r"\d+(,\d+)+(e-?\d+)?", piece):
            return [part for part in piece.split(",") if part]
        if re.search(r",0\d", piece):  # No value begins so.
            return [piece]
        if parted_by_commas:
            raise InputError(f"“{piece[:20]}” could be one value or more. Use semicolons.")
        return [piece] if len(pieces) > 1 else piece.split(",")

    return [part for piece in pieces for part in parts(piece)]


def from_form(form: Mapping[str, str], plans: Mapping[str, Plan], active: str) -> Sweep:
    """`form` has the lab's inputs, whose names begin with `sweep_`."""
    name = form["sweep_setting"]
    typed = split_values(form["sweep_values"]) if name else []

    def whole(control: str, label: str) -> int:
        with naming(label):
            return read_number(form[control], whole=True)  # type: ignore[return-value]

    def value(text: str) -> Value:
        return fields.value_of(name, "0" if SPECS[name].usual and text.lower() == "off" else text)

    sweep = Sweep(
        {each: plan for each, plan in plans.items() if each in (active, form["sweep_beside"])},
        name,
        tuple(map(value, typed)),
        whole("sweep_step", "From step") if name else 0,
        whole("sweep_seeds", "Seeds"),
        form["sweep_measure"],
    )
    for cell in sweep.cells:
        check_plan(sweep.plan_of(cell))
    return sweep


def to_form(sweep: Sweep) -> dict[str, str]:
    return {
        "sweep_setting": sweep.setting,
        "sweep_values": _as_typed(sweep.values),
        "sweep_step": str(sweep.step),
        "sweep_seeds": str(sweep.seeds),
        "sweep_measure": sweep.measure,
    }


def against(failure: str, code: str) -> Sweep:
    """The reader's guard from step 0, on top of the failure's own settings, as ours are."""
    if failure not in FAILURES:
        raise InputError(f"There is no failure called {failure!r:.40}.")
    plain = FAILURES[failure].plan
    guarded = plain.guarded(0, code)
    vet(guarded.guard_at(0))
    measure = "rise" if FAILURES[failure].passes else "val_loss"
    return Sweep({OURS: plain, YOURS: guarded}, measure=measure, failure=failure)
