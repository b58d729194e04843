"""Seeded simulations that measure interval coverage, for the tests and the benchmark."""

from math import comb

import numpy as np

from taulens.stats.pooled import compute_moments, estimate_contrast
from taulens.stats.ratio import estimate_ratio
from taulens.stats.scores import compute_score_interval

STUDY_COUNT = 4000
TASK_COUNTS = [20, 50, 114]
# Each design is a trial count and a k.
DESIGNS = [(1, 1), (4, 1), (4, 2), (4, 4), (8, 1)]

# Each row of a population is the fraction of tasks of one type, and their pass probability.
# In a pair, it has the probability of each of the two agents.
AGENTS = {
    "near zero": [(1, 0.02)],
    "near one": [(1, 0.98)],
    "coin": [(1, 0.5)],
    "all or nothing": [(0.6, 1), (0.4, 0)],
    "mixed": [(0.3, 0.95), (0.4, 0.6), (0.3, 0.1)],
    "strong, but always fails a few": [(0.95, 0.99), (0.05, 0)],
    "strong, but always fails a tenth": [(0.9, 1), (0.1, 0)],
    "weak, but always passes a few": [(0.95, 0.01), (0.05, 1)],
}
PAIRS = {
    "no gap": [(0.5, 0.8, 0.8), (0.5, 0.3, 0.3)],
    "twenty points": [(0.5, 0.6, 0.8), (0.5, 0.2, 0.4)],
    "both near zero": [(1, 0.01, 0.04)],
    "both near one": [(1, 0.96, 0.99)],
    "from near zero to near one": [(1, 0.04, 0.96)],
    "a few tasks are always lost": [(0.94, 0.99, 0.99), (0.06, 1, 0)],
    "gains and losses": [(0.3, 0.1, 0.9), (0.2, 0.9, 0.1), (0.5, 0.7, 0.7)],
}


def simulate_scores(population, task_count, trial_count, k):
    """For each agent of `population`, return per-task pass^k of many studies and its true mean."""
    rng = np.random.default_rng([task_count, trial_count, k])
    fractions, *agents = np.array(population, float).T
    task_types = rng.choice(len(fractions), (STUDY_COUNT, task_count), p=fractions)
    estimate = np.array(
        [comb(passes, k) / comb(trial_count, k) for passes in range(trial_count + 1)]
    )
    return [(estimate[rng.binomial(trial_count, p[task_types])], fractions @ p**k) for p in agents]


def measure_score_coverage(population, task_count, trial_count, k):
    [(scores, true_value)] = simulate_scores(population, task_count, trial_count, k)
    low, high = compute_score_interval(scores.mean(1), scores.var(1), task_count, trial_count / k)
    return np.mean((low <= true_value) & (true_value <= high))


def measure_gap_coverage(population, task_count, trial_count, k):
    (baseline, true_baseline), (arm, true_arm) = simulate_scores(
        population, task_count, trial_count, k
    )
    gaps, true_value = arm - baseline, true_arm - true_baseline
    _, low, high = estimate_contrast(compute_moments([gaps]), [1]).compute_bounds()
    return np.mean((low <= true_value) & (true_value <= high))


def simulate_uneven_scores(population, trial_counts):
    """Return per-task pass^1 of one agent for each array of trial counts, and its true mean."""
    rng = np.random.default_rng(np.ravel(trial_counts))
    fractions, probabilities = np.array(population, float).T
    task_types = rng.choice(len(fractions), (STUDY_COUNT, len(trial_counts[0])), p=fractions)
    return [
        rng.binomial(n, probabilities[task_types]) / n for n in trial_counts
    ], fractions @ probabilities


def measure_uneven_coverage(population, task_count, short_task_count):
    trial_counts = np.where(np.arange(task_count) < short_task_count, 1, 4)
    [scores], true_value = simulate_uneven_scores(population, [trial_counts])
    harmonic_mean = 1 / np.mean(1 / trial_counts)
    low, high = compute_score_interval(scores.mean(1), scores.var(1), task_count, harmonic_mean)
    return np.mean((low <= true_value) & (true_value <= high))


def measure_false_positive_rate(population, task_count, trial_count):
    trial_counts = [np.full(task_count, n) for n in (1, trial_count)]
    (first, second), _ = simulate_uneven_scores(population, trial_counts)
    gaps = second - first
    return np.mean(estimate_contrast(compute_moments([gaps]), [1]).compute_p() < 0.05)


def measure_ratio_coverage(task_count, spread, *, per_action):
    """Simulate log-normal costs with mean 1: per user action, or per conversation."""
    rng = np.random.default_rng(task_count)
    shape = STUDY_COUNT, task_count
    units = np.minimum(1 + rng.poisson(3.2, shape), 10) if per_action else np.ones(shape)
    costs = units * rng.lognormal(-(spread**2) / 2, spread, shape)
    intervals = map(estimate_ratio, costs, units, strict=True)
    return np.mean([low <= 1 <= high for _, low, high in intervals])
