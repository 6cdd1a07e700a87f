"""The figures that "Which guard, when" quotes, worked out from recordings."""

import math
from typing import NamedTuple

import numpy as np

from stability.experiments.evidence import RATES, SPIKY_RATES, map_run, table_run
from stability.experiments.recordings import SeedRecord, load
from stability.experiments.summaries import Spread, final, over_seeds
from stability.experiments.variant import SEEDS

COLLAPSED_SCORE = 1000
# About the loss of knowing only how common each character is.
WRECKED_LOSS = 3.0


def capped_loss(run: SeedRecord) -> float:
    """The final loss, but no worse than before training: a diverged run counts as untrained."""
    untrained = run.at(0).val_loss
    return untrained if run.diverged_at is not None else min(run.whole.val_loss, untrained)


def sweep(guard: str, rate: float) -> Spread:
    return over_seeds(map_run(guard, rate), capped_loss)


def sensitivity(guard: str) -> Spread:
    """Wortsman et al.'s measure, for each seed: how far the mean rate falls short of the best."""
    losses = np.array([sweep(guard, rate).values for rate in RATES])
    return Spread(losses.mean(axis=0) - losses.min(axis=0))


def best_rate(guard: str) -> float:
    return min(RATES, key=lambda rate: sweep(guard, rate).mean)


def usable(run: SeedRecord) -> bool:
    return run.diverged_at is None and run.whole.val_loss < WRECKED_LOSS


def largest_score(run: SeedRecord) -> float:
    """At the end of the run, and before any soft-cap."""
    return float(run.study["largest"][-1]) if "largest" in run.study else run.whole.max_score


def scores(guard: str, rate: float) -> Spread:
    return over_seeds(map_run(guard, rate), largest_score)


def survivors(guard: str, failure: str) -> int:
    limit = COLLAPSED_SCORE if failure == "collapse" else math.inf
    runs = load(table_run(guard, failure)).runs
    return sum(usable(run) and largest_score(run) < limit for run in runs)


def usable_losses(guard: str, failure: str) -> Spread:
    runs = load(table_run(guard, failure)).runs
    return Spread(np.array([run.whole.val_loss for run in runs if usable(run)]))


def skips(failure: str) -> Spread:
    """How many steps the skipping guard dropped."""
    return over_seeds(table_run("skip", failure), lambda run: len(run.skipped))


def recovered(name: str) -> float:
    """The share that this run wins back of what QK-norm wins back, at a rate of 0.1."""
    collapsed, cured = (final(map_run(guard, 0.1)).mean for guard in ("none", "qk-norm"))
    return (collapsed - final(name).mean) / (collapsed - cured)


def cost(guard: str) -> Spread:
    """What the guard adds to a healthy run's final loss, seed by seed."""
    guarded, plain = (final(table_run(each, "healthy")).values for each in (guard, "none"))
    return Spread(guarded - plain)


def studied(name: str, measure: str) -> Spread:
    """The last value of one of a study's measurements."""
    return over_seeds(name, lambda run: float(run.study[measure][-1]))


class Outcome(NamedTuple):
    seed: int
    diverged_at: int
    start: int
    again_at: int | None


def outcomes(rate: float, remedy: str) -> list[Outcome]:
    """What `remedy` did for each run at this rate that diverged by itself."""
    found = []
    for run in load(f"spiky-at-{rate:g}").runs:
        if run.diverged_at is not None:
            start, end = run.study[remedy].tolist()
            again_at = int(end) if math.isfinite(end) else None
            found.append(Outcome(run.seed, run.diverged_at, int(start), again_at))
    return found


def every_outcome(remedy: str) -> list[Outcome]:
    return [outcome for rate in SPIKY_RATES for outcome in outcomes(rate, remedy)]


def rescued(tried: list[Outcome]) -> int:
    return sum(outcome.again_at is None for outcome in tried)


def relapses(tried: list[Outcome]) -> Spread:
    """The steps from going back until diverging again."""
    return Spread(np.array([each.again_at - each.start for each in tried if each.again_at]))


def out_of_all(count: int) -> str:
    return f"{count} of {len(SEEDS)}"
