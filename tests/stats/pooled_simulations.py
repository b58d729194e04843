"""Seeded simulations of the pooled estimators, for the tests and the benchmark."""

import numpy as np

from stats.interval_simulations import AGENTS, PAIRS
from taulens.stats.pooled import (
    compute_moments,
    compute_trend_coefficients,
    estimate_contrast,
    estimate_stratified_mean,
    estimate_stratified_score,
)
from taulens.stats.ranks import compute_pairwise_z, compute_rank_bounds, find_possible_best
from taulens.stats.splits import compute_split_statistics

STUDY_COUNT = 2000
DOMAIN_SIZES = [(20, 20), (50, 114, 114)]
TRIAL_COUNTS = [1, 4]
CHECKPOINT_COUNT = 8


def simulate_strata(population, task_counts, trial_count, get_probabilities=np.asarray):
    """Return each domain's scores as studies × runs × tasks, and each run's true score.

    `get_probabilities` maps the population's pass probabilities, as agents × task types, to those
    of the runs.
    """
    rng = np.random.default_rng([*task_counts, trial_count])
    fractions, *agents = np.array(population, float).T
    probabilities = np.array(get_probabilities(agents))
    strata = []
    for task_count in task_counts:
        task_types = rng.choice(len(fractions), (STUDY_COUNT, task_count), p=fractions)
        passes = rng.binomial(trial_count, probabilities[:, task_types])
        strata.append(passes.swapaxes(0, 1) / trial_count)
    return strata, probabilities @ fractions


def get_weights(strata):
    return [1 / len(strata)] * len(strata)


def compute_coverage(bounds, true_value):
    _, low, high = bounds
    return np.mean((low <= true_value + 1e-12) & (true_value - 1e-12 <= high))


def measure_pooled_score(population, task_counts, trial_count, agent_count=1):
    strata, [true_value, *_] = simulate_strata(
        population, task_counts, trial_count, lambda agents: agents * agent_count
    )
    draws = [trial_count * agent_count] * len(strata)
    means = [scores.mean(1) for scores in strata]
    return compute_coverage(
        estimate_stratified_score(means, get_weights(strata), draws), true_value
    )


def measure_contrast(
    population, task_counts, trial_count, get_probabilities, coefficients, **options
):
    strata, true_values = simulate_strata(population, task_counts, trial_count, get_probabilities)
    coefficients = np.array(coefficients)
    moments = compute_moments([coefficients @ scores for scores in strata])
    contrast = estimate_contrast(moments, get_weights(strata), **options)
    limit = np.abs(coefficients).sum() / 2
    return compute_coverage(contrast.compute_bounds(limit), coefficients @ true_values)


def measure_unpaired_interaction(population, task_counts, trial_count):
    """The first domain has the population's gap, and the second has none."""
    [first], true_values = simulate_strata(population, task_counts[:1], trial_count)
    [second], _ = simulate_strata(
        population, [task_counts[-1] + 1], trial_count, lambda p: [p[0], p[0]]
    )
    moments = compute_moments([np.array([-1, 1]) @ first, np.array([1, -1]) @ second])
    return compute_coverage(
        estimate_contrast(moments, [1, 1]).compute_bounds(2), np.diff(true_values)[0]
    )


def interpolate_checkpoints(agents):
    return np.linspace(*agents, CHECKPOINT_COUNT)


def measure_best_checkpoint(population, task_counts, trial_count):
    """Return the coverage of the winner's score, of the set of possible winners and of ranks."""
    strata, true_values = simulate_strata(
        population, task_counts, trial_count, interpolate_checkpoints
    )
    weights, studies = get_weights(strata), np.arange(STUDY_COUNT)
    winners = sum(scores.mean(-1) for scores in strata).argmax(1)
    bounds = estimate_stratified_score(
        [scores[studies, winners] for scores in strata],
        weights,
        [trial_count] * len(strata),
        CHECKPOINT_COUNT,
    )
    z = compute_pairwise_z(strata, weights)
    # Among equal checkpoints any order is true, so this one must be covered.
    true_ranks = 1 + np.argsort(np.argsort(-true_values.round(12), kind="stable"))
    low, high = compute_rank_bounds(z)
    return {
        "Winner's score": compute_coverage(bounds, true_values[winners]),
        "Could be the best": find_possible_best(z)[:, true_ranks.argmin()].mean(),
        "Rank": ((low <= true_ranks) & (true_ranks <= high)).mean(0).min(),
    }


def measure_bounded_coverages(task_counts, trial_count):
    """Map each interval on scores to its coverage in each population."""
    design = task_counts, trial_count
    trend = compute_trend_coefficients(range(CHECKPOINT_COUNT))
    contrasts = {
        "Overall gap": (np.asarray, [-1, 1], {}),
        "Gap pooled over two agents": (lambda p: p * 2, [-0.5, 0.5, -0.5, 0.5], {}),
        "Interaction": (lambda p: [p[0], p[0], *p], [1, -1, -1, 1], {"pseudo_value": 2**0.5}),
        "Trend": (interpolate_checkpoints, trend, {}),
    }
    coverages = {
        "Overall score": [measure_pooled_score(p, *design) for p in AGENTS.values()],
        "Score pooled over three agents": [
            measure_pooled_score(p, *design, 3) for p in AGENTS.values()
        ],
        "Interaction across task sets": [
            measure_unpaired_interaction(p, *design) for p in PAIRS.values()
        ],
    }
    for name, (get_probabilities, coefficients, options) in contrasts.items():
        coverages[name] = [
            measure_contrast(population, *design, get_probabilities, coefficients, **options)
            for population in PAIRS.values()
        ]
    for population in PAIRS.values():
        for name, coverage in measure_best_checkpoint(population, *design).items():
            coverages.setdefault(name, []).append(coverage)
    return coverages


def measure_metric_coverages(task_counts, spread):
    """Simulate a log-normal metric, whose mean is 1 in the baseline and 1.5 in the arm."""
    rng = np.random.default_rng(task_counts)

    def sample_values(*shape):
        # Half of the variance on the log scale is between tasks, and shared by all runs.
        between, within = (
            rng.normal(0, spread / 2**0.5, s) for s in ((shape[0], 1, shape[2]), shape)
        )
        return np.exp(between + within - spread**2 / 2) * np.c_[[1, 1.5, 1, 1]]

    strata = [sample_values(STUDY_COUNT, 4, task_count) for task_count in task_counts]
    coverages = {}
    for name, coefficients, true_value in (
        ("Mean of a metric", [1, 0, 0, 0], 1),
        ("Difference in a metric", [-1, 1, 0, 0], 0.5),
        ("Interaction in a metric", [-1, 1, 1, -1], 0.5),
    ):
        studies = zip(*(np.array(coefficients) @ values for values in strata), strict=True)
        bounds = [estimate_stratified_mean(study, get_weights(study)) for study in studies]
        coverages[name] = compute_coverage(np.array(bounds).T, true_value)
    return coverages


def measure_false_split_rate(population, task_count, trial_count, study_count):
    """Return how often one of 30 overlapping features, unrelated to the gap, is significant."""
    [scores], _ = simulate_strata(population, [task_count], trial_count)
    rng = np.random.default_rng(task_count)
    latent = rng.normal(size=(task_count, 6)) @ rng.normal(size=(6, 30))
    indicators = latent.argsort(0).argsort(0) < rng.integers(10, task_count - 9, 30)
    gaps = np.diff(scores[:study_count], axis=1)[:, 0]
    p_values = [
        compute_split_statistics(indicators, g, seed, 1000)[1].min() for seed, g in enumerate(gaps)
    ]
    return np.mean(np.array(p_values) < 0.05)
