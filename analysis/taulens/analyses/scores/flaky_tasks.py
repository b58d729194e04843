"""The tasks that a run both passed and failed."""

import polars as pl

from taulens.analyses.omissions import describe_runs_without_task_ids
from taulens.analyses.run_context import build_run_context
from taulens.analyses.scores.results import FLAKY_TASK_RESULT
from taulens.core.validation import validate_arguments
from taulens.study.scores import InfraErrors, task_scores
from taulens.study.study import Study

IS_FLAKY = pl.col("n_passed").is_between(0, "n_trials", closed="none")


@validate_arguments
def flaky_tasks(study: Study, *, infra_errors: InfraErrors = "fail") -> pl.DataFrame:
    """List the tasks that a run both passed and failed.

    Args:
        study: The runs to analyze.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per run and flaky task, with the pass rates closest to 50% first.

    Examples:
        >>> tl.flaky_tasks(study).select("run", "task_id", "n_passed", "n_trials")
    """
    return FLAKY_TASK_RESULT.finalize(
        task_scores(study, infra_errors=infra_errors)
        .filter(IS_FLAKY, k=1)
        .sort((pl.col("score") - 0.5).abs(), "task_id"),
        build_run_context(study, infra_errors),
        notes=describe_runs_without_task_ids(study),
    )
