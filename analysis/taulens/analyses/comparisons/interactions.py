"""Test whether a gap depends on another factor."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from taulens.analyses.comparisons.baselines import has_same_task_set
from taulens.analyses.comparisons.factor_pairs import FactorLevel, match_levels
from taulens.analyses.comparisons.group_gaps import GAP_COEFFICIENTS
from taulens.analyses.comparisons.pair_groups import (
    Contrast,
    PairGroup,
    add_pair_notes,
    list_single_groups,
    pool_contrasts,
)
from taulens.analyses.comparisons.pairing import Pair, Pairing
from taulens.analyses.comparisons.results import INTERACTION_RESULT
from taulens.analyses.pooling.context import finalize_groups, select_estimable
from taulens.analyses.pooling.measures import compute_measure
from taulens.analyses.pooling.rows import Row, adjust_rows
from taulens.analyses.pooling.task_values import (
    Member,
    PooledValues,
    estimate_without_sign_flip,
    pool_task_values,
)
from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.notes import Note, warn_note
from taulens.grading.domains import get_task_set_name
from taulens.study.factors import GroupBy

_COEFFICIENTS = (1, -1, -1, 1)
_BASELINE_SUFFIX = "\0baseline"
"""Sets apart the gap at the baseline level, where that has other tasks."""


def estimate_interactions(
    pairs: Pairing, interaction: FactorLevel, group_by: GroupBy, metric: str | None
) -> pl.DataFrame:
    """Return the result of `gaps` for `interaction`."""
    factor, by_levels = _match_pairs(pairs, interaction)
    groups, levels = [], {}
    for (baseline_level, level), contrasts in by_levels.items():
        implied = [factor]
        for group in (
            pool_contrasts(pairs, contrasts, group_by, implied)
            if group_by
            else list_single_groups(contrasts)
        ):
            group.label += f": {level} minus {baseline_level}"
            while group.label in levels:
                group.label += "+"
            levels[group.label] = {
                "factor": factor,
                "level": level,
                "baseline_level": baseline_level,
            }
            groups.append(group)
    measure = compute_measure(pairs.study, metric, pairs.infra_errors)
    add_pair_notes(pairs, groups, measure)
    pooled = pool_task_values((m for group in groups for m in _list_members(group)), measure)
    rows = []
    for group in groups:
        by_k = select_estimable(group, pooled[group.label][None])
        if _has_same_tasks(group):
            estimates = list(map(_estimate_paired, by_k))
        else:
            group.notes.append("The levels have different tasks, so the two gaps are not paired.")
            at_baseline = select_estimable(group, pooled[group.label + _BASELINE_SUFFIX][None])
            estimates = list(map(_estimate_unpaired, at_baseline, by_k, strict=False))
        rows += [
            group.describe() | levels[group.label] | row
            for row in estimates or [{"k": 1, "n_tasks": 0}]
        ]
    return finalize_groups(
        INTERACTION_RESULT, adjust_rows(rows), pairs.study, groups, measure, pairs.notes
    )


def _match_pairs(
    pairs: Pairing, interaction: FactorLevel
) -> tuple[str, dict[tuple[str, str], list[Contrast]]]:
    """Return the factor, and the pairs of pairs by the names of their two levels."""
    by_arm: dict[str, list[Pair]] = defaultdict(list)
    for pair in pairs.pairs:
        by_arm[pair.arm["run"]].append(pair)
    arms = [same[0].arm for same in by_arm.values()]
    factor, matches = match_levels(pairs.study, arms, interaction, "interaction")
    by_levels: dict[tuple[str, str], list[Contrast]] = defaultdict(list)
    for match in (m for m in matches if factor == "domain" or has_same_task_set(m.baseline, m.arm)):
        for second in by_arm[match.arm["run"]]:
            candidates = [p for p in by_arm[match.baseline["run"]] if p.names[0] == second.names[0]]
            by_levels[match.names] += [(first, second) for first in candidates]
    matched = {pair.arm["run"] for same in by_levels.values() for c in same for pair in c}
    if not matched:
        raise InputError(
            f"`interaction` requires two pairs of runs that differ in {factor} and agree in the "
            "other factors."
        )
    if unmatched := [label for label in by_arm if label not in matched]:
        message = f"Left out, as no pair differs from its own only in {factor}."
        warn_note(Note("unmatched-pair", message, format_list(unmatched)))
    return factor, {names: contrasts for names, contrasts in by_levels.items() if contrasts}


def _has_same_tasks(group: PairGroup) -> bool:
    first, second = group.contrasts[0]
    return has_same_task_set(first.arm, second.arm)


def _list_members(group: PairGroup) -> Sequence[Member]:
    members = list(group.iter_members())
    if _has_same_tasks(group):
        return members
    task_set = get_task_set_name(group.contrasts[0][0].arm["domain"])
    return [
        m._replace(term=m.term - 2)
        if m.term > 1
        else m._replace(group=m.group + _BASELINE_SUFFIX, task_set=task_set)
        for m in members
    ]


def _estimate_paired(values: PooledValues) -> Row:
    return {
        "k": values.k,
        "n_tasks": values.task_count,
        "baseline_gap": values.compute_mean((-1, 1, 0, 0)),
        "gap": values.compute_mean((0, 0, -1, 1)),
        **values.estimate_contrast(_COEFFICIENTS),
    }


def _estimate_unpaired(at_baseline: PooledValues, values: PooledValues) -> Row:
    strata = [
        *at_baseline.combine_terms(-np.array(GAP_COEFFICIENTS)),
        *values.combine_terms(GAP_COEFFICIENTS),
    ]
    weights = [*at_baseline.weights, *values.weights]
    return {
        "k": values.k,
        "n_tasks": at_baseline.task_count + values.task_count,
        "baseline_gap": at_baseline.compute_mean(GAP_COEFFICIENTS),
        "gap": values.compute_mean(GAP_COEFFICIENTS),
        **estimate_without_sign_flip(strata, weights, is_bounded=values.is_bounded, limit=2),
    }
