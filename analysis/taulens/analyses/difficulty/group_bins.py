"""Estimate pass^k, or the mean of a metric, within bins for groups of runs."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from taulens.analyses.difficulty.results import GROUP_DIFFICULTY_RESULT, UNKNOWN_BIN
from taulens.analyses.pooling.context import add_run_notes, describe_left_out_tasks, finalize_groups
from taulens.analyses.pooling.groups import group_runs
from taulens.analyses.pooling.measures import compute_measure
from taulens.analyses.pooling.rows import Row
from taulens.analyses.pooling.task_values import PooledValues, pool_task_values
from taulens.core.formatting import format_list
from taulens.core.notes import join_notes
from taulens.study.factors import GroupBy
from taulens.study.scores import TASK_KEY, InfraErrors
from taulens.study.study import Study

_MAX_SIZE_RATIO = 3
"""Beyond this ratio of task counts, a note warns that a few tasks dominate a bin's estimate."""


class Bins(NamedTuple):
    feature: str
    tasks: pl.DataFrame
    """The `bin` of each run and task."""
    names: Sequence[str]
    """In ascending order."""
    required_names: Sequence[str]
    """The bins that get a row even if they are empty."""
    unknown_note: str


def estimate_group_bins(
    study: Study,
    bins: Bins,
    group_by: GroupBy,
    metric: str | None,
    k: int | None,
    infra_errors: InfraErrors,
) -> pl.DataFrame:
    """Return the result of `difficulty` for `group_by` or `metric`."""
    groups = group_runs(study, group_by, checks_grading=metric is None)
    measure = compute_measure(study, metric, infra_errors)
    measure = measure._replace(
        totals=measure.totals.join(bins.tasks, TASK_KEY, maintain_order="left")
    )
    members = (member for group in groups for member in group.iter_members())
    pooled = pool_task_values(members, measure, k=k, by="bin")
    add_run_notes(study, groups, measure, infra_errors)
    rows: list[Row] = []
    for group in groups:
        by_bin = pooled[group.label]
        shared = {"group": group.label, "by": bins.feature, "k": k or 1, "n_tasks": 0}
        if not by_bin:
            rows.append(shared)
            continue
        first_bin = next(iter(by_bin.values()))
        group.notes += describe_left_out_tasks(first_bin[0])
        for index, name in enumerate(bins.names):
            estimates = [_estimate_bin(name, values, bins) for values in by_bin.get(name, ())]
            if not estimates and name in bins.required_names:
                estimates = [{"k": values.k} for values in first_bin]
            rows += [shared | {"bin": name, "bin_order": index} | row for row in estimates]
    return finalize_groups(GROUP_DIFFICULTY_RESULT, rows, study, groups, measure)


def _estimate_bin(name: str, values: PooledValues, bins: Bins) -> Row:
    task_sets = format_list(stratum.task_set for stratum in values.strata)
    sizes = [len(stratum.tasks) for stratum in values.strata]
    counts = format_list((f"{len(s.tasks):,} of {s.task_set}" for s in values.strata), 6)
    notes = join_notes(
        f"Its domains have equal weight, although its tasks are {counts}."
        if max(sizes) > _MAX_SIZE_RATIO * min(sizes)
        else None,
        bins.unknown_note if name == UNKNOWN_BIN else None,
        None if values.has_every_stratum else f"This bin has tasks only in {task_sets}.",
    )
    return {"k": values.k, "n_tasks": values.task_count, "notes": notes, **values.estimate_term()}
