"""Print the coverage of each 95% interval in seeded simulations.

python tests/benchmarks/intervals.py
"""

import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from scipy.special import expit
from scipy.stats import multinomial

sys.path.insert(0, str(Path(__file__).parents[1]))

from stats.interval_simulations import (
    AGENTS,
    DESIGNS,
    PAIRS,
    TASK_COUNTS,
    measure_false_positive_rate,
    measure_gap_coverage,
    measure_ratio_coverage,
    measure_score_coverage,
    measure_uneven_coverage,
)
from stats.pooled_simulations import (
    DOMAIN_SIZES,
    TRIAL_COUNTS,
    measure_bounded_coverages,
    measure_false_split_rate,
    measure_metric_coverages,
)
from taulens.stats.logistic import NoFitError, estimate_slope_difference, fit_logistic
from taulens.stats.pooled import estimate_contrast

STUDY_COUNT = 2000
COEFFICIENTS = [(2.3, -0.55), (1, -0.25), (4, -1)]
"""The true intercepts and slopes."""
SLOPE_DIFFERENCE = 0.2


def simulate_scores(rng, log_odds, difficulty, trial_count):
    shape = len(log_odds), trial_count
    thresholds = np.where(rng.random(shape) < 0.6, difficulty[:, None], rng.random(shape))
    return (thresholds < expit(log_odds)[:, None]).mean(1)


def measure_fit_coverage(rng, task_count, trial_count, intercept, slope):
    is_covered = {"Slope": [], "Horizon, where given": [], "Steepening": []}
    for _ in range(STUDY_COUNT):
        x = np.minimum(1 + rng.poisson(3.2, task_count), 10)
        difficulty = rng.random(task_count)
        scores, flatter_scores = (
            simulate_scores(rng, intercept + true_slope * x, difficulty, trial_count)
            for true_slope in (slope, slope + SLOPE_DIFFERENCE)
        )
        try:
            fit, flatter_fit = fit_logistic(x, scores), fit_logistic(x, flatter_scores)
        except NoFitError:
            continue
        estimate, difference = fit.estimate_slope(), estimate_slope_difference(flatter_fit, fit)
        is_covered["Slope"].append(estimate.low <= slope <= estimate.high)
        is_covered["Steepening"].append(difference.low <= SLOPE_DIFFERENCE <= difference.high)
        if estimate.high < 0:
            horizon, low, high = fit.estimate_crossing()
            bin_means = [scores[x == value].mean() for value in np.unique(x)]
            if x.min() <= horizon <= x.max() and min(bin_means) < 0.5 < max(bin_means):
                is_covered["Horizon, where given"].append(low <= -intercept / slope <= high)
    return {name: np.mean(values) for name, values in is_covered.items()}


def enumerate_gap_coverage(task_count):
    """Return the exact coverage at one trial, on a grid of gain and loss probabilities."""
    outcomes = np.array(
        [(g, n - g, task_count - n) for n in range(task_count + 1) for g in range(n + 1)]
    )
    gains, losses, _ = outcomes.T
    mean = (gains - losses) / task_count
    variance = (gains + losses) / task_count - mean**2  # ddof 0, as in the analysis.
    _, low, high = estimate_contrast([(mean, variance, task_count)], [1]).compute_bounds()
    coverages = []
    for gain, loss in product(range(0, 101, 2), repeat=2):
        if gain + loss <= 100:
            probabilities = np.array([gain, loss, 100 - gain - loss]) / 100
            is_covered = (low <= (gain - loss) / 100) & ((gain - loss) / 100 <= high)
            coverages.append(multinomial.pmf(outcomes[is_covered], task_count, probabilities).sum())
    return coverages


def measure_all_coverages():
    """Map each kind of interval to its coverage in each case."""
    coverages = defaultdict(list)
    for name, measure_coverage, populations in (
        ("Score", measure_score_coverage, AGENTS),
        ("Gap", measure_gap_coverage, PAIRS),
    ):
        for population, task_count, design in product(populations.values(), TASK_COUNTS, DESIGNS):
            coverages[name].append(measure_coverage(population, task_count, *design))
    rng = np.random.default_rng(0)
    for task_count, trial_count, coefficients in product(TASK_COUNTS, (1, 4), COEFFICIENTS):
        fit_coverages = measure_fit_coverage(rng, task_count, trial_count, *coefficients)
        for name, coverage in fit_coverages.items():
            coverages[name].append(coverage)
    coverages["Score, uneven trials"] = [
        measure_uneven_coverage(population, task_count, short_task_count)
        for population, task_count in product(AGENTS.values(), TASK_COUNTS)
        for short_task_count in (1, task_count // 2)
    ]
    coverages["Gap, 1 trial against 4 or 8, no true gap"] = [
        1 - measure_false_positive_rate(*case)
        for case in product(AGENTS.values(), TASK_COUNTS, (4, 8))
    ]
    for task_count in TASK_COUNTS:
        name = f"Gap at one trial, exact, {task_count} tasks"
        coverages[name] = enumerate_gap_coverage(task_count)
    for name, spread in product(("Coordination", "Cost"), (0.5, 1)):
        coverages[f"{name}, log-normal spread {spread}"] = [
            measure_ratio_coverage(task_count, spread, per_action=name == "Coordination")
            for task_count in TASK_COUNTS
        ]
    for task_counts in (*((count,) for count in TASK_COUNTS), *DOMAIN_SIZES):
        for trial_count in TRIAL_COUNTS:
            for name, values in measure_bounded_coverages(task_counts, trial_count).items():
                coverages[name] += values
        for spread in (0.5, 1):
            for name, coverage in measure_metric_coverages(task_counts, spread).items():
                coverages[name].append(coverage)
    coverages["No subgroup reported, where there is none"] = [
        1 - measure_false_split_rate(population, task_count, trial_count, STUDY_COUNT)
        for population, task_count, trial_count in product(PAIRS.values(), (50, 114), TRIAL_COUNTS)
    ]
    return coverages


def main():
    print("| Interval | Cases | Mean | Worst |\n|---|--:|--:|--:|")
    for name, values in measure_all_coverages().items():
        print(f"| {name} | {len(values)} | {np.mean(values):.1%} | {min(values):.1%} |")


if __name__ == "__main__":
    main()
