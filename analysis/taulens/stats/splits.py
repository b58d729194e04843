"""Search binary splits of the tasks for the one that best separates their values."""

import numpy as np
from numpy.typing import NDArray

from taulens.stats import Floats

_BATCH_SIZE = 1000
_SUFFICIENT_EXCEEDANCES = 100
"""Permuting stops early at this count, where the smallest p is known to within about 10%."""
_TOLERANCE = 1e-9


def compute_split_statistics(
    indicators: NDArray[np.bool], values: Floats, seed: int, max_permutations: int
) -> tuple[Floats, Floats]:
    """Return each split's correlation with `values`, and its p-value adjusted for the search.

    The p-value is the share of permutations of `values` in which any split has at least that
    absolute correlation. Permuting assumes that all tasks are equally noisy, and so reports a
    subgroup that is only noisier. The share is therefore also taken over random sign flips of
    the values about their median, which keep each task's noise, and the larger share is used.

    Args:
        indicators: A matrix of tasks by splits. No column may be constant.
        values: One value per task.
        seed: The seed of the permutations.
        max_permutations: The number of permutations, unless even the smallest p is large.
    """
    if np.ptp(values) < _TOLERANCE * np.abs(values).max() or not values.any():
        return np.zeros(indicators.shape[1]), np.ones(indicators.shape[1])
    splits, scaled = _standardize(indicators.astype(float)), _standardize(values)
    correlations = scaled @ splits
    thresholds = np.abs(correlations) - _TOLERANCE
    generator = np.random.default_rng(seed)
    exceedances, permutation_count = np.zeros((2, len(correlations))), 0
    while (
        permutation_count < max_permutations and exceedances.max(0).min() < _SUFFICIENT_EXCEEDANCES
    ):
        permuted = generator.permuted(np.tile(scaled, (_BATCH_SIZE, 1)), axis=1)
        signs = 2 * generator.integers(2, size=permuted.shape, dtype=np.int8) - 1
        flipped = _standardize((signs * (values - np.median(values))).T).T
        for index, samples in enumerate((permuted, flipped)):
            maxima = np.sort(np.abs(samples @ splits).max(axis=1))
            exceedances[index] += _BATCH_SIZE - np.searchsorted(maxima, thresholds)
        permutation_count += _BATCH_SIZE
    return correlations, (exceedances.max(0) + 1) / (permutation_count + 1)


def _standardize(values: Floats) -> Floats:
    centered = values - values.mean(axis=0)
    return np.asarray(centered / np.linalg.norm(centered, axis=0))
