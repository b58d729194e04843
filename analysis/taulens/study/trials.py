"""Count the trials of each task."""

import polars as pl


def encode_task_keys(task: str = "task_id") -> tuple[pl.Expr, pl.Expr]:
    """Return `run`, and the column `task` as `task_id`, as categoricals to group or join by."""
    # Grouping by the ids' text, up to 215 characters each, would take four times the memory.
    return pl.col("run").cast(pl.Categorical), pl.col(task).cast(pl.Categorical).alias("task_id")


def count_task_trials(simulations: pl.DataFrame, task: str = "task_id") -> pl.DataFrame:
    """Return `n_trials` and `n_passed` for each `run` and `task_id`, in order of appearance."""
    return (
        simulations.group_by(encode_task_keys(task), maintain_order=True)
        .agg(n_trials=pl.len().cast(pl.Int64), n_passed=pl.col("passed").sum().cast(pl.Int64))
        .cast({pl.Categorical: pl.String})
    )
