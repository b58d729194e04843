"""Combine estimates over fixed strata, within each of which the tasks are sampled."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from taulens.stats import ALPHA, Floats
from taulens.stats.ratio import estimate_ratio
from taulens.stats.scores import add_pseudo_values, compute_effective_size, compute_score_interval

_MIN_PASSES = 10
_MIN_LOG_P, _BISECTION_STEPS = -40.0, 20


class Bounds(NamedTuple):
    """An estimate and its interval. Leading axes of the input are kept, for simulations."""

    estimate: Floats
    low: Floats
    high: Floats


class Contrast(NamedTuple):
    """A contrast of scores, with its mean and standard error after adding pseudo-values."""

    estimate: Floats
    center: Floats
    standard_error: Floats

    def compute_bounds(self, limit: float = 1) -> Bounds:
        """Return the Wald interval, clipped to the contrast's range of ±`limit`."""
        margin = ndtri(1 - ALPHA / 2) * self.standard_error
        low, high = np.clip([self.center - margin, self.center + margin], -limit, limit)
        return Bounds(self.estimate, low, high)

    def compute_p(self) -> Floats:
        """Return the two-sided Wald p. Unlike the sign flip, it allows unequal trial counts."""
        return np.asarray(2 * ndtr(-np.abs(self.center) / self.standard_error))


def combine_bounds(strata: Sequence[Sequence[ArrayLike]], weights: Sequence[float]) -> Bounds:
    """Sum the weighted estimates of independent strata, adding margins in quadrature (MOVER)."""
    estimates, lows, highs = np.moveaxis(np.asarray(strata, float), (1, 0), (0, -1))
    estimate, squared_weights = estimates @ np.asarray(weights), np.square(weights)
    return Bounds(
        estimate,
        estimate - np.sqrt((estimates - lows) ** 2 @ squared_weights),
        estimate + np.sqrt((highs - estimates) ** 2 @ squared_weights),
    )


def estimate_stratified_score(
    strata: Sequence[Floats],
    weights: Sequence[float],
    draws_per_task: Sequence[float],
    candidate_count: int = 1,
) -> Bounds:
    """Estimate the weighted mean of the strata's scores.

    Args:
        strata: The per-task scores of each stratum, along the last axis.
        weights: The weight of each stratum.
        draws_per_task: For each stratum, as in `compute_score_interval`.
        candidate_count: The number of scores of which this one was picked as the highest.
    """
    bounds, lower_tail = [], ALPHA / 2 / candidate_count
    for scores, draws in zip(strata, draws_per_task, strict=True):
        mean = scores.mean(-1).clip(0, 1)
        interval = compute_score_interval(mean, scores.var(-1), scores.shape[-1], draws, lower_tail)
        bounds.append((mean, *interval))
    estimate, low, high = combine_bounds(bounds, weights)
    if candidate_count > 1 and len(strata) > 1:
        # This far into the tail, adding margins in quadrature is too narrow with few passes.
        sizes = [
            compute_effective_size(s.mean(-1), s.var(-1), s.shape[-1], n)
            for s, n in zip(strata, draws_per_task, strict=True)
        ]
        size = 1 / sum(weight**2 / n for weight, n in zip(weights, sizes, strict=True))
        pass_counts = [scores.mean(-1) * n for scores, n in zip(strata, sizes, strict=True)]
        pooled_low, _ = compute_score_interval(estimate, 0, size, 1, lower_tail)
        low = np.where(np.min(pass_counts, 0) < _MIN_PASSES, np.minimum(low, pooled_low), low)
    return Bounds(estimate, low, high)


def estimate_contrast(
    moments: Sequence[tuple[ArrayLike, ArrayLike, ArrayLike]],
    weights: Sequence[float],
    pseudo_value: float = 1,
) -> Contrast:
    """Estimate the weighted sum of the strata's mean contrasts.

    Each stratum gets the values ±`pseudo_value`, with its own weight as their weight, which
    prevents a variance of zero.

    Args:
        moments: The mean, variance (ddof 0) and number of each stratum's per-task contrasts.
        weights: The weight of each stratum.
        pseudo_value: 1 for a difference of scores, and √2 for a difference of differences.
    """
    estimate = center = variance = np.zeros(())
    for stratum, weight in zip(moments, weights, strict=True):
        mean, task_variance, task_count = (np.asarray(value, float) for value in stratum)
        padded_mean, padded_variance = add_pseudo_values(
            mean, task_variance, task_count, (-pseudo_value, pseudo_value), weight
        )
        estimate = estimate + weight * mean
        center = center + weight * padded_mean
        variance = variance + weight**2 * padded_variance / (task_count + 2 * weight)
    return Contrast(estimate, center, np.sqrt(variance))


def compute_moments(strata: Sequence[Floats]) -> list[tuple[Floats, Floats, int]]:
    return [(values.mean(-1), values.var(-1), values.shape[-1]) for values in strata]


def estimate_stratified_mean(
    strata: Sequence[Floats], weights: Sequence[float], alpha: float = ALPHA
) -> Bounds:
    """Estimate the weighted sum of the strata's means, for values of unbounded range."""
    envelopes = [estimate_ratio(values, np.ones(len(values)), alpha) for values in strata]
    return combine_bounds(envelopes, weights)


def compute_envelope_p(strata: Sequence[Floats], weights: Sequence[float]) -> float:
    """Return the smallest `alpha` at which `estimate_stratified_mean` excludes 0, or else NaN."""
    if min(map(len, strata)) < 2:
        return math.nan
    lower, upper = _MIN_LOG_P, 0.0
    for _ in range(_BISECTION_STEPS):
        middle = (lower + upper) / 2
        _, low, high = estimate_stratified_mean(strata, weights, math.exp(middle))
        lower, upper = (middle, upper) if low <= 0 <= high else (lower, middle)
    return math.exp(upper)


def compute_trend_coefficients(positions: ArrayLike) -> Floats:
    """Return the contrast that is the least-squares change from the lowest to the highest x."""
    centered = np.asarray(positions, float) - np.mean(np.asarray(positions, float))
    return np.asarray(centered * np.ptp(centered) / (centered**2).sum())
