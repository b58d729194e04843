"""The power of the paired sign-flip test."""

import bisect
import math
from collections.abc import Callable
from dataclasses import dataclass

from scipy.special import ndtr, ndtri

from taulens.stats import ALPHA

MAX_TASKS, MAX_TRIALS = 1_000_000, 100

_GAP_STEPS = 1000


@dataclass(frozen=True)
class VarianceComponents:
    """The variance of a task's difference between two runs: between + within / trial_count."""

    between: float
    within: float = 0.0

    def compute_variance(self, trial_count: int) -> float:
        return self.between + self.within / trial_count


def compute_power(
    gap: float, noise: VarianceComponents, task_count: int, trial_count: int
) -> float:
    """Approximate the probability of a significant result when the true gap is `gap`."""
    # Differences are multiples of 1 / trial_count, which bounds their variance from below.
    step = 1 / trial_count
    variance = max(noise.compute_variance(trial_count), gap * (step - gap), 1e-12)
    # The test compares the sum with the root sum of squares. `step` is a continuity correction.
    threshold = ndtri(1 - ALPHA / 2) * math.sqrt(task_count * (variance + gap**2)) + step
    return float(ndtr((task_count * gap - threshold) / math.sqrt(task_count * variance)))


def find_detectable_gap(
    noise: VarianceComponents, task_count: int, trial_count: int, target_power: float
) -> float | None:
    """Find the smallest gap, to 0.1 percentage points, that is detected with `target_power`."""
    step_count = _find_minimum(
        _GAP_STEPS,
        lambda n: compute_power(n / _GAP_STEPS, noise, task_count, trial_count) >= target_power,
    )
    return step_count and step_count / _GAP_STEPS


def find_required_task_count(
    gap: float, noise: VarianceComponents, trial_count: int, target_power: float
) -> int | None:
    return _find_minimum(
        MAX_TASKS,
        lambda task_count: compute_power(gap, noise, task_count, trial_count) >= target_power,
    )


def find_required_trial_count(
    gap: float, noise: VarianceComponents, task_count: int, target_power: float
) -> int | None:
    return _find_minimum(
        MAX_TRIALS,
        lambda trial_count: compute_power(gap, noise, task_count, trial_count) >= target_power,
    )


def _find_minimum(limit: int, is_sufficient: Callable[[int], bool]) -> int | None:
    """Return the smallest n from 1 to `limit` for which the monotonic `is_sufficient` is true."""
    minimum = 1 + bisect.bisect_left(range(1, limit + 1), True, key=is_sufficient)
    return minimum if minimum <= limit else None
