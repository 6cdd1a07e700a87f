"""The lab's curves as CSV. It holds only numbers and branch letters, never a reader's text."""

import csv
import io
import math
from collections.abc import Iterator, Mapping

from stability.model.probes import Probe
from stability.training.timeline import Timeline

LOGGED = ("train_loss", "grad_norm", "update_norm")
COLUMNS = ("branch", "step", *LOGGED, "clipped", "skipped", "bad_batch", *Probe._fields)


def to_csv(timelines: Mapping[str, Timeline]) -> str:
    file = io.StringIO()
    writer = csv.DictWriter(file, COLUMNS)
    writer.writeheader()
    for name, timeline in timelines.items():
        writer.writerows({"branch": name, **row} for row in _rows(timeline))
    return file.getvalue()


def _rows(timeline: Timeline) -> Iterator[dict[str, float]]:
    logs = {name: values.tolist() for name, values in timeline.logs().items()}
    marked = {
        "clipped": set(timeline.clipped()),
        "skipped": set(timeline.skipped()),
        "bad_batch": set(timeline.plan.bad_steps),
    }
    for step in range(timeline.step + 1):
        row: dict[str, float] = {"step": step}
        if step < len(logs["train_loss"]):
            row |= {name: logs[name][step] for name in LOGGED}
            row |= {name: int(step in steps) for name, steps in marked.items()}
        if step in timeline.probes:
            row |= {k: v for k, v in timeline.probes[step]._asdict().items() if math.isfinite(v)}
        yield row
