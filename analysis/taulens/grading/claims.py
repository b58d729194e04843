"""Test whether a reported, rounded score is feasible, and normalize reported model names."""

import math
import re
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal

UNSTATED_TRIALS = range(1, 6)
"""The trial counts to try if a claim does not state one."""

_MAX_DECIMALS = 6


def matches_rounded_value(value: float, reported: Decimal) -> bool:
    """Return whether `value` rounds to `reported`. A tie may round in either direction."""
    decimals = min(max(-int(reported.as_tuple().exponent), 0), _MAX_DECIMALS)
    return abs(value - float(reported)) <= 0.5 * 10.0**-decimals + 1e-9


def is_reachable(percent: Decimal, k: int, task_count: int, trial_count: int) -> bool:
    """Return whether `percent` is a rounded multiple of 1 / (task_count × C(trial_count, k))."""
    denominator = task_count * math.comb(trial_count, k)
    if not denominator or not 0 <= percent <= 100:
        return False
    return matches_rounded_value(
        100 * round(float(percent) * denominator / 100) / denominator, percent
    )


def find_feasible_trial_counts(
    scores: Mapping[int, Decimal], task_count: int, trial_counts: Iterable[int]
) -> list[int]:
    """Return the `trial_counts` for which all of `scores`, keyed by k, are reachable."""
    return [
        trial_count
        for trial_count in trial_counts
        if all(is_reachable(percent, k, task_count, trial_count) for k, percent in scores.items())
    ]


def count_droppable_tasks(task_count: int) -> int:
    """Return how many tasks a claim may omit, e.g. for infrastructure errors: up to 5%."""
    return task_count // 20


def find_reduced_fit(
    scores: Mapping[int, Decimal], task_count: int, trial_counts: Collection[int]
) -> tuple[int, int] | None:
    """Return the task and trial counts that give `scores` with the fewest tasks dropped."""
    for dropped_count in range(1, count_droppable_tasks(task_count) + 1):
        if feasible := find_feasible_trial_counts(scores, task_count - dropped_count, trial_counts):
            return task_count - dropped_count, feasible[0]
    return None


def shorten_model_name(model: str) -> str:
    """Remove the provider prefix and the date from `model`."""
    return re.sub(r"-20\d\d-?\d\d-?\d\d\b", "", model.rstrip("/").rpartition("/")[2])


def normalize_model_name(name: str) -> str:
    """Remove the provider, date, case and punctuation from a model's name."""
    return re.sub(r"[^a-z0-9]", "", shorten_model_name(name.lower()))
