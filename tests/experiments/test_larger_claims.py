"""What "At larger scale" says, checked against the recorded runs."""

from itertools import pairwise

from stability.experiments.larger import final, recorded
from stability.larger.sizes import SIZES, VARIANTS
from stability.model.parameters import parameter_count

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


def test_entropy_tells_them_apart():
    baseline, normed = (final("cpu", name, RATES[2], "entropy") for name in ("baseline", "qk-norm"))
    assert baseline.high < 0.2 < 1 < normed.low
