"""Rank candidates that were scored on the same tasks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from taulens.stats import ALPHA, Floats
from taulens.stats.pooled import estimate_contrast


def compute_pairwise_z(strata: Sequence[Floats], weights: Sequence[float]) -> Floats:
    """Return the Wald statistic of candidate i minus candidate j.

    Args:
        strata: For each stratum, the scores as a matrix of candidates by tasks.
        weights: The weight of each stratum.
    """
    moments = []
    for scores in strata:
        task_count, means = scores.shape[-1], scores.mean(-1, keepdims=True)
        covariance = (scores - means) @ (scores - means).mT / task_count
        variances = scores.var(-1, keepdims=True)
        moments.append((means - means.mT, variances + variances.mT - 2 * covariance, task_count))
    contrast = estimate_contrast(moments, weights)
    return np.asarray(contrast.center / contrast.standard_error)


def compute_rank_bounds(z: Floats) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the 95% interval of each candidate's rank, where 1 is the highest score."""
    candidate_count = z.shape[-1]
    critical_value = ndtri(1 - ALPHA / 2 / (candidate_count - 1))
    return 1 + (z < -critical_value).sum(-1), candidate_count - (z > critical_value).sum(-1)


def find_possible_best(z: Floats) -> NDArray[np.bool]:
    """Mark a set of candidates that contains the best one with probability 95%."""
    return np.asarray((z > -ndtri(1 - ALPHA / (z.shape[-1] - 1))).all(-1))
