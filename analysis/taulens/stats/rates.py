"""Statistics of proportions: simple, clustered and stratified estimates, kappa and enrichment."""

import math

import numpy as np
from numpy.typing import ArrayLike

from taulens.stats.scores import compute_score_interval

Interval = tuple[float, float, float]
"""An estimate and its bounds."""


def estimate_proportion(hits: float, size: int) -> Interval:
    """Return `hits` / `size` with its Clopper-Pearson bounds."""
    proportion = hits / size
    low, high = compute_score_interval(proportion, proportion * (1 - proportion), size, 1)
    return proportion, float(low), float(high)


def estimate_clustered_proportion(hits: ArrayLike, sizes: ArrayLike) -> Interval:
    """Return the pooled proportion. For equal `sizes`, the interval is that of a mean score."""
    hits, sizes = np.asarray(hits, float), np.asarray(sizes, float)
    proportion = hits.sum() / sizes.sum()
    # Kish's effective number of clusters. Large clusters also weigh more in the variance.
    cluster_count = sizes.sum() ** 2 / (sizes**2).sum()
    variance = np.average((hits / sizes - proportion) ** 2, weights=sizes**2)
    low, high = compute_score_interval(
        proportion, variance, cluster_count, sizes.sum() / cluster_count
    )
    return float(proportion), float(low), float(high)


def estimate_stratified_proportion(
    strata: list[tuple[int, int, float]], population: int
) -> Interval:
    """Estimate a population's proportion from each stratum's size, sample size and hits.

    The strata's exact margins, with a finite population correction, add in quadrature (Zou and
    Donner's MOVER). If `strata` do not cover the population, the estimate is NaN, and the bounds
    allow any proportion from 0 to 1 in the remainder.
    """
    proportion, lower_margins, upper_margins = 0.0, [], []
    for size, sample_size, hits in strata:
        estimate, low, high = estimate_proportion(hits, sample_size)
        weight = size / population
        correction = np.sqrt(max(size - sample_size, 0) / max(size - 1, 1))
        proportion += weight * estimate
        lower_margins.append(weight * correction * (estimate - low))
        upper_margins.append(weight * correction * (high - estimate))
    uncovered_fraction = 1 - sum(size for size, _, _ in strata) / population
    low = max(0.0, proportion - float(np.linalg.norm(lower_margins)))
    high = min(1.0, proportion + float(np.linalg.norm(upper_margins)) + uncovered_fraction)
    return np.nan if uncovered_fraction > 0 else proportion, low, high


def extend_to_population(interval: Interval, sample_size: int, population: int) -> Interval:
    """Widen an interval for the proportion in a random sample to one for its population.

    This is two-phase sampling: the margin of the sample itself adds in quadrature.
    """
    proportion, low, high = interval
    _, sample_low, sample_high = estimate_proportion(proportion * sample_size, sample_size)
    correction = math.sqrt(max(population - sample_size, 0) / max(population - 1, 1))
    return (
        proportion,
        max(0.0, proportion - math.hypot(proportion - low, correction * (proportion - sample_low))),
        min(
            1.0, proportion + math.hypot(high - proportion, correction * (sample_high - proportion))
        ),
    )


def compute_kappa(both: int, only_first: int, only_second: int, neither: int) -> float | None:
    """Return Cohen's kappa, or None if both raters give one and the same label to every item."""
    denominator = (both + only_first) * (only_first + neither)
    denominator += (both + only_second) * (only_second + neither)
    return 2 * (both * neither - only_first * only_second) / denominator if denominator else None


def compute_enrichment_p(population: int, marked: int, sample: int, marked_in_sample: int) -> float:
    """Return the hypergeometric probability of at least `marked_in_sample` marked items."""
    tail = sum(
        math.comb(marked, count) * math.comb(population - marked, sample - count)
        for count in range(marked_in_sample, min(marked, sample) + 1)
    )
    return tail / math.comb(population, sample)
