import numpy as np
import pytest
from scipy import optimize, special, stats

from taulens.stats import logistic
from taulens.stats.ratio import estimate_ratio

COUNTS = np.array([1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 7, 8, 9])
SCORES = np.array([1, 0.75, 1, 0.5, 0.75, 1, 0.25, 0.5, 0.5, 0, 0.25, 0, 0.25, 0])


def maximize_likelihood(counts, scores):
    def compute_loss(coefficients):
        log_odds = coefficients[0] + coefficients[1] * counts
        return -np.sum(
            scores * special.log_expit(log_odds) + (1 - scores) * special.log_expit(-log_odds)
        )

    return optimize.minimize(compute_loss, [0, 0], tol=1e-10).x


def test_the_fit_maximizes_the_likelihood():
    fit = logistic.fit_logistic(COUNTS, SCORES)
    assert (fit.intercept, fit.slope) == pytest.approx(
        maximize_likelihood(COUNTS, SCORES), abs=1e-5
    )


def test_the_slope_standard_error_approximates_the_jackknife():
    full_slope = maximize_likelihood(COUNTS, SCORES)[1]
    shifts = [
        maximize_likelihood(np.delete(COUNTS, i), np.delete(SCORES, i))[1] - full_slope
        for i in range(14)
    ]
    slope = logistic.fit_logistic(COUNTS, SCORES).estimate_slope()
    standard_error = (slope.high - slope.value) / stats.t.ppf(0.975, 12)
    assert standard_error == pytest.approx(np.linalg.norm(shifts), rel=0.1)


def test_fiellers_bounds_are_where_even_odds_are_just_rejected():
    fit = logistic.fit_logistic(COUNTS, SCORES)
    horizon, low, high = fit.estimate_crossing()
    assert low < horizon < high
    assert fit.intercept + fit.slope * horizon == pytest.approx(0)
    for bound in (low, high):
        shifted = logistic.fit_logistic(COUNTS - bound, SCORES)
        t = shifted.intercept / np.linalg.norm(shifted.influence[:, 0])
        assert abs(t) == pytest.approx(stats.t.ppf(0.975, 12))


@pytest.mark.parametrize(
    ("counts", "scores", "reason"),
    [
        (COUNTS, COUNTS < 4, "separates"),
        (COUNTS, COUNTS > 4, "separates"),
        (COUNTS, np.where(COUNTS == 4, 0.5, COUNTS < 4), "separates"),
        (COUNTS, COUNTS > 0, "every task passes"),
        (COUNTS, COUNTS < 0, "every task fails"),
        (COUNTS * 0 + 3, SCORES, "same count"),
        (COUNTS[:9], SCORES[:9], "fewer than 10"),
        ([1] * 13 + [2], [*SCORES[:13], 0.5], "too few tasks differ"),
    ],
)
def test_data_without_a_finite_fit_is_rejected(counts, scores, reason):
    with pytest.raises(logistic.NoFitError, match=reason):
        logistic.fit_logistic(counts, scores)


def test_a_ratio_has_students_interval_extended_on_the_side_of_the_skew():
    expected = stats.ttest_1samp(SCORES / 2, 0).confidence_interval()
    ratio, low, high = estimate_ratio(SCORES, [2] * 14)
    assert stats.skew(SCORES) > 0
    assert (ratio, low) == pytest.approx((SCORES.mean() / 2, expected.low))
    assert high > expected.high
