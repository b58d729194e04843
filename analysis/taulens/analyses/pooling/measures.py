"""What is pooled: the passes of each task, or the total of a metric."""

from typing import NamedTuple

import polars as pl

from taulens.core.columns import PASS_K
from taulens.study.metrics import Metric, resolve_metric
from taulens.study.scores import TASK_KEY, InfraErrors, build_infra_error_filter
from taulens.study.study import Study
from taulens.study.task_features import CANONICAL_TASK_ID
from taulens.study.trials import encode_task_keys


class Measure(NamedTuple):
    name: str
    unit: str
    totals: pl.DataFrame
    """`total` and `n_trials` by `run` and `task_id`, with the columns of `attach_task_identity`."""
    missing_counts: dict[str, int]
    """The number of simulations of each run that do not record a metric."""

    @property
    def is_score(self) -> bool:
        return self.name == PASS_K

    @property
    def is_bounded(self) -> bool:
        return self.unit == "fraction"

    def attach_columns(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.with_columns(metric=pl.lit(self.name), unit=pl.lit(self.unit))


def compute_measure(study: Study, metric: str | None, infra_errors: InfraErrors) -> Measure:
    """Total `metric`, or else the passes, over the trials of each task."""
    if metric is not None:
        return total_values(study, resolve_metric(study, metric), infra_errors)
    passes = Metric(PASS_K, "fraction", study.simulations["passed"].cast(pl.Float64))
    # The notes of a run already count its ungraded simulations.
    return total_values(study, passes, infra_errors)._replace(missing_counts={})


def total_values(study: Study, metric: Metric, infra_errors: InfraErrors) -> Measure:
    name, unit, values = metric
    rows = (
        study.simulations.select(*encode_task_keys(), "infra_error", "graded_as_task", value=values)
        .filter(build_infra_error_filter(infra_errors))
        .drop_nulls("task_id")
    )
    if name == "reward":  # As in `mean_reward`.
        rows = rows.with_columns(value=pl.when("infra_error").then(0.0).otherwise("value"))
    missing = rows.filter(pl.col("value").is_null()).group_by("run").len()
    totals = (
        rows.drop_nulls("value")
        .group_by(TASK_KEY, maintain_order=True)
        .agg(
            pl.col("graded_as_task").all(),
            total=pl.col("value").sum(),
            n_trials=pl.len().cast(pl.Int64),
        )
        .cast({pl.Categorical: pl.String})
    )
    return Measure(name, unit, attach_task_identity(totals, study), dict(missing.rows()))


def attach_task_identity(tasks: pl.DataFrame, study: Study) -> pl.DataFrame:
    """Add `task`, the canonical id, with the `grading_hash` and `run_language` of its version."""
    definitions = study.tasks.select(*TASK_KEY, "canonical_task_id", "grading_hash")
    languages = study.runs.select("run", run_language=pl.col("language").fill_null("en"))
    return (
        tasks.join(definitions, TASK_KEY, "left", maintain_order="left")
        .join(languages, "run", maintain_order="left")
        .with_columns(task=CANONICAL_TASK_ID)
        .drop("canonical_task_id")
    )
