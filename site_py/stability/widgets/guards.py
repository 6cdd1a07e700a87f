"""Guards against failures: every seed of one column of the table."""

import numpy as np

from stability.charts.chart import Axis, Chart, Note, Rule
from stability.charts.seeds import FAN, dots, guard_colour, linked_table
from stability.experiments.definitions.evidence import FAILURES, GUARDS, table_run
from stability.experiments.definitions.variant import SEEDS
from stability.experiments.recording.archive import load
from stability.experiments.statistics import tallies
from stability.markup import join, tag
from stability.training.corpus import alice
from stability.widget import Controls, Frame, Widget

LOST = 3.2
LOSS_AXIS = Axis(
    "Final validation loss", 2.15, LOST + 0.13, (2.2, 2.4, 2.6, 2.8, 3, LOST), names={LOST: "lost"}
)
RANKS = np.tile(np.linspace(-0.1, 0.1, 5), 2), np.repeat([0.17, -0.17], 5)
BORDERS = [0.5 - row for row in range(len(GUARDS) + 1)]


def frame(controls: Controls) -> Frame:
    failure = controls["failure"]
    series, notes = [], []
    for row, (guard, (label, _)) in enumerate(GUARDS.items()):
        name = table_run(guard, failure)
        runs = load(name).runs
        lost = np.array([run.outcome.lost for run in runs])
        # Lost runs have no loss to show, so they stand in two ranks.
        across = np.where(lost, LOST + RANKS[0], [run.whole.val_loss for run in runs])
        up = np.where(lost, RANKS[1], 0.14 * FAN - 0.18)
        series += dots(name, guard_colour(guard), across, up - row)
        tally = tallies.out_of_all(tallies.survivors(guard, failure))
        notes.append(Note(LOSS_AXIS.low, 0.48 - row, f"{label}: {tally} survive"))
    unlabelled = dict.fromkeys(BORDERS, " ")
    rows = Axis(FAILURES[failure][0], BORDERS[-1] - 0.02, 0.52, BORDERS, names=unlabelled)
    cures = [
        label
        for guard, (label, _) in GUARDS.items()
        if tallies.survivors(guard, failure) == len(SEEDS)
    ]
    verdict = (
        "Every run survives, whatever its guard."
        if len(cures) == len(GUARDS)
        else f"All {len(SEEDS)} seeds survive with: {', '.join(cures) or 'no guard here'}."
    )
    return {
        "chart": Chart(LOSS_AXIS, rows, series, [Rule(alice().trivial_loss)], notes),
        "links": linked_table([table_run(guard, failure) for guard in GUARDS]),
        "caption": join(
            tag("b", verdict),
            " One dot a seed; click one to train that run in the lab. A hollow dot did not survive:"
            " left of the dotted line, it finished but had collapsed.",
        ),
    }


WIDGET = Widget(frame, {"failure": "collapse"}, recorded={"failure": list(FAILURES)}, live=False)
