"""Compare the power formula with the sign-flip test's rejection rate in simulated studies."""

import numpy as np
import pytest

from taulens.stats.paired import compute_sign_flip_p
from taulens.stats.power import (
    VarianceComponents,
    find_detectable_gap,
    find_required_task_count,
    find_required_trial_count,
)


def measure_rejection_rate(studies):
    return np.mean([compute_sign_flip_p(differences) < 0.05 for differences in studies])


def simulate_one_trial_studies(gap, variance, task_count):
    discordance = variance + gap**2
    probabilities = [(discordance + gap) / 2, (discordance - gap) / 2, 1 - discordance]
    return np.random.default_rng(0).choice([1, -1, 0], (1500, task_count), p=probabilities)


@pytest.mark.parametrize(("task_count", "variance"), [(20, 0.3), (40, 0.25), (40, 0.6), (114, 0.3)])
def test_the_detectable_gap_reaches_the_target_power(task_count, variance):
    gap = find_detectable_gap(VarianceComponents(variance), task_count, 1, 0.8)
    assert (
        0.77 < measure_rejection_rate(simulate_one_trial_studies(gap, variance, task_count)) < 0.9
    )


def test_the_required_task_count_reaches_the_target_power():
    task_count = find_required_task_count(0.15, VarianceComponents(0.3), 1, 0.8)
    assert 0.77 < measure_rejection_rate(simulate_one_trial_studies(0.15, 0.3, task_count)) < 0.85


def test_the_required_trial_count_reaches_the_target_power():
    trial_count = find_required_trial_count(
        0.1, VarianceComponents(0, 0.4 * 0.6 + 0.5 * 0.5), 50, 0.8
    )
    baseline, arm = np.random.default_rng(0).binomial(
        trial_count, [[[0.4]], [[0.5]]], (2, 1000, 50)
    )
    assert 0.77 < measure_rejection_rate((arm - baseline) / trial_count) < 0.88


def test_no_trial_count_compensates_for_between_task_variance():
    assert find_required_trial_count(0.05, VarianceComponents(0.2, 0.2), 40, 0.8) is None


def test_five_tasks_can_never_reach_significance():
    assert compute_sign_flip_p([1] * 5) > 0.05
    assert find_detectable_gap(VarianceComponents(0.01), 5, 1, 0.8) is None
