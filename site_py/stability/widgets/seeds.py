"""Drawing every seed of a recording."""

from collections.abc import Callable

import numpy as np

from stability.experiments.catalogue import VARIANTS
from stability.experiments.recordings import SeedRecord, load
from stability.experiments.variant import SEEDS
from stability.model.arrays import Array, Ids
from stability.training import saved
from stability.widgets.chart import Series
from stability.widgets.markup import ROOT, Html, table, tag
from stability.wording import figure

# Spreads the seeds' dots a little, in the same order everywhere.
FAN = np.linspace(-1, 1, len(SEEDS))


def guard_colour(guard: str) -> str:
    return f"guard-{guard}"


def lab_link(name: str, seed: int) -> str:
    """The address, from the top of the site, that trains this run in the lab."""
    plan = VARIANTS[name].plan_for(seed)
    return "lab/#" + saved.to_link(saved.Experiment({"A": saved.Branch(plan, plan.steps)}))


def _ending(run: SeedRecord) -> str:
    return figure(run.whole.val_loss) if run.diverged_at is None else "diverged"


def dots(name: str, colour: str, x: Array, y: Array) -> Series:
    """A dot for each seed, which opens that run in the lab."""
    links = [lab_link(name, seed) for seed in SEEDS]
    names = [f"seed {run.seed}: {_ending(run)}" for run in load(name).runs]
    return Series(VARIANTS[name].label, colour, x, y, "dots", links, names)


def linked_table(names: list[str]) -> Html:
    """The dots again, as text and for the keyboard."""

    def cell(name: str, run: SeedRecord) -> Html:
        return tag("a", _ending(run), href=ROOT + lab_link(name, run.seed))

    rows = [[VARIANTS[name].label, *(cell(name, run) for run in load(name).runs)] for name in names]
    return table(["Seed", *map(str, SEEDS)], rows, "Final loss of every run")


def lines(name: str, colour: str, curve: Callable[[SeedRecord], tuple[Ids, Array]]) -> list[Series]:
    """A thin line for each seed."""
    return [Series("", colour, *curve(run), "thin") for run in load(name).runs]


def median(series: list[Series], label: str) -> Series:
    """A thick line through the middle of the seeds' lines, which must share their x."""
    middle = np.median([np.asarray(one.y) for one in series], axis=0)
    return Series(label, series[0].colour, series[0].x, middle)


def with_median(series: list[Series], label: str) -> list[Series]:
    return [*series, median(series, f"{label}, median")]
