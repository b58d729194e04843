"""Estimate a ratio of two sums over tasks."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from taulens.stats import ALPHA


def estimate_ratio(
    numerators: ArrayLike, denominators: ArrayLike, alpha: float = ALPHA
) -> tuple[float, float, float]:
    """Return the ratio of the sums and its bounds, which are NaN for fewer than two tasks.

    The interval is the envelope of the jackknife t interval and Hall's skew-corrected one. The
    former alone is too narrow when a few conversations are much longer than the rest.
    """
    numerators, denominators = np.asarray(numerators, float), np.asarray(denominators, float)
    task_count = len(numerators)
    ratio = float(numerators.sum() / denominators.sum()) if task_count else math.nan
    if task_count < 2:
        return ratio, math.nan, math.nan
    leave_one_out = (numerators.sum() - numerators) / (denominators.sum() - denominators)
    influence = leave_one_out.mean() - leave_one_out
    variance = float(np.mean(influence**2))
    if not variance:
        return ratio, ratio, ratio
    standard_error = math.sqrt((task_count - 1) * variance)
    acceleration = float(np.mean(influence**3)) / variance**1.5 / (3 * math.sqrt(task_count))
    quantile = -float(stdtrit(task_count - 1, alpha / 2))
    return (
        ratio,
        ratio - standard_error * max(quantile, _correct_skew(quantile, acceleration)),
        ratio + standard_error * max(quantile, -_correct_skew(-quantile, acceleration)),
    )


def _correct_skew(quantile: float, acceleration: float) -> float:
    """Apply the inverse of Hall's cubic transformation to `quantile`."""
    if abs(acceleration) < 1e-8:
        return quantile
    return (math.cbrt(1 + 3 * acceleration * (quantile - acceleration / 2)) - 1) / acceleration
