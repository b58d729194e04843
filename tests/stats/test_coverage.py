"""Coverage of the 95% intervals, and size of the Wald test, in seeded simulations."""

import pytest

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


@pytest.mark.parametrize("task_count", TASK_COUNTS)
@pytest.mark.parametrize("agent", AGENTS)
def test_score_intervals_cover_with_uneven_trials(agent, task_count):
    assert (
        min(measure_uneven_coverage(AGENTS[agent], task_count, n) for n in (1, task_count // 2))
        >= 0.93
    )


@pytest.mark.parametrize("task_count", TASK_COUNTS)
@pytest.mark.parametrize("agent", AGENTS)
def test_the_wald_test_controls_false_positives_at_unequal_trial_counts(agent, task_count):
    assert max(measure_false_positive_rate(AGENTS[agent], task_count, n) for n in (4, 8)) <= 0.055


@pytest.mark.parametrize("per_action", [True, False])
@pytest.mark.parametrize(("spread", "minimum"), [(0.5, 0.93), (1, 0.9)])
def test_ratio_intervals_cover_skewed_costs(spread, minimum, per_action):
    assert (
        min(measure_ratio_coverage(n, spread, per_action=per_action) for n in TASK_COUNTS)
        >= minimum
    )


@pytest.mark.parametrize("task_count", TASK_COUNTS)
@pytest.mark.parametrize("agent", AGENTS)
def test_score_intervals_cover(agent, task_count):
    assert (
        min(measure_score_coverage(AGENTS[agent], task_count, *design) for design in DESIGNS)
        >= 0.92
    )


@pytest.mark.parametrize("task_count", TASK_COUNTS)
@pytest.mark.parametrize("pair", PAIRS)
def test_paired_intervals_cover(pair, task_count):
    assert min(measure_gap_coverage(PAIRS[pair], task_count, *design) for design in DESIGNS) >= 0.92
