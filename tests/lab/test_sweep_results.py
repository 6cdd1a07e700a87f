"""Made-up results of a sweep: what is said of them, how they are drawn, and how they are read."""

import contextlib
import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stability.charts.sweep import sweep_chart
from stability.diagnosis.outcome import Outcome
from stability.errors import InputError
from stability.experiments.statistics.trials import OVERFLOWED, Trial
from stability.lab import saved
from stability.lab.sweeps import findings
from stability.lab.sweeps.chance import CHANCE, chances, rank_gaps
from stability.lab.sweeps.design import MEASURES, Sweep
from stability.training.plan import Plan
from stability.training.settings import Settings
from stability.widgets.widget import serialise, to_json
from tests.lab.test_saved import any_json, places


def made_up(*cells, branches="A", measure="val_loss"):
    """Each cell is a list, by seed, of a number or of (number, outcome)."""
    values = tuple(range(1, 1 + len(cells) // len(branches)))
    setting = ("lr", values) if len(values) > 1 else ("", ())
    sweep = Sweep(dict.fromkeys(branches, Plan()), *setting, seeds=len(cells[0]), measure=measure)

    def trial(seed, given):
        x, outcome = given if isinstance(given, tuple) else (given, 0)
        return Trial(seed, int(outcome), False, False, x, x, int(outcome), x, x, x)

    by_seed = enumerate(zip(*cells, strict=True), start=1)
    return sweep.with_trials(dict(enumerate(trial(s, x) for s, row in by_seed for x in row)))


LOW = [2.0 + seed / 100 for seed in range(10)]
HIGH, MIXED = [x + 1 for x in LOW], LOW[::-1]


def said(sweep):
    verdicts, remarks = findings.finding(sweep)
    return *(
        verdicts.get(each, []) for each in (findings.REAL, findings.LUCKY, findings.NIL)
    ), remarks


def test_the_sentence_says_which_gaps_are_more_than_chance_and_which_are_not():
    lead, loss = "compared with learning rate 1,", "the final validation loss"
    assert said(made_up(LOW, MIXED, HIGH, LOW, [x - 1 for x in LOW])) == (
        [f"{lead} {loss} is lower at 5, and higher at 3"],
        [f"{lead} the gap in {loss} at 2"],
        [f"{lead} {loss} is the same on every seed at 4"],
        "All 50 runs survived. Gaps are judged over 10 seeds.",
    )
    two = made_up(LOW, LOW, MIXED, HIGH, branches="AB")
    two = replace(two, branches={"A": Plan(), "B": Plan(Settings(qk_norm=True))})
    between = "in branch B (QK-norm on), compared with branch A,"
    assert said(two)[:2] == (
        [f"{between} {loss} is higher at 2", f"within B, {lead} {loss} is higher at 2"],
        [f"{between} the gap in {loss} at 1"],
    )
    assert said(made_up(LOW[:6], HIGH[:6]))[0]
    assert "It takes 6 seeds" in said(made_up(LOW[:5], HIGH[:5]))[-1]
    assert "The seed alone" in said(made_up(LOW))[-1]


def test_no_label_names_what_the_sweep_overrides():
    other = Plan(Settings(lr=0.5, seed=4, skip=True)).changed(9, "lr", 0.7).changed(9, "seed", 5)
    sweep = Sweep({"A": Plan(), "B": other}, "lr", (0.1, 0.2))
    assert findings.branch_name(sweep, "B") == "branch B (skipping on)"
    plain, changed = findings.settings(sweep).values()
    assert (changed, "rate" in plain) == (f"{plain} · skipping on", False)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("outcome", [each for each in Outcome if each])
def test_a_run_that_failed_never_wins_by_its_number(outcome, measure):
    sweep = made_up(LOW, [(0.1, outcome)] * 10, branches="AB", measure=measure)
    (real,), *_, rest = said(sweep)
    assert real.startswith("in branch B, compared with branch A")
    assert real.endswith("runs fare worse")
    has_no_number = outcome >= MEASURES[measure].failed_from
    assert ("a failed run counted as" in rest) == has_no_number
    assert ("is higher" in real) == (has_no_number and measure != "entropy")
    chart = sweep_chart(sweep)
    assert [each.style for each in chart.series[:3]] == ["dots", "rings", "bars"]
    assert (chart.y.names.get(chart.series[1].y[0]) == "failed") == has_no_number
    assert not sweep.trials[1].is_unharmed("same-batch")


@pytest.mark.parametrize(("values", "seeds"), [(2, 10), (8, 10), (5, 16)])
def test_luck_passes_for_a_gap_about_one_time_in_twenty_however_many_values(values, seeds):
    def fooled(first, *others):
        return (chances(np.array([rank_gaps(first, each) for each in others])) < CHANCE).any()

    runs = np.random.default_rng(0).lognormal(size=(1000, values, seeds))
    assert 0.025 < np.mean([fooled(*cells) for cells in runs]) < 0.065
    assert chances(rank_gaps(LOW, HIGH)[None]) == [2 / 1024]


numbers = st.floats(-OVERFLOWED, OVERFLOWED)


@given(st.lists(st.tuples(numbers, st.sampled_from(Outcome)), min_size=1, max_size=4), st.data())
def test_any_results_can_be_drawn_inside_the_axes(results, data):
    chart = sweep_chart(made_up(results, measure=data.draw(st.sampled_from(list(MEASURES)))))
    assert to_json(serialise({"chart": chart}))
    assert all(
        chart.y.low <= y <= chart.y.high for each in chart.series if each.links for y in each.y
    )


@settings(max_examples=25)
@given(any_json)
def test_any_value_in_any_place_of_a_stored_sweep_is_refused_or_can_be_shown(value):
    bare = saved.SavedExperiment({"A": saved.SavedBranch(Plan())})
    link = saved.to_file(replace(bare, sweep=made_up([2.0], [3.0])))
    document = json.loads(link)
    document["branches"]["A"] = document["sweep"]["branches"]["A"] = {}
    for parent, key in list(places(document)):
        original, parent[key] = parent[key], value
        with contextlib.suppress(InputError):
            opened = saved.from_text(json.dumps(document))
            assert saved.from_link(saved.to_link(opened)) == opened
            assert findings.finding(opened.sweep)
        parent[key] = original
