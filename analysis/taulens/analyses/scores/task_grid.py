"""Each run's pass rate on each task."""

import polars as pl

from taulens.analyses.omissions import describe_runs_without_task_ids
from taulens.analyses.run_context import build_run_context
from taulens.analyses.scores.results import TASK_GRID_RESULT
from taulens.core.validation import validate_arguments
from taulens.study.scores import InfraErrors, task_scores
from taulens.study.study import Study


@validate_arguments
def task_grid(study: Study, *, infra_errors: InfraErrors = "fail") -> pl.DataFrame:
    """Compute each run's pass rate on each task, as `score`.

    Args:
        study: The runs to analyze.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per run and task with a scored trial.

    Examples:
        >>> tl.task_grid(study).pivot("run", index="task_id", values="score")
    """
    return TASK_GRID_RESULT.finalize(
        task_scores(study, infra_errors=infra_errors).filter(k=1),
        build_run_context(study, infra_errors),
        notes=describe_runs_without_task_ids(study),
    )
