"""The lab's curves, and its sweep, as CSV. No cell begins with a reader's text."""

import csv
import io
import math
from collections.abc import Iterator, Mapping

from stability.diagnosis.outcome import Outcome
from stability.experiments.statistics.trials import OVERFLOWED
from stability.lab.sweeps import design, findings
from stability.lab.sweeps.stored import encode_trial
from stability.model.probes import Probe
from stability.training.history import MARKS, MEASURES
from stability.training.spec import Value
from stability.training.timeline import Timeline

COLUMNS = ("branch", "step", *MEASURES, *MARKS, "bad_batch", *Probe._fields)
SWEEP_COLUMNS = (
    *("branch", "setting", "value", "seed", "outcome", "worst", "spiked"),
    *(*design.MEASURES, "settings"),
)


def to_csv(timelines: Mapping[str, Timeline]) -> str:
    """Whatever stages logged follows the fixed columns."""
    logged = {name for timeline in timelines.values() for name in timeline.history.stage_curves}
    file = io.StringIO()
    writer = csv.DictWriter(file, (*COLUMNS, *sorted(logged)))
    writer.writeheader()
    for name, timeline in timelines.items():
        writer.writerows({"branch": name, **row} for row in _rows(timeline))
    return file.getvalue()


def _rows(timeline: Timeline) -> Iterator[dict[str, float]]:
    bad_steps = set(timeline.plan.bad_steps)
    for step in range(timeline.step + 1):
        row: dict[str, float] = {"step": step}
        if step < len(timeline.history):
            row |= timeline.history.at(step)
            row |= {mark: int(row[mark] == 1) for mark in MARKS}
            row["bad_batch"] = int(step in bad_steps)
        if step in timeline.probes:
            row |= timeline.probes[step]._asdict()
        # An empty cell was not measured. A step that overflowed was, and says so.
        yield {name: v for name, v in row.items() if name in MEASURES or math.isfinite(v)}


def sweep_rows(sweep: design.Sweep) -> list[dict[str, Value | None]]:
    """One for each run that has finished. A run that diverged has no final measures."""
    rows, settings = [], findings.settings(sweep)
    for cell in sweep.cells:
        for trial in sweep.finished(cell).values():
            row = {"branch": cell.branch, "setting": sweep.setting, "value": cell.value}
            row |= {
                "seed": trial.seed,
                **encode_trial(trial),
                "settings": settings[cell.branch].replace(" · ", ", "),
            }
            for name, measure in design.MEASURES.items():
                if trial.outcome == Outcome.DIVERGED or getattr(trial, measure.field) >= OVERFLOWED:
                    row[name] = None
            rows.append({name: row[name] for name in SWEEP_COLUMNS})
    return rows


def sweep_to_csv(sweep: design.Sweep) -> str:
    file = io.StringIO()
    writer = csv.DictWriter(file, SWEEP_COLUMNS)
    writer.writeheader()
    writer.writerows(sweep_rows(sweep))
    return file.getvalue()
