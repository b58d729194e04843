from fractions import Fraction
from itertools import product
from math import comb

import numpy as np
import pytest
from scipy import stats

from taulens.stats.paired import adjust_holm, compute_sign_flip_p
from taulens.stats.pooled import estimate_contrast


def enumerate_p_value(differences):
    sums = [
        abs(sum(sign * d for sign, d in zip(signs, differences, strict=True)))
        for signs in product([1, -1], repeat=len(differences))
    ]
    return np.mean([total >= abs(sum(differences)) for total in sums])


@pytest.mark.parametrize(
    ("gained", "lost"), [(13, 11), (7, 3), (12, 0), (0, 5), (6, 6), (900, 800)]
)
def test_one_trial_gives_mcnemars_exact_test(gained, lost):
    p = compute_sign_flip_p([1] * gained + [-1] * lost + [0] * 9)
    assert p == pytest.approx(stats.binomtest(gained, gained + lost).pvalue)


@pytest.mark.parametrize("seed", range(20))
def test_fractional_differences_match_exhaustive_enumeration(seed):
    rng = np.random.default_rng(seed)
    scores = [
        [Fraction(comb(rng.integers(n + 1), 2), comb(n, 2)) for n in rng.integers(2, 7, 2)]
        for _ in range(9)
    ]
    p = compute_sign_flip_p([float(a) - float(b) for a, b in scores])
    assert p == pytest.approx(enumerate_p_value([a - b for a, b in scores]))


def test_differences_without_a_common_unit_approximate_the_enumerated_p():
    differences = list(np.random.default_rng(1).normal(0.2, 0.3, 11))
    assert compute_sign_flip_p(differences) == pytest.approx(
        enumerate_p_value(differences), abs=0.002
    )


def test_tiny_differences_are_not_rounded_to_zero():
    assert compute_sign_flip_p([1.0] + [1e-9] * 9) == pytest.approx(2 / 2**10)


def test_no_difference_gives_p_of_one():
    assert compute_sign_flip_p([0, 0, 0]) == 1


def test_the_interval_adds_a_gained_and_a_lost_pseudo_task():
    differences = np.array([1, 0, 0.5, -0.25, 0, 1])
    padded = np.append(differences, [1, -1])
    margin = stats.norm.ppf(0.975) * np.sqrt(padded.var() / 8)
    _, *interval = estimate_contrast(
        [(differences.mean(), differences.var(), 6)], [1]
    ).compute_bounds()
    assert interval == pytest.approx((padded.mean() - margin, padded.mean() + margin))


def test_holm_steps_down_and_never_decreases():
    assert adjust_holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert adjust_holm([0.9, 0.8]) == pytest.approx([1, 1])
