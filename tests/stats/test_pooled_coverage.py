"""Coverage of the pooled intervals, and size of the subgroup search, in seeded simulations."""

import numpy as np
import pytest

from stats.interval_simulations import PAIRS
from stats.pooled_simulations import (
    measure_bounded_coverages,
    measure_false_split_rate,
    measure_metric_coverages,
)
from taulens.stats.splits import compute_split_statistics


@pytest.mark.parametrize(("task_counts", "trial_count"), [((20, 20), 1), ((20, 50, 50), 4)])
def test_pooled_intervals_of_scores_cover(task_counts, trial_count):
    coverages = measure_bounded_coverages(task_counts, trial_count)
    assert {name: min(values) for name, values in coverages.items() if min(values) < 0.92} == {}


@pytest.mark.parametrize("task_counts", [(20,), (20, 50)])
def test_intervals_of_a_skewed_metric_cover(task_counts):
    assert min(measure_metric_coverages(task_counts, spread=1).values()) >= 0.9


def test_a_split_is_rarely_reported_without_an_effect():
    assert measure_false_split_rate(PAIRS["twenty points"], 50, 4, 1000) <= 0.055


def test_a_subgroup_that_is_only_noisier_is_rarely_reported():
    rng = np.random.default_rng(0)
    is_noisy = np.arange(60) < 12
    gaps = rng.normal(0, np.where(is_noisy, 0.5, 0.1), (1000, 60))
    p_values = [
        compute_split_statistics(np.c_[is_noisy], g, seed, 1000)[1][0]
        for seed, g in enumerate(gaps)
    ]
    assert np.mean(np.array(p_values) < 0.05) <= 0.055
