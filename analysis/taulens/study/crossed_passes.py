"""Derive crossed Pass^3 from three runs that differ in their audio condition."""

import polars as pl

from taulens.grading.benchmarks import (
    CROSSED_CONDITION_FACTOR,
    CROSSED_CONDITIONS,
    CROSSED_METRIC,
)
from taulens.study.factors import list_custom_factors


def attach_crossed_passes(simulations: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """Store the metric `CROSSED_METRIC` in the simulations of the regular condition.

    As upstream does, it is null unless the task has exactly one graded simulation per condition.
    """
    if CROSSED_CONDITION_FACTOR not in runs.columns:
        return simulations
    condition = pl.col(CROSSED_CONDITION_FACTOR)
    factors = [n for n in list_custom_factors(runs.columns) if n != CROSSED_CONDITION_FACTOR]
    experiment = pl.struct(
        "agent", "user", "domain", "mode", "language", "reasoning_effort", *factors
    )
    conditions = runs.filter(condition.cast(pl.String).is_in(CROSSED_CONDITIONS)).select(
        "run", condition, experiment=experiment.hash()
    )
    count = len(CROSSED_CONDITIONS)
    is_graded = pl.col("passed").is_not_null() & ~pl.col("infra_error")
    is_complete = (pl.len() == count) & (condition.n_unique() == count) & is_graded.all()
    passed = pl.when(is_complete).then(pl.col("passed").all()).over("experiment", "task_id")
    text = pl.lit(f'{{"{CROSSED_METRIC}":"') + passed.cast(pl.Int8).cast(pl.String) + '"}'
    metrics = simulations.join(conditions, "run", "left", maintain_order="left").select(
        pl.when(condition.cast(pl.String) == CROSSED_CONDITIONS[0]).then(text).otherwise("metrics")
    )
    return simulations.with_columns(metrics=metrics.to_series())
