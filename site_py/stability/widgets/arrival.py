"""The same bad batch, met at different points of a run."""

from dataclasses import replace

import numpy as np

from stability.experiments import findings
from stability.experiments.evidence import ARRIVALS, FOLLOWED_FOR
from stability.experiments.recordings import SeedRecord, load
from stability.experiments.summaries import over_seeds
from stability.model.arrays import Array, Ids
from stability.widgets.chart import Axis, Chart, linear_axis
from stability.widgets.markup import chosen_if, join, table, tag
from stability.widgets.seeds import lines, median
from stability.widgets.widget import Controls, Frame, Widget
from stability.wording import figure

LOSS_AXIS = Axis("Validation loss", 2.2, 5, (3, 4, 5))


def survivors(step: int) -> list[SeedRecord]:
    return [run for run in load(f"arrives-at-{step}").runs if run.diverged_at is None]


def setback(step: int) -> float:
    """How far the survivors' mean loss ends above that of runs that never met the batch."""
    end = step + FOLLOWED_FOR
    spared = over_seeds("unguarded", lambda run: run.at(end).val_loss).mean
    return float(np.mean([run.at(end).val_loss for run in survivors(step)])) - spared


def frame(controls: Controls) -> Frame:
    chosen = int(controls["arrival"])

    def since(run: SeedRecord) -> tuple[Ids, Array]:
        after = (run.probe_steps >= chosen) & (run.probe_steps <= chosen + FOLLOWED_FOR)
        return run.probe_steps[after] - chosen, run.curve("val_loss")[after]

    clock = linear_axis("Steps since the bad batch", 0, FOLLOWED_FOR)
    fed = lines(f"arrives-at-{chosen}", "run-unguarded", since)
    spared = replace(median(lines("unguarded", "ink", since), ""), style="dashed")
    rows = [
        [
            chosen_if(step == chosen, f"Step {step}"),
            figure(findings.studied(f"arrives-at-{step}", "norm").median),
            findings.out_of_all(len(survivors(step))),
            figure(setback(step)) if survivors(step) else "—",
        ]
        for step in ARRIVALS
    ]
    return {
        "chart": Chart(clock, LOSS_AXIS, [*fed, spared]),
        "table": table(
            ["Arrives at", "Gradient norm", "Survived", "Setback"], rows, "Survival by arrival"
        ),
        "caption": join(
            tag("b", f"At step {chosen}, "),
            f"{findings.out_of_all(len(survivors(chosen)))} runs survive the batch. "
            "One line a seed; those that never come back down diverge. "
            "The dotted line never met the batch. "
            f"Setback is the survivors' extra loss, {FOLLOWED_FOR} steps later.",
        ),
    }


WIDGET = Widget(frame, {"arrival": "50"}, {"arrival": list(map(str, ARRIVALS))}, live=False)
