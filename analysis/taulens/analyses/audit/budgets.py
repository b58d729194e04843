"""Estimate scores under a budget of model calls or seconds."""

from collections.abc import Iterable, Sequence
from numbers import Number

import polars as pl

from taulens.analyses.audit.resource_usage import (
    HAS_BUDGET,
    Resource,
    attach_resource_usage,
    is_over_budget,
)
from taulens.analyses.audit.results import BUDGET_RESULT, DECLARED_BUDGET, NO_BUDGET
from taulens.analyses.run_context import build_run_context
from taulens.core.errors import InputError
from taulens.core.notes import Note
from taulens.core.validation import validate_arguments
from taulens.study.scores import (
    InfraErrors,
    compute_task_scores,
    estimate_mean_score,
    select_scored_simulations,
)
from taulens.study.study import Study

_DEFAULT_LIMITS = {"calls": (10, 20, 35, 50, 100), "seconds": (30, 60, 120, 300, 600)}


@validate_arguments
def budgets(
    study: Study,
    *,
    by: Resource = "calls",
    limits: Sequence[float] = (),
    infra_errors: InfraErrors = "fail",
) -> pl.DataFrame:
    """Estimate pass^k if every simulation that exceeds a budget fails.

    Args:
        study: The runs to analyze.
        by: The resource that `limits` apply to.
        limits: The budgets to evaluate. By default, 10 to 100 calls or 30 to 600 seconds.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per run, budget and k. `budget` is each of `limits`, `none`, and `declared` for the
        budgets of `study.toml` or a package. A run with a pass of unknown usage has no estimate.

    Examples:
        >>> tl.budgets(study, limits=[10, 20]).filter(k=1).select("run", "budget", "estimate")
    """
    sorted_limits = _sort_limits(limits) or _DEFAULT_LIMITS[by]
    usage = attach_resource_usage(select_scored_simulations(study, infra_errors), study)
    conditions = {f"{limit:g}": pl.col(by) > limit for limit in sorted_limits}
    if usage.select(HAS_BUDGET.any()).item():
        conditions[DECLARED_BUDGET] = is_over_budget("calls") | is_over_budget("seconds")
    conditions[NO_BUDGET] = pl.lit(False)
    frame = pl.concat(
        _estimate_budgeted_scores(usage, is_over).with_columns(by=pl.lit(by), budget=pl.lit(name))
        for name, is_over in conditions.items()
    )
    notes = [
        Note("no-scored-simulations", "Left out, as it has no scored simulations.", run)
        for run in study.runs.join(frame, on="run", how="anti", maintain_order="left")["run"]
    ]
    context = build_run_context(study, infra_errors, note_k_limits=True)
    return BUDGET_RESULT.finalize(frame, context, notes=notes)


def _sort_limits(limits: Sequence[float] | None) -> list[float]:
    values = list(limits) if isinstance(limits, Iterable) else None
    if limits is not None and (values is None or not all(isinstance(v, Number) for v in values)):
        raise InputError(f"budgets: `limits` must be a sequence of numbers; got {limits!r}.")
    return sorted(values or ())


def _estimate_budgeted_scores(usage: pl.DataFrame, is_over: pl.Expr) -> pl.DataFrame:
    outcomes = usage.select("run", "task_id", passed=pl.col("passed") & ~is_over, is_over=is_over)
    counts = outcomes.group_by("run").agg(
        n_over=pl.col("is_over").sum(), n_unchecked=pl.col("passed").null_count()
    )
    complete = outcomes.remove(pl.col("passed").has_nulls().over("run"))
    scores = estimate_mean_score(compute_task_scores(complete), ["run"])
    note = pl.format("Not checked: {} passes do not record what they spent.", "n_unchecked")
    return counts.join(scores, on="run", how="left", maintain_order="left_right").with_columns(
        pl.col("k").fill_null(1),
        pl.col("n_tasks").fill_null(0),
        notes=pl.when(pl.col("n_unchecked") > 0).then(note),
    )
