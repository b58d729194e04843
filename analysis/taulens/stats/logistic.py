"""Logistic regression of per-task scores on one count, with the task as the cluster."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, stdtr, stdtrit

from taulens.stats import ALPHA, Floats

MIN_TASKS = 10


class NoFitError(ValueError):
    """The maximum-likelihood estimate is not finite, or its standard error is undefined."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True)
class Fit:
    intercept: float
    slope: float
    influence: Floats
    """Each task's influence on the two coefficients. Its cross-product is their covariance."""

    def estimate_slope(self) -> Estimate:
        return _build_estimate(self.slope, self.influence[:, 1])

    def estimate_crossing(self) -> tuple[float, float, float]:
        """Return the x of 50% success with Fieller's bounds. The slope must be significant."""
        covariance = self.influence.T @ self.influence
        (var_a, cov), (_, var_b) = _compute_critical_value(len(self.influence)) ** 2 * covariance
        a, b = self.intercept, self.slope
        # The bounds are the x at which a + b·x is just significantly different from 0.
        low, high = np.sort(np.roots([b**2 - var_b, 2 * (a * b - cov), a**2 - var_a]).real)
        return -a / b, float(low), float(high)


def fit_logistic(counts: ArrayLike, scores: ArrayLike) -> Fit:
    """Fit log-odds = intercept + slope × count, with equal weight for each task."""
    x, y = np.asarray(counts, float), np.asarray(scores, float)
    _require_finite_fit(x, y)
    design = np.column_stack([np.ones_like(x), x])
    coefficients = np.zeros(2)
    for _ in range(100):
        fitted = expit(design @ coefficients)
        weights = fitted * (1 - fitted)
        inverse_hessian = np.linalg.pinv(design.T @ (design * np.c_[weights]))
        step = inverse_hessian @ design.T @ (y - fitted)
        coefficients += step
        if np.abs(step).max() < 1e-10:
            break
    else:
        raise NoFitError("the fit does not converge")
    leverage = weights * np.sum((design @ inverse_hessian) * design, axis=1)
    if leverage.max() > 1 - 1e-6 or np.allclose(y, fitted):
        raise NoFitError("too few tasks differ for the slope's error to be known")
    # The HC3 correction: residuals understate the error of tasks with high leverage.
    influence = (design @ inverse_hessian) * ((y - fitted) / (1 - leverage))[:, None]
    return Fit(float(coefficients[0]), float(coefficients[1]), influence)


def estimate_slope_difference(first: Fit, second: Fit) -> Estimate:
    """Estimate the first slope minus the second, for fits to the same tasks in the same order."""
    return _build_estimate(
        first.slope - second.slope, first.influence[:, 1] - second.influence[:, 1]
    )


def _require_finite_fit(x: Floats, y: Floats) -> None:
    if len(x) < MIN_TASKS:
        raise NoFitError(f"there are fewer than {MIN_TASKS} tasks")
    if np.ptp(x) == 0:
        raise NoFitError("every task has the same count")
    passing, failing = x[y > 0], x[y < 1]
    if not len(passing) or not len(failing):
        raise NoFitError(f"every task {'passes' if len(passing) else 'fails'}")
    if passing.max() <= failing.min() or failing.max() <= passing.min():
        raise NoFitError("the count separates passes from failures perfectly")


def _compute_critical_value(task_count: int) -> float:
    return float(stdtrit(task_count - 2, 1 - ALPHA / 2))


def _build_estimate(value: float, influence: Floats) -> Estimate:
    standard_error, task_count = float(np.linalg.norm(influence)), len(influence)
    margin = _compute_critical_value(task_count) * standard_error
    p_value = (
        float(2 * stdtr(task_count - 2, -abs(value) / standard_error)) if standard_error else 1.0
    )
    return Estimate(value, value - margin, value + margin, p_value)
