"""Rank pooled estimates, with intervals from comparing them task by task."""

from collections.abc import Sequence

import numpy as np

from taulens.analyses.pooling.rows import Row
from taulens.analyses.pooling.task_values import PooledValues, Stratum
from taulens.stats import Floats
from taulens.stats.ranks import compute_pairwise_z, compute_rank_bounds

_MAX_RANKED_GROUPS = 2000
"""Rank intervals need a matrix of all pairs."""


def attach_ranks(candidates: Sequence[tuple[Row, PooledValues]]) -> None:
    """Set `rank`, `rank_low` and `rank_high` in the rows of groups with the same strata."""
    if not 2 <= len(candidates) <= _MAX_RANKED_GROUPS:
        return
    rows, pooled = zip(*candidates, strict=True)
    strata = [_align_tasks(same) for same in zip(*(p.strata for p in pooled), strict=True)]
    lows, highs = compute_rank_bounds(compute_pairwise_z(strata, pooled[0].weights))
    scores = np.round([row["estimate"] for row in rows], 12)  # Floating-point error is a tie.
    for row, score, low, high in zip(rows, scores, lows, highs, strict=True):
        rank = 1 + int((scores > score).sum())
        row |= {"rank": rank, "rank_low": int(low), "rank_high": int(high)}


def _align_tasks(strata: Sequence[Stratum]) -> Floats:
    """Return a matrix of candidates by tasks. A missing task does not affect the mean."""
    tasks = sorted({task for stratum in strata for task in stratum.tasks})
    indices = {task: index for index, task in enumerate(tasks)}
    matrix = np.empty((len(strata), len(tasks)))
    for row, stratum in zip(matrix, strata, strict=True):
        values = stratum.values[0]
        row[:] = values.mean()
        deviations = (values - values.mean()) * len(tasks) / len(values)
        row[[indices[task] for task in stratum.tasks]] += deviations
    return matrix
