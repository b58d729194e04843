from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from taulens.stats.scores import compute_pass_hat_k, compute_score_interval


@pytest.mark.parametrize(
    ("trial_count", "pass_count", "k"), [(4, 3, 2), (6, 2, 3), (5, 5, 5), (7, 4, 1)]
)
def test_pass_hat_k_is_the_fraction_of_k_subsets_that_all_pass(trial_count, pass_count, k):
    subsets = list(combinations([True] * pass_count + [False] * (trial_count - pass_count), k))
    assert compute_pass_hat_k(trial_count, pass_count, k) == pytest.approx(
        np.mean([all(subset) for subset in subsets])
    )


@pytest.mark.parametrize("pass_count", [0, 1, 18, 40])
def test_one_trial_gives_the_textbook_clopper_pearson_interval(pass_count):
    mean = pass_count / 40
    expected = stats.binomtest(pass_count, 40).proportion_ci(method="exact")
    assert compute_score_interval(mean, mean * (1 - mean), 40, 1) == pytest.approx(tuple(expected))


def test_the_effective_sample_size_comes_from_the_scores_and_two_pseudo_tasks():
    scores = np.array([0.25, 0.5, 0.5, 0.75, 1, 1, 0.75, 0.5, 0, 0.75])
    padded = np.append(scores, [0, 1])
    effective_size = 10 * padded.mean() * (1 - padded.mean()) / padded.var()
    assert 10 < effective_size < 40
    pass_count = scores.mean() * effective_size
    expected = (
        stats.beta.ppf(0.025, pass_count, effective_size - pass_count + 1),
        stats.beta.ppf(0.975, pass_count + 1, effective_size - pass_count),
    )
    assert compute_score_interval(scores.mean(), scores.var(), 10, 4) == pytest.approx(expected)
