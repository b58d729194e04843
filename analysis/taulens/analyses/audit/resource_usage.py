"""The model calls and seconds that each simulation used, and those that its budget allows."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from taulens.analyses.audit.distinct import map_distinct_rows
from taulens.grading.modes import MODES, is_solo
from taulens.study.config import Budget
from taulens.study.study import Study

Resource = Literal["calls", "seconds"]

HAS_BUDGET = pl.col("allowed_calls").is_not_null() | pl.col("allowed_seconds").is_not_null()


def is_over_budget(resource: Resource) -> pl.Expr:
    """Test whether usage exceeds the limit. Null if a budget applies and the usage is unknown."""
    allowed = pl.col(f"allowed_{resource}")
    return allowed.is_not_null() & (pl.col(resource) > allowed)


def attach_resource_usage(simulations: pl.DataFrame, study: Study) -> pl.DataFrame:
    """Add `calls`, `seconds`, `allowed_calls` and `allowed_seconds` to rows of `study.simulations`.

    Each turn of either side is one model call, except the fixed opening. Retries are not recorded,
    so `calls` is a lower bound.
    """
    opening_turns = (
        pl.when(pl.col("mode").is_in(list(filter(is_solo, MODES))))
        .then(0)
        .otherwise(pl.col("opening").list.len().fill_null(1))
    )
    runs, tasks = (
        study.runs["run", "domain", "mode", "voice"],
        study.tasks["run", "task_id", "opening"],
    )
    frame = simulations.join(runs, on="run", maintain_order="left").join(
        tasks, on=["run", "task_id"], how="left", maintain_order="left"
    )
    budgets = [budget for package in study.artifacts.packages for budget in package.budgets.get()]
    budgets += study.options.config.budgets
    return frame.select(
        *simulations.columns,
        calls=pl.when(pl.col("voice").is_null()).then(pl.col("n_turns") - opening_turns),
        seconds="duration",
        allowed_calls=_resolve_limits(frame, budgets, "max_llm_calls"),
        allowed_seconds=_resolve_limits(frame, budgets, "timeout_sec"),
    )


def _resolve_limits(frame: pl.DataFrame, budgets: Sequence[Budget], field: str) -> pl.Series:
    """Return each row's limit: that of its task, else of its domain, else the general one."""
    limits = {
        (budget.domain, None if task_id is None else str(task_id)): float(limit)
        for budget in budgets
        if (limit := getattr(budget, field)) is not None
        for task_id in budget.tasks or [None]
    }

    def find_limit(domain: str, task_id: str | None) -> float | None:
        keys = ((domain, task_id), (None, task_id), (domain, None), (None, None))
        return next((limits[key] for key in keys if key in limits), None)

    return map_distinct_rows(frame, ["domain", "task_id"], find_limit, pl.Float64)
