"""The sign-flip test of per-task differences, and Holm's adjustment."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

from taulens.stats import Floats

_MAX_LATTICE_SIZE = 2**19


def compute_sign_flip_p(differences: ArrayLike) -> float:
    """Return the exact two-sided p-value of the sign-flip permutation test."""
    values = np.asarray(differences, float)
    values = values[values != 0]
    steps = _quantize_magnitudes(np.abs(values))
    tail = min(steps[values > 0].sum(), steps[values < 0].sum())
    # The null distribution of the positive steps' sum is symmetric, so one tail is enough.
    probabilities = np.zeros(tail + 1)
    probabilities[0] = 1
    for step in steps:
        probabilities[step:] += probabilities[:-step]
        probabilities /= 2
    return min(1.0, 2 * float(probabilities.sum()))


def _quantize_magnitudes(magnitudes: Floats) -> NDArray[np.int64]:
    """Express `magnitudes` as integer multiples of a common unit.

    If that needs too large a lattice, they are rounded up. Rounding ignores the signs, so the test
    stays exact for the rounded differences.
    """
    fractions = [
        Fraction(magnitude).limit_denominator(10**7) for magnitude in np.unique(magnitudes)
    ]
    scale = math.lcm(*(fraction.denominator for fraction in fractions))
    if all(fractions) and scale <= _MAX_LATTICE_SIZE / max(float(magnitudes.sum()), 1e-9):
        steps = np.rint(magnitudes * scale)
    else:
        steps = np.ceil(np.round(magnitudes / magnitudes.sum(), 12) * _MAX_LATTICE_SIZE).clip(1)
    return np.asarray(steps, np.int64)


def adjust_holm(p_values: ArrayLike) -> Floats:
    """Apply Holm's adjustment to one family of p-values. NaN values are not counted."""
    p = np.asarray(p_values, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full_like(p, np.nan)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
