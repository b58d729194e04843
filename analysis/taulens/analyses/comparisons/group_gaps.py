"""Estimate the gap of each group of pairs, in pass^k or in a metric, and apply a margin to it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from taulens.analyses.comparisons.pair_groups import PairGroup, group_pairs, list_unpaired_cells
from taulens.analyses.comparisons.pairing import Pairing
from taulens.analyses.comparisons.results import GATE_RESULT, GROUP_GAP_RESULT
from taulens.analyses.pooling.context import finalize_groups, select_estimable
from taulens.analyses.pooling.measures import Measure, compute_measure
from taulens.analyses.pooling.rows import Row, adjust_rows, attach_other_rule
from taulens.analyses.pooling.task_values import PooledValues, pool_task_values
from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.grading.claims import count_droppable_tasks
from taulens.study.factors import GroupBy

GAP_COEFFICIENTS = (-1, 1)


def estimate_group_gaps(pairs: Pairing, group_by: GroupBy, metric: str | None) -> pl.DataFrame:
    """Return the result of `gaps` for `group_by` or `metric`."""
    measure = compute_measure(pairs.study, metric, pairs.infra_errors)
    groups = group_pairs(pairs, group_by, measure)
    rows = _estimate_rows(pairs, groups, measure)
    return finalize_groups(GROUP_GAP_RESULT, rows, pairs.study, groups, measure, pairs.notes)


def apply_margin(pairs: Pairing, group_by: GroupBy, margin: float) -> pl.DataFrame:
    """Return the result of `gaps` for `margin`: a non-inferiority verdict on pass^1."""
    if not 0 <= margin < 1:
        raise InputError(
            f"`margin` must be a fraction from 0 to below 1, such as 0.03 for 3 points; "
            f"got {margin:g}."
        )
    arms = {(pair.names, pair.arm["agent_variant"]) for pair in pairs.pairs}
    if not group_by and len(arms) > len({names for names, _ in arms}):
        group_by = "agent_variant"
    measure = compute_measure(pairs.study, None, pairs.infra_errors)
    groups = group_pairs(pairs, group_by, measure, is_pooled=True)
    rows = _estimate_rows(pairs, groups, measure, k=1)
    for group, row in zip(groups, rows, strict=True):
        row |= {"margin": margin, "verdict": "inconclusive"}
        if "estimate" not in row:
            continue
        row["smallest_margin"] = max(0.0, -row["conf_low"])
        if row["conf_high"] < -margin:
            row["verdict"] = "fail"
        elif row["conf_low"] > -margin:
            if reason := _describe_missing_evidence(pairs, group, row):
                group.notes.insert(0, reason)
            else:
                row["verdict"] = "pass"
    return finalize_groups(GATE_RESULT, rows, pairs.study, groups, measure, pairs.notes)


def _describe_missing_evidence(pairs: Pairing, group: PairGroup, row: Row) -> str | None:
    """Say why `group` cannot pass. What is missing may be the long simulations, which fail more."""
    runs = group.all_runs
    if any(run["partial"] for run in runs):
        return "Inconclusive until the partial run is complete."
    if any(run["outcome_selection"] for run in runs):
        return "Inconclusive, as it rests on a rerun of tasks that had failed."
    if cells := list_unpaired_cells(pairs, group):
        names = format_list(f"{d}{f' ({language})' * (language != 'en')}" for d, language in cells)
        return f"Inconclusive, as only one side has {names}. To gate without it, use --where."
    if row["n_left_out"] > count_droppable_tasks(row["n_tasks"] + row["n_left_out"]):
        return (
            "Inconclusive, as over 5% of the tasks are not scored on both sides. To gate on the "
            "others, use --where-task."
        )
    simulations = pairs.study.simulations["run", "passed"]
    for run in runs:
        passed = simulations["passed"].filter(simulations["run"] == run["run"])
        if passed.null_count() > count_droppable_tasks(len(passed)):
            return f"Inconclusive, as over 5% of the simulations of {run['run']} are ungraded."
    return None


def _estimate_rows(
    pairs: Pairing, groups: Sequence[PairGroup], measure: Measure, k: int | None = None
) -> list[Row]:
    members = [member for group in groups for member in group.iter_members()]
    pooled = pool_task_values(members, measure, k=k)
    rows = []
    for group in groups:
        by_k = select_estimable(group, pooled[group.label][None])
        estimates = [_estimate_gap(values) for values in by_k] or [{"k": 1, "n_tasks": 0}]
        rows += [group.describe() | row for row in estimates]
    if measure.is_score:
        attach_other_rule(rows, pairs.study, members, pairs.infra_errors, GAP_COEFFICIENTS)
    adjust_rows(rows)
    return rows


def _estimate_gap(values: PooledValues) -> Row:
    differences = np.concatenate(values.combine_terms(GAP_COEFFICIENTS))
    return {
        "k": values.k,
        **values.estimate_contrast(GAP_COEFFICIENTS),
        **values.estimate_term(0, "baseline_"),
        **values.estimate_term(1, "arm_"),
        "n_tasks": values.task_count,
        "n_left_out": values.left_out_count,
        "n_gained": int((differences > 0).sum()),
        "n_lost": int((differences < 0).sum()),
    }
