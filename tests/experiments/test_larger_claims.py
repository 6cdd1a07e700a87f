"""What "At larger scale" says, checked against the recorded runs."""

from dataclasses import replace
from itertools import pairwise, product

import pytest

from stability.errors import InputError
from stability.experiments.statistics import replication, spreads
from stability.experiments.statistics.replication import final, recorded
from stability.model.parameters import parameter_count
from stability.pytorch.sizes import SIZES, VARIANTS, Job
from stability.site.tables import larger_runs
from stability.widgets.larger import WIDGET

RATES = SIZES["cpu"].rates


def test_the_whole_grid_is_recorded_and_none_of_it_diverged():
    assert len(recorded("cpu")) == 24
    for run in recorded("cpu"):
        assert run.parameters > 50 * parameter_count()
        assert run.diverged_at is None
        assert run.logs[-1].step == SIZES["cpu"].steps


def test_without_qk_norm_scores_grow_and_the_loss_worsens_with_the_rate():
    for name in ("baseline", "z-loss"):
        for lower, higher in pairwise(RATES):
            assert final("cpu", name, lower).high < final("cpu", name, higher).low
        assert all(final("cpu", name, rate, "max_score").low > 1000 for rate in RATES[2:])


def test_qk_norm_holds_the_scores_and_most_of_the_loss():
    best = final("cpu", "qk-norm", RATES[0])
    for rate in RATES[1:]:
        normed, baseline = (final("cpu", name, rate) for name in ("qk-norm", "baseline"))
        assert final("cpu", "qk-norm", rate, "max_score").high < 100
        assert best.high < normed.low
        assert normed.mean - best.mean < (baseline.mean - best.mean) / 2


def test_log_z_never_drifts_far():
    assert all(abs(log.log_z) < 10 for run in recorded("cpu") for log in run.logs)


def test_at_the_lowest_rate_the_three_are_level():
    means = [final("cpu", name, RATES[0]).mean for name in VARIANTS]
    assert max(means) - min(means) < 0.03


@pytest.mark.parametrize(("rate", "collapsed"), [(RATES[1], 0.25), (RATES[2], 0.2)])
def test_entropy_tells_them_apart_at_the_middle_rates(rate, collapsed):
    for name in ("baseline", "z-loss"):
        assert final("cpu", name, rate, "entropy").high < collapsed
    assert final("cpu", "qk-norm", rate, "entropy").low > 1


def test_the_gap_in_entropy_is_wider_than_the_tiny_models():
    names = ("qk-norm", "baseline")
    tiny_normed, tiny_baseline = (spreads.final(f"{name}-high", "entropy") for name in names)
    for rate in RATES[1:3]:
        normed, baseline = (final("cpu", name, rate, "entropy") for name in names)
        assert normed.mean - baseline.mean > 2 * (tiny_normed.mean - tiny_baseline.mean)


def test_the_worst_run_has_more_entropy_than_qk_norm():
    worst = max(recorded("cpu"), key=lambda run: run.logs[-1].val_loss)
    assert (worst.job.variant, worst.job.lr) == ("z-loss", RATES[3])
    assert worst.logs[-1].entropy == final("cpu", "z-loss", RATES[3], "entropy").high
    assert worst.logs[-1].entropy > final("cpu", "qk-norm", RATES[3], "entropy").high


def test_the_largest_score_tells_them_apart_at_every_harmful_rate():
    for name, rate in product(("baseline", "z-loss"), RATES[1:]):
        normed = final("cpu", "qk-norm", rate, "max_score")
        assert final("cpu", name, rate, "max_score").low > 10 * normed.high


def test_a_diverged_run_is_marked_and_never_averaged(monkeypatch):
    job = Job("baseline", RATES[2], 1)
    grid = [
        replace(run, diverged_at=1234, logs=run.logs[:3]) if run.job == job else run
        for run in recorded("cpu")
    ]
    monkeypatch.setattr(replication, "recorded", lambda size: grid)
    with pytest.raises(InputError, match=f"{job.name} diverged"):
        final("cpu", job.variant, job.lr)
    assert larger_runs("cpu", "val_loss").count("diverged") == 1
    shown = WIDGET.frame({"size": "cpu", "notch": "2"})
    assert "Baseline: no average, as seed 1 diverged at step 1,234 and seed 2" in shown["caption"]
    assert [series.style for series in shown["val_loss"].series].count("crosses") == 1


def test_the_figure_opens_on_the_largest_recorded_size_and_names_its_rates():
    assert WIDGET.defaults["size"] == ("full" if recorded("full") else "cpu")
    for size in filter(recorded, ("cpu", "full")):
        for notch, rate in enumerate(SIZES[size].rates):
            shown = WIDGET.frame({"size": size, "notch": str(notch)})
            assert shown[f"rate{notch}"] == f"{rate:g}"
            assert f"rate {rate:g}. " in shown["caption"]
