"""Search the task features for the split that best separates a gap's per-task differences."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from taulens.analyses.comparisons.group_gaps import GAP_COEFFICIENTS
from taulens.analyses.comparisons.matching import as_pairing
from taulens.analyses.comparisons.pair_groups import PairGroup, group_pairs
from taulens.analyses.comparisons.pairing import Pairing
from taulens.analyses.pooling.context import finalize_groups, select_estimable
from taulens.analyses.pooling.measures import compute_measure
from taulens.analyses.pooling.task_values import PooledValues, name_bounds, pool_task_values
from taulens.analyses.subgroups.results import SUBGROUP_RESULT
from taulens.analyses.subgroups.splits import build_feature_frame, iter_splits
from taulens.core.validation import validate_arguments
from taulens.grading.domains import get_task_set_name
from taulens.stats import ALPHA, Floats
from taulens.stats.pooled import compute_moments, estimate_contrast, estimate_stratified_mean
from taulens.stats.splits import compute_split_statistics
from taulens.study.factors import GroupBy
from taulens.study.feature_files import FeatureSource
from taulens.study.scores import InfraErrors
from taulens.study.study import Study

MIN_TASKS = 10
"""The smallest number of tasks on each side of a split."""

_MIN_PERMUTATIONS = 10_000
_ASSOCIATION = (
    "An association only: these tasks may differ in other ways too. p allows for the "
    "search, and the intervals do not."
)


@validate_arguments
def find_subgroups(
    pairs: Study | Pairing,
    *,
    group_by: GroupBy = None,
    metric: str | None = None,
    features: FeatureSource | None = None,
    seed: int = 0,
    infra_errors: InfraErrors | None = None,
) -> pl.DataFrame:
    """Find the task features in whose tasks a gap differs most from the other tasks.

    Args:
        pairs: A pairing, or a study, which stands for its `mode_pairs`.
        group_by: Factors by which pairs are pooled first, as in `gaps`.
        metric: A number per simulation to use in place of pass^1, as in `summary`.
        features: A frame or a CSV file with further features, as in `difficulty`.
        seed: The seed of the permutation test.
        infra_errors: Whether infrastructure errors count as failures or are dropped. None keeps
            a pairing's rule, and is "fail" for a study.

    Returns:
        One row per pair or group and distinct split, strongest first. `estimate` is the gap on
        the tasks that have the `feature`, and `complement_estimate` the gap on the others.
        `p_adjusted` allows for the search over all splits and all pairs or groups.

    Examples:
        >>> tl.find_subgroups(study).filter(rank=1).select("run", "feature", "p_adjusted")
    """
    pairs = as_pairing(pairs, infra_errors)
    measure = compute_measure(pairs.study, metric, pairs.infra_errors)
    groups = group_pairs(pairs, group_by, measure)
    pooled = pool_task_values((m for g in groups for m in g.iter_members()), measure, k=1)
    tasks, names = build_feature_frame(pairs.study, features)
    tasks_by_run = tasks.partition_by("run", as_dict=True)
    searches = {}
    for group in groups:
        for values in select_estimable(group, pooled[group.label][None]):
            splits = _list_distinct_splits(_align_features(group, values, tasks_by_run), names)
            searches[group.label] = values, splits
            if not splits:
                group.notes.append(f"No feature leaves {MIN_TASKS} tasks on each side.")
                del searches[group.label]
    rows = []
    for group in groups:
        found = [{"n_tasks": 0}]
        if group.label in searches:
            found = _test_splits(*searches[group.label], int(seed), len(searches))
        rows += [group.describe() | {"k": 1} | row for row in found]
    return finalize_groups(SUBGROUP_RESULT, rows, pairs.study, groups, measure, pairs.notes)


def _align_features(
    group: PairGroup, values: PooledValues, tasks_by_run: dict[tuple[Any, ...], pl.DataFrame]
) -> pl.DataFrame:
    """Return the features of the pooled tasks in order, each from the first arm that has it."""
    parts = []
    for stratum in values.strata:
        runs = [r["run"] for r in group.runs if get_task_set_name(r["domain"]) == stratum.task_set]
        tasks = pl.concat(tasks_by_run[run,] for run in runs if (run,) in tasks_by_run)
        ids = pl.DataFrame({"canonical_task_id": stratum.tasks})
        distinct = tasks.unique("canonical_task_id", keep="first").with_columns(
            domain=pl.lit(stratum.task_set)
        )
        parts.append(ids.join(distinct, "canonical_task_id", "left", maintain_order="left"))
    return pl.concat(parts)


type _Split = tuple[NDArray[np.bool], list[str]]
"""An indicator, with its name and the names of the splits that equal it or its complement."""


def _list_distinct_splits(tasks: pl.DataFrame, names: Sequence[str]) -> list[_Split]:
    indicators: dict[bytes, NDArray[np.bool]] = {}
    equivalents = defaultdict(list)
    for name in names:
        for label, series in iter_splits(tasks[name], MIN_TASKS):
            indicator = series.to_numpy()
            if MIN_TASKS <= indicator.sum() <= len(indicator) - MIN_TASKS:
                key = (indicator ^ indicator[0]).tobytes()
                is_same = indicators.setdefault(key, indicator)[0] == indicator[0]
                equivalents[key].append(label if is_same else f"not {label}")
    return [(indicator, equivalents[key]) for key, indicator in indicators.items()]


def _test_splits(
    values: PooledValues, splits: Sequence[_Split], seed: int, search_count: int
) -> list[dict[str, Any]]:
    differences = np.concatenate(values.combine_terms(GAP_COEFFICIENTS))
    # The smallest p must remain significant after the adjustment for `search_count`.
    max_permutations = max(_MIN_PERMUTATIONS, int(2 * search_count / ALPHA))
    indicators = np.column_stack([indicator for indicator, _ in splits])
    correlations, p_values = compute_split_statistics(
        indicators, differences, seed, max_permutations
    )
    rows = []
    for rank, index in enumerate(np.argsort(-np.abs(correlations).round(12), kind="stable"), 1):
        indicator, (name, *equivalents) = splits[index]
        rows.append(
            {
                "rank": rank,
                "feature": name,
                "equivalent_features": "\n".join(equivalents),
                "n_tasks": int(indicator.sum()),
                "n_complement_tasks": int((~indicator).sum()),
                **_estimate_gap(differences[indicator], values, ""),
                **_estimate_gap(differences[~indicator], values, "complement_"),
                "correlation": float(correlations[index]),
                "p_value": float(p_values[index]),
                "p_adjusted": min(1.0, search_count * float(p_values[index])),
                "n_splits": len(splits),
                "n_tests": search_count,
                "notes": _ASSOCIATION,
            }
        )
    return rows


def _estimate_gap(differences: Floats, values: PooledValues, prefix: str) -> dict[str, float]:
    if values.is_bounded:
        return name_bounds(
            estimate_contrast(compute_moments([differences]), [1]).compute_bounds(), prefix
        )
    return name_bounds(estimate_stratified_mean([differences], [1]), prefix)
