"""What a sweep shows, in words."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stability.diagnosis.outcome import Outcome
from stability.diagnosis.outcome.words import at_its_worst
from stability.experiments.definitions.guards import FAILURES, label, plain_guard
from stability.experiments.statistics.trials import Trial
from stability.lab import labels
from stability.lab.sweeps.chance import CHANCE, FEWEST_SEEDS, chances, rank_gaps
from stability.lab.sweeps.design import MEASURES, YOURS, Cell, Sweep
from stability.model.arrays import Array
from stability.training.plan import Plan
from stability.training.settings import KINDS, SPECS
from stability.training.spec import Value
from stability.wording import capital, figure, listed, plural

REAL, LUCKY, NIL = "More than chance", "Could be chance", "No gap"


class Finding(NamedTuple):
    verdicts: dict[str, list[str]]
    """Under each heading, such as "More than chance", the gaps that it is true of."""
    remarks: str

    @property
    def lines(self) -> list[str]:
        said = (f"{heading}: {'; '.join(gaps)}." for heading, gaps in self.verdicts.items())
        return [*said, self.remarks]


class _Gap(NamedTuple):
    """A sign is 0 where the gap could be chance."""

    measure: int
    fate: int
    is_nil: bool
    """In the measure, on every seed."""


class _Comparison(NamedTuple):
    lead: str
    pairs: dict[str, tuple[Cell, Cell]]
    """By the value at which they are compared, in words. The first of each is the reference."""


def branch_name(sweep: Sweep, branch: str) -> str:
    if not sweep.failure:
        # What the sweep overrides is no difference between them.
        swept = {run.cell.branch: run.plan for run in sweep.runs[: len(sweep.cells)]}
        return labels.in_a_key(branch, swept)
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
    """Each branch, less all that the sweep overrides."""

    def described(plan: Plan) -> str:
        plan = plan.changed(0, "seed", 1)
        if name := sweep.setting:
            before = plan.settings_at(max(0, sweep.step - 1))
            plan = plan.changed(sweep.step, name, getattr(before, name))
        return labels.in_full(plan, hidden="" if sweep.step else sweep.setting)

    return {branch: described(plan) for branch, plan in sweep.branches.items()}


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
    """From the seeds that every cell has finished."""
    by_seed = {cell: {t.seed: t for t in sweep.finished(cell).values()} for cell in sweep.cells}
    seeds = sorted(set.intersection(*map(set, by_seed.values())))
    verdicts = {}
    if len(sweep.cells) == 1:
        basis = "The seed alone makes this spread, so a gap within it may well be chance."
    elif len(seeds) < FEWEST_SEEDS:
        basis = f"It takes {FEWEST_SEEDS} seeds of each to tell a gap from chance."
    else:
        verdicts = _verdicts(sweep, {c: [found[s] for s in seeds] for c, found in by_seed.items()})
        basis = _basis(sweep, len(seeds))
    memorises = all(sweep.plan_of(cell).all_settings[-1].memorises for cell in sweep.cells)
    beware = "These runs repeat a few batches, so their largest rise says more."
    remarks = _tally(sweep), basis, beware * (memorises and sweep.measure == "val_loss")
    return Finding(verdicts, " ".join(filter(None, remarks)))


def _tally(sweep: Sweep) -> str:
    if not (trials := list(sweep.trials.values())):
        return ""
    runs = plural(len(trials), "run") + " so far" * bool(sweep.missing)
    spiked = sum(trial.spiked and not trial.worst for trial in trials)
    yet = f" Of the survivors, {spiked} spiked on the way." * bool(spiked)
    if len(trials) > 1 and len({*map(fate, trials)}) == 1:
        return f"All {runs} {fate(trials[0])}.{yet}"
    return f"Of {runs}, {fates(trials)}.{yet}"


def _comparisons(sweep: Sweep) -> Iterator[_Comparison]:
    """The second branch with the first, and each value with the first."""
    if two := len(sweep.branches) > 1:
        one, other = sweep.branches
        pairs = {value_name(sweep, v): (Cell(one, v), Cell(other, v)) for v in sweep.columns}
        lead = f"{'with' if sweep.failure else 'in'} {branch_name(sweep, other)}"
        yield _Comparison(f"{lead}, compared with {branch_name(sweep, one)}", pairs)
    for branch in sweep.branches if len(sweep.values) > 1 else ():
        first, *others = sweep.values
        pairs = {value_name(sweep, v): (Cell(branch, first), Cell(branch, v)) for v in others}
        lead = f"within {branch}, " * two
        yield _Comparison(f"{lead}compared with {labels.setting(sweep.setting, first)}", pairs)


def _verdicts(sweep: Sweep, trials: dict[Cell, list[Trial]]) -> dict[str, list[str]]:
    comparisons = list(_comparisons(sweep))
    pairs = [pair for each in comparisons for pair in each.pairs.values()]
    # (pairs, 2, seeds)
    ranks = np.array([_gaps(sweep, *(trials[cell] for cell in pair)) for pair in pairs])
    real = chances(ranks.reshape(2 * len(pairs), -1)).reshape(-1, 2) < CHANCE
    signs = (np.sign(ranks.sum(2)) * real).astype(int).tolist()
    gaps = {
        pair: _Gap(signs[n][0], signs[n][1], not ranks[n, 0].any()) for n, pair in enumerate(pairs)
    }
    verdicts: dict[str, list[str]] = {}
    for lead, named in comparisons:
        for heading, words in _told(sweep, {value: gaps[pair] for value, pair in named.items()}):
            verdicts.setdefault(heading, []).append(f"{lead}, {words}")
    return {heading: verdicts[heading] for heading in (REAL, LUCKY, NIL) if heading in verdicts}


def _gaps(sweep: Sweep, first: Sequence[Trial], second: Sequence[Trial]) -> list[Array]:
    """In the measure, and in how badly the runs fared."""
    measures = (ranked(sweep, trials) for trials in (first, second))
    outcomes = ([trial.worst for trial in trials] for trials in (first, second))
    return [rank_gaps(*measures), rank_gaps(*outcomes)]


def _told(sweep: Sweep, gaps: dict[str, _Gap]) -> Iterator[tuple[str, str]]:
    """Headings, each with what is true of these gaps. `gaps` is by value."""
    measure = f"the {MEASURES[sweep.measure].words}"

    def at(values: list[str]) -> str:
        return f" at {listed(values)}" if sweep.setting else ""

    def clause(subject: str, aspect: int, words: dict[int, str]) -> str:
        found = {word: [v for v in gaps if gaps[v][aspect] == sign] for sign, word in words.items()}
        parts = [word + at(values) for word, values in found.items() if values]
        return f"{subject} {', and '.join(parts)}" if parts else ""

    clauses = (
        clause(f"{measure} is", 0, {-1: "lower", 1: "higher"}),
        clause("runs fare", 1, {-1: "better", 1: "worse"}),
    )
    if any(clauses):
        yield REAL, ", and ".join(filter(None, clauses))
    if lucky := [value for value, gap in gaps.items() if not (gap.measure or gap.is_nil)]:
        yield LUCKY, f"the gap in {measure}{at(lucky)}"
    if nil := [value for value, gap in gaps.items() if gap.is_nil]:
        otherwise = ", or both runs failed" * _any_failed(sweep)
        yield NIL, f"{measure} is the same on every seed{at(nil)}{otherwise}"


def _any_failed(sweep: Sweep) -> bool:
    return not all(map(math.isfinite, ranked(sweep, sweep.trials.values())))


def _basis(sweep: Sweep, seeds: int) -> str:
    measure = MEASURES[sweep.measure]
    end = "highest" if measure.failed_is_high else "lowest"
    counted = f", with a failed run counted as the {end}" if _any_failed(sweep) else ""
    return f"Gaps are judged over {plural(seeds, 'seed')}{counted}."
