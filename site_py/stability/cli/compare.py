"""`stability compare`: a reader's guard against each failure, beside the recorded rows of ours."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from stability.cli.common import Commands, guard_code
from stability.diagnosis.outcome import Outcome
from stability.experiments.definitions import guards
from stability.experiments.definitions.variant import SEEDS
from stability.experiments.statistics.trials import Tally, run_trial
from stability.site.pyodide import Pyodide
from stability.training.own_guard import vet
from stability.wording import columns

OWN = "yours"
Rows = dict[str, dict[str, Tally]]
"""By guard, then by failure."""


def add_to(commands: Commands) -> None:
    parser = commands.add_parser("compare", help="try your guard against ours, over ten seeds")
    parser.set_defaults(command=_compare)
    parser.add_argument("guard", type=Path, metavar="FILE", help="with on_gradient or on_update")
    parser.add_argument(
        "--failure", action="append", choices=guards.FAILURES, help="only this one; may be repeated"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _compare(arguments: argparse.Namespace) -> None:
    failures = [name for name in guards.FAILURES if name in (arguments.failure or [name])]
    rows: Rows = {OWN: _tried(guard_code(arguments.guard), failures)}
    for guard in guards.GUARDS:
        met = [failure for failure in failures if guard in guards.guards_for(failure)]
        rows[guard] = {failure: Tally.recorded(guard, failure) for failure in met}
    if arguments.json:
        cells = {
            g: {f: _as_json(each) for f, each in row.items()} for g, row in rows.items() if row
        }
        print(json.dumps({"rows": cells}))
        return
    tables = {
        "With clipping on": guards.CLIPPED,
        "With clipping off": guards.UNCLIPPED,
        "In float16": guards.FLOAT16,
    }
    chosen = {title: [f for f in failures if f in table] for title, table in tables.items()}
    print("\n\n".join(_table(title, each, rows) for title, each in chosen.items() if each))


def _tried(code: str, failures: Sequence[str]) -> dict[str, Tally]:
    """In Pyodide, whose arithmetic is that of the recordings."""
    plans = [guards.FAILURES[failure].plan.guarded(0, code) for failure in failures]
    jobs = [(plan.changed(0, "seed", seed),) for plan in plans for seed in SEEDS]
    with Pyodide() as pyodide:
        list(pyodide.stream(vet, plans[0].guard_at(0)))
        running = pyodide.starmap(run_trial, jobs)
        trials = list(tqdm(running, total=len(jobs), unit="run", leave=False, disable=None))
    size = len(SEEDS)
    return {f: Tally(f, trials[n * size : (n + 1) * size]) for n, f in enumerate(failures)}


def _as_json(tally: Tally) -> dict[str, Any]:
    runs = [
        {
            "seed": trial.seed,
            "outcome": Outcome(trial.outcome).name.lower(),
            "unharmed": trial.is_unharmed(tally.failure),
            "loss": None if trial.outcome == Outcome.DIVERGED else trial.loss,
            "rise": None if trial.outcome == Outcome.DIVERGED else trial.rise,
        }
        for trial in tally.trials
    ]
    return {"unharmed": tally.unharmed, "runs": runs}


def _table(title: str, failures: Sequence[str], rows: Rows) -> str:
    lines = [[title, *failures]]
    for guard, row in rows.items():
        if row.keys() & failures:
            name = "Your guard" if guard == OWN else guards.label(guard, failures[0])
            cells = (
                f"{row[f].unharmed:>2}/{len(SEEDS)} {row[f].detail()}" if f in row else " —"
                for f in failures
            )
            lines.append([name, *cells])
    return columns(lines)
