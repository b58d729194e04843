"""Estimate how often each cause of failure occurs, and how much of a gap it accounts for."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from taulens.analyses.causes.explanation import list_findings
from taulens.analyses.causes.records import Cause
from taulens.analyses.causes.results import (
    CAUSE_RESULT,
    FINDING_RESULT,
    GAP_CAUSE_RESULT,
    ITEM_COLUMNS,
)
from taulens.analyses.comparisons.matching import as_pairing
from taulens.analyses.comparisons.pair_groups import group_pairs
from taulens.analyses.comparisons.pairing import Pairing
from taulens.analyses.pooling.context import add_run_notes, finalize_groups, select_estimable
from taulens.analyses.pooling.groups import Group, group_runs
from taulens.analyses.pooling.measures import Measure, compute_measure
from taulens.analyses.pooling.rows import Row, adjust_rows
from taulens.analyses.pooling.task_values import pool_task_values
from taulens.analyses.run_context import build_run_context
from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.notes import Note, warn_note
from taulens.core.validation import validate_arguments
from taulens.study.factors import GroupBy
from taulens.study.scores import TASK_KEY, InfraErrors
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_METRIC = "failure rate"
_MAX_UNEXPLAINED_SHARE = 0.2


@validate_arguments
def diagnose_failures(
    study: Study,
    *,
    per_simulation: bool = False,
    by: Literal["cause", "tool", "argument"] = "cause",
    group_by: GroupBy = None,
    infra_errors: InfraErrors = "fail",
) -> pl.DataFrame:
    """Say why conversations failed, by aligning their successful writes with the gold writes.

    Only the checks that are stored as failed are explained. Nothing is replayed, but a replay file
    among the study's inputs adds tool types and the database fields that differ.

    Args:
        study: The runs to analyze.
        per_simulation: Whether to list each finding instead of estimating rates.
        by: Whether to divide each cause by tool, or by tool and argument.
        group_by: Factors whose equal values pool runs, as in `summary`.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per run or group and cause that occurs in it, most frequent first. A failure can
        have several causes. With `per_simulation`, one row per finding.

    Examples:
        >>> tl.diagnose_failures(study).select("run", "cause", "n_simulations", "estimate")
    """
    if per_simulation and (group_by or by != "cause"):
        raise InputError("`per_simulation` cannot be combined with `by` or `group_by`.")
    findings = list_findings(study, infra_errors)
    if findings.is_empty():
        warn_note(
            Note("no-failures", "No scored conversation failed, so there is nothing to explain.")
        )
    if per_simulation:
        return FINDING_RESULT.finalize(findings, build_run_context(study, infra_errors))
    names = ITEM_COLUMNS[: ITEM_COLUMNS.index(by) + 1]
    # Rates are by the kind of argument, whatever its index in a list.
    findings = findings.with_columns(pl.col("argument").str.replace_all(r"\[\d+\]", "[]"))
    failures = (
        findings.group_by(*SIMULATION_KEY, "task_id", *names, maintain_order=True)
        .agg(
            never_mentioned=pl.when(pl.col("mentioned").count() > 0).then(
                ~pl.col("mentioned").all()
            )
        )
        .with_columns(item=pl.struct(names).rank("dense"), weight=1.0)
    )
    groups = group_runs(study, group_by)
    passes = compute_measure(study, None, infra_errors)
    measure = _sum_item_weights(passes, failures)
    members = (member for group in groups for member in group.iter_members())
    pooled = pool_task_values(members, measure, by="item")
    add_run_notes(study, groups, passes, infra_errors)
    rows = []
    for group in groups:
        for row in _count_items(group, failures, names):
            estimates = [v for v in pooled[group.label][row["item"]] if v.has_every_stratum]
            for values in estimates:
                row |= values.estimate_term() | {"n_tasks": values.task_count}
            if row["cause"] == Cause.UNEXPLAINED:
                row["notes"] = _list_reasons(group, findings)
            rows.append(row)
    return finalize_groups(CAUSE_RESULT, rows, study, groups, measure)


@validate_arguments
def split_gaps_by_cause(pairs: Study | Pairing, *, group_by: GroupBy = None) -> pl.DataFrame:
    """Split each gap in pass^1 into parts, one per cause of failure, that sum to it.

    A failure is divided equally among its findings.

    Args:
        pairs: A pairing, or a study whose `mode_pairs` are used.
        group_by: Factors whose equal values pool pairs, as in `gaps`.

    Returns:
        One row per pair or group and cause, largest first. A part is positive if the arm fails less
        often for that cause.

    Examples:
        >>> tl.split_gaps_by_cause(study, group_by="mode").select("group", "cause", "estimate")
    """
    pairs = as_pairing(pairs)
    study = pairs.study
    findings = list_findings(study, pairs.infra_errors)
    # Several wrong arguments of one call are one finding.
    call = (
        pl.when(pl.col("argument").is_not_null())
        .then("turn")
        .otherwise(-pl.row_index().cast(pl.Int64) - 1)
    )
    failures = findings.filter(
        pl.struct(
            *SIMULATION_KEY, "cause", "tool", "record", call.alias("call")
        ).is_first_distinct()
    ).with_columns(item="cause", weight=1 / pl.len().over(SIMULATION_KEY))
    passes = compute_measure(study, None, pairs.infra_errors)
    measure = _sum_item_weights(passes, failures)
    groups = group_pairs(pairs, group_by, passes)
    pooled = pool_task_values((m for g in groups for m in g.iter_members()), measure, by="item")
    rows: list[Row] = []
    unexplained = findings.group_by("run").agg(share=(pl.col("cause") == Cause.UNEXPLAINED).mean())
    undiagnosed = set(unexplained.filter(pl.col("share") > _MAX_UNEXPLAINED_SHARE)["run"])
    for group in groups:
        by_cause = pooled[group.label]
        # Otherwise a cause would seem to vanish on the side whose failures cannot be read.
        if labels := [run["run"] for run in group.all_runs if run["run"] in undiagnosed]:
            reason = f"No split, as too many failures of {format_list(labels)} are unexplained."
            group.notes[:0] = [reason, _list_reasons(group, findings)]
        if labels or not select_estimable(group, next(iter(by_cause.values()), [])):
            rows.append(group.describe() | {"k": 1, "n_tasks": 0})
            continue
        parts = [
            {"cause": cause, "k": 1, "n_tasks": values.task_count, **group.describe()}
            | {
                "baseline_rate": values.compute_mean((1, 0)),
                "arm_rate": values.compute_mean((0, 1)),
            }
            | values.estimate_contrast((1, -1))
            for cause, [values] in by_cause.items()
            if any(stratum.values.any() for stratum in values.strata)
        ]
        rows += sorted(parts, key=lambda part: -abs(part["estimate"]))
    return finalize_groups(GAP_CAUSE_RESULT, adjust_rows(rows), study, groups, measure, pairs.notes)


def _list_reasons(group: Group, findings: pl.DataFrame) -> str:
    """Return the most frequent reasons why failures of `group` are unexplained, one per line."""
    is_in_group = pl.col("run").is_in([run["run"] for run in group.all_runs])
    details = findings.filter(is_in_group, cause=Cause.UNEXPLAINED).group_by("detail").len()
    rows = details.sort("len", "detail", descending=[True, False]).head(3).rows()
    return "\n".join(f"Unexplained, {count:,}: {detail}" for detail, count in rows)


def _sum_item_weights(passes: Measure, failures: pl.DataFrame) -> Measure:
    """Return the total `weight` of each `item` in every scored task, including zeros."""
    weights = failures.group_by(*TASK_KEY, "item").agg(total=pl.col("weight").sum())
    totals = (
        passes.totals.drop("total")
        .join(
            failures.select(pl.col("item").unique().sort()),
            how="cross",
            maintain_order="left_right",
        )
        .join(weights, [*TASK_KEY, "item"], "left", maintain_order="left")
        .with_columns(pl.col("total").fill_null(0))
    )
    return Measure(_METRIC, "fraction", totals, {})


def _count_items(group: Group, failures: pl.DataFrame, names: Sequence[str]) -> list[Row]:
    members = failures.filter(pl.col("run").is_in([run["run"] for run in group.runs]))
    never_mentioned = pl.col("never_mentioned")
    counts = members.group_by("item", *names).agg(
        n_simulations=pl.len(),
        n_mention_checked=pl.when(never_mentioned.count() > 0).then(never_mentioned.count()),
        n_never_mentioned=pl.when(never_mentioned.count() > 0).then(never_mentioned.sum()),
    )
    shared = {"group": group.label, "k": 1, "n_failures": members.n_unique(SIMULATION_KEY)}
    rows = counts.sort("n_simulations", "item", descending=[True, False]).to_dicts()
    return [row | shared for row in rows]
