"""What a sweep shows, in words."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stability.diagnosis.outcome import Outcome
from stability.diagnosis.outcome.words import at_its_worst, sentence
from stability.experiments.definitions.guards import FAILURES, label, plain_guard
from stability.experiments.statistics.trials import Trial
from stability.lab import labels
from stability.lab.sweeps.chance import CHANCE, FEWEST_SEEDS, chances, rank_gaps
from stability.lab.sweeps.design import MEASURES, YOURS, Cell, Sweep
from stability.model.arrays import Array
from stability.training.settings import KINDS, SPECS
from stability.training.spec import Value
from stability.wording import capital, figure, listed, plural


class Finding(NamedTuple):
    beyond_chance: str
    rest: str

    def __str__(self) -> str:
        return _joined(self)


class _Comparison(NamedTuple):
    lead: str
    whose: str
    pairs: dict[str, tuple[Cell, Cell]]
    """By the value at which they are compared, in words. The first of each is the reference."""


def branch_name(sweep: Sweep, branch: str) -> str:
    if not sweep.failure:
        return f"branch {branch}"
    ours = label(plain_guard(sweep.failure), sweep.failure)
    return "your guard" if branch == YOURS else ours.lower()


def value_name(sweep: Sweep, value: Value | None) -> str:
    """Short enough for an axis."""
    if value is None:
        return ""
    if KINDS[sweep.setting] is bool or (SPECS[sweep.setting].usual and not value):
        return "on" if value else "off"
    return labels.CHOICES[value] if isinstance(value, str) else f"{value:,}".removesuffix(".0")


def cell_name(sweep: Sweep, cell: Cell) -> str:
    if cell.value is None:
        return branch_name(sweep, cell.branch)
    setting = labels.setting(sweep.setting, cell.value)
    return f"{cell.branch}, {setting}" if len(sweep.branches) > 1 else setting


def title(sweep: Sweep) -> str:
    measure = capital(MEASURES[sweep.measure].words)
    if sweep.failure:
        return f"{measure}: your guard against “{FAILURES[sweep.failure].label}”"
    return f"{measure}, by {SPECS[sweep.setting].label if sweep.setting else 'seed'}"


def settings(sweep: Sweep) -> dict[str, str]:
    """Each branch, less the setting that is swept."""
    hidden = "" if sweep.step else sweep.setting
    return {name: labels.in_full(plan, hidden) for name, plan in sweep.branches.items()}


def fate(trial: Trial) -> str:
    return at_its_worst(Outcome(trial.outcome), Outcome(trial.worst))


def fates(trials: Iterable[Trial]) -> str:
    counts = Counter(map(fate, sorted(trials, key=lambda trial: trial.worst)))
    return "; ".join(f"{count} {words}" for words, count in counts.items())


def ranked(sweep: Sweep, trials: Iterable[Trial]) -> list[float]:
    """Each one's measure. A run that failed lies beyond every number, at the bad end."""
    measure = MEASURES[sweep.measure]
    failed = math.inf if measure.failed_is_high else -math.inf
    return [failed if (value := measure.of(trial)) is None else value for trial in trials]


def median(sweep: Sweep, cell: Cell) -> float:
    """Infinite if half of its runs failed, and NaN if none has finished."""
    values = sorted(ranked(sweep, sweep.finished(cell).values()))
    return (values[(len(values) - 1) // 2] + values[len(values) // 2]) / 2 if values else math.nan


def median_in_words(sweep: Sweep, cell: Cell) -> str:
    middle = median(sweep, cell)
    return "" if math.isnan(middle) else "failed" if math.isinf(middle) else figure(middle, 3)


def finding(sweep: Sweep) -> Finding:
    beyond_chance, rest = _finding(sweep)
    rest = _joined((rest, _tally(list(sweep.trials.values()))))
    plans = map(sweep.plan_of, sweep.cells)
    if sweep.measure == "val_loss" and all(plan.all_settings[-1].memorises for plan in plans):
        rest += " These runs repeat a few batches, so their largest rise says more."
    return Finding(beyond_chance, rest)


def _tally(trials: Sequence[Trial]) -> str:
    if len(trials) > 1 and len({*map(fate, trials)}) == 1:
        return f"All {len(trials)} runs {fate(trials[0])}."
    return f"Of {plural(len(trials), 'run')}, {fates(trials)}." if trials else ""


def _finding(sweep: Sweep) -> Finding:
    """From the seeds that every cell has finished."""
    by_seed = {cell: {t.seed: t for t in sweep.finished(cell).values()} for cell in sweep.cells}
    seeds = sorted(set.intersection(*map(set, by_seed.values())))
    comparisons = list(_comparisons(sweep))
    if not comparisons:
        return Finding("", "The seed alone makes this spread. A gap within it may well be chance.")
    if len(seeds) < FEWEST_SEEDS:
        so_far = f"It takes {FEWEST_SEEDS} seeds of each to tell a gap from chance"
        return Finding("", f"{so_far}; this has {len(seeds)}.")
    trials = {cell: [found[seed] for seed in seeds] for cell, found in by_seed.items()}
    pairs = [pair for each in comparisons for pair in each.pairs.values()]
    gaps = np.array([_gaps(sweep, *(trials[cell] for cell in pair)) for pair in pairs])
    real = chances(gaps.reshape(-1, len(seeds))).reshape(-1, 2) < CHANCE
    signs = dict(zip(pairs, np.sign(gaps.sum(2)) * real, strict=True))
    level = {pair for pair, each in zip(pairs, gaps, strict=True) if not each[0].any()}
    told = [_told(sweep, each, signs, level) for each in comparisons]
    rest = [*(each.rest for each in told), _method(sweep, len(seeds))]
    return Finding(_joined(each.beyond_chance for each in told), _joined(rest))


def _joined(sentences: Iterable[str]) -> str:
    return " ".join(filter(None, sentences))


def _comparisons(sweep: Sweep) -> Iterator[_Comparison]:
    """Each value with the first, and the second branch with the first."""
    first, *others = sweep.columns
    for branch in sweep.branches if others else ():
        within = f"in {branch_name(sweep, branch)}, " if len(sweep.branches) > 1 else ""
        pairs = {value_name(sweep, v): (Cell(branch, first), Cell(branch, v)) for v in others}
        assert first is not None
        yield _Comparison(
            f"{within}compared with {labels.setting(sweep.setting, first)}", "the", pairs
        )
    if len(sweep.branches) > 1:
        one, other = sweep.branches
        pairs = {value_name(sweep, v): (Cell(one, v), Cell(other, v)) for v in sweep.columns}
        whose = f"{branch_name(sweep, other)}'s"
        yield _Comparison(f"compared with {branch_name(sweep, one)}", whose, pairs)


def _gaps(sweep: Sweep, first: Sequence[Trial], second: Sequence[Trial]) -> list[Array]:
    """In the measure, and in how badly the runs fared."""
    measures = (ranked(sweep, trials) for trials in (first, second))
    outcomes = ([trial.worst for trial in trials] for trials in (first, second))
    return [rank_gaps(*measures), rank_gaps(*outcomes)]


def _told(
    sweep: Sweep,
    comparison: _Comparison,
    signs: dict[tuple[Cell, Cell], Array],
    level: set[tuple[Cell, Cell]],
) -> Finding:
    """A sign is 0 where its gap could be chance. `level` pairs have no gap in the measure."""
    lead, whose, pairs = comparison
    measure = MEASURES[sweep.measure].words

    def at(values: list[str]) -> str:
        return f" at {listed(values)}" if sweep.setting else ""

    def clause(subject: str, aspect: int, words: dict[int, str]) -> str:
        found = {w: [v for v in pairs if signs[pairs[v]][aspect] == s] for s, w in words.items()}
        parts = [word + at(values) for word, values in found.items() if values]
        return f"{subject} {', and '.join(parts)}" if parts else ""

    clauses = (
        clause(f"{whose} {measure} is", 0, {-1: "lower", 1: "higher"}),
        clause(f"{whose} runs fare", 1, {-1: "better", 1: "worse"}),
    )
    beyond = "; ".join(filter(None, clauses))
    same = [value for value, pair in pairs.items() if pair in level]
    lucky = [value for value, pair in pairs.items() if not signs[pair][0] and pair not in level]
    rest = [
        f"any gap in {whose} {measure}{at(lucky)} could be chance" if lucky else "",
        f"there is no gap in {whose} {measure}{at(same)}" if same else "",
    ]
    others = "; ".join(filter(None, rest))
    return Finding(
        sentence(f"{lead}, and by more than chance, {beyond}") if beyond else "",
        sentence(f"{lead}, {others}") if others else "",
    )


def _method(sweep: Sweep, seeds: int) -> str:
    measure = MEASURES[sweep.measure]
    failed = any(measure.of(trial) is None for trial in sweep.trials.values())
    end = "highest" if measure.failed_is_high else "lowest"
    counted = f", with a failed run counted as the {end}" if failed else ""
    return f"That is over {plural(seeds, 'seed')}{counted}."
