"""pass^k and the interval of its mean over tasks."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from taulens.stats import ALPHA, Floats


def compute_pass_hat_k(trial_count: int, pass_count: int, k: int) -> float:
    """Estimate the probability that k independent trials of one task all pass."""
    return math.comb(pass_count, k) / math.comb(trial_count, k)


def compute_score_interval(
    mean: ArrayLike,
    variance: ArrayLike,
    task_count: ArrayLike,
    draws_per_task: ArrayLike,
    lower_tail: float = ALPHA / 2,
) -> tuple[Floats, Floats]:
    """Return the Clopper-Pearson interval of a mean score, at its effective sample size.

    Args:
        mean: The mean of the per-task scores.
        variance: Their variance (ddof 0).
        task_count: Their number.
        draws_per_task: The maximum effective sample size of one task. For pass^k it is n / k,
            where n is the harmonic mean of the trial counts.
        lower_tail: The probability that the lower bound may miss.
    """
    mean = np.asarray(mean, float)
    effective_size = compute_effective_size(mean, variance, task_count, draws_per_task)
    passes, failures = mean * effective_size, (1 - mean) * effective_size
    return (
        np.where(passes > 0, betaincinv(passes, failures + 1, lower_tail), 0.0),
        np.where(failures > 0, betaincinv(passes + 1, failures, 1 - ALPHA / 2), 1.0),
    )


def compute_effective_size(
    mean: ArrayLike, variance: ArrayLike, task_count: ArrayLike, draws_per_task: ArrayLike
) -> Floats:
    """Return the number of independent trials that would give a mean score the same variance."""
    mean, variance, task_count, draws_per_task = (
        np.asarray(x, float) for x in (mean, variance, task_count, draws_per_task)
    )
    # Pseudo-tasks that score 0 and 1 prevent a variance of zero when all scores are equal.
    padded_mean, padded_variance = add_pseudo_values(mean, variance, task_count, (0, 1))
    effective_size = task_count * padded_mean * (1 - padded_mean) / padded_variance
    return np.asarray(np.clip(effective_size, task_count, task_count * draws_per_task))


def add_pseudo_values(
    mean: Floats, variance: Floats, size: Floats, values: tuple[float, ...], weight: float = 1
) -> tuple[Floats, Floats]:
    """Return a sample's mean and variance (ddof 0) after appending `values`, each of `weight`."""
    padded_size = size + weight * len(values)
    padded_mean = (size * mean + weight * sum(values)) / padded_size
    sum_of_squares = size * (variance + mean**2) + weight * sum(value**2 for value in values)
    return padded_mean, sum_of_squares / padded_size - padded_mean**2
