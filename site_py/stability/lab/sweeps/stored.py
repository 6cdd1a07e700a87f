"""A sweep as the JSON of a link or a file, with the results that it has so far."""

import math
from dataclasses import fields
from typing import Any

from stability.diagnosis.outcome import Outcome
from stability.errors import InputError
from stability.experiments.definitions.guards import FAILURES
from stability.experiments.statistics.trials import OVERFLOWED, Trial
from stability.lab.decoding import BRANCH_NAMES, object_with, optional_text, plan_from
from stability.lab.sweeps.design import MEASURES, OURS, YOURS, Sweep
from stability.training.plan import encode_plan

_OUTCOMES = {outcome.name.lower(): int(outcome) for outcome in Outcome}
_FATES, _MARKS = ("outcome", "worst"), ("spiked", "stalled")


def encode_sweep(sweep: Sweep, defaults: bool) -> dict[str, Any]:
    trials = (sweep.trials.get(place) for place in range(sweep.size))
    return {each.name: getattr(sweep, each.name) for each in fields(Sweep)} | {
        "branches": {name: encode_plan(plan, defaults) for name, plan in sweep.branches.items()},
        "trials": [trial and encode_trial(trial) for trial in trials],
    }


def encode_trial(trial: Trial) -> dict[str, Any]:
    return {
        **{name: Outcome(getattr(trial, name)).name.lower() for name in _FATES},
        **{name: getattr(trial, name) for name in _MARKS},
        **{name: getattr(trial, measure.field) for name, measure in MEASURES.items()},
    }


def sweep_from(value: Any) -> Sweep:
    given = object_with(value, "The sweep", {each.name for each in fields(Sweep)})
    failure, setting = (optional_text(given, name) or "" for name in ("failure", "setting"))
    names = {OURS, YOURS} if failure else set(BRANCH_NAMES)
    listed = object_with(given.get("branches"), "The sweep's branches", names)
    if failure and (failure not in FAILURES or listed.keys() != names or setting):
        raise InputError("The sweep's failure must be one of ours, with its two branches.")
    values, trials = given.get("values", []), given.get("trials", [])
    if not isinstance(values, list) or not isinstance(trials, list):
        raise InputError("The sweep's values and trials must be lists.")
    plans = {name: plan_from(plan) for name, plan in listed.items()}
    read: dict[str, Any] = {
        "branches": plans,
        "setting": setting,
        "values": tuple(values),
        "failure": failure,
        "trials": {},
    }
    sweep = Sweep(**given | read)
    if len(trials) not in (0, sweep.size):
        raise InputError(f"The sweep has {sweep.size} runs, and so needs as many trials, or none.")
    runs = sweep.runs
    return sweep.with_trials(
        {place: trial_from(t, runs[place].seed) for place, t in enumerate(trials) if t is not None}
    )


def trial_from(value: Any, seed: int) -> Trial:
    given = object_with(value, "A trial", {*_FATES, *_MARKS, *MEASURES})
    read: dict[str, Any] = {"seed": seed}
    for name in _FATES:
        if given.get(name) not in list(_OUTCOMES):
            raise InputError(f"A trial's {name} must be one of {', '.join(_OUTCOMES)}.")
        read[name] = _OUTCOMES[given[name]]
    for name in _MARKS:
        if not isinstance(given.get(name), bool):
            raise InputError(f"A trial's {name} must be true or false.")
        read[name] = given[name]
    for name, measure in MEASURES.items():
        number = given.get(name, math.nan)
        if type(number) not in (int, float) or not abs(number) <= OVERFLOWED:
            raise InputError(f"A trial's {name} must be a number.")
        read[measure.field] = float(number)
    return Trial(**read)
