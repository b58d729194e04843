"""How consistently each run passes the same tasks."""

import polars as pl

from taulens.analyses.run_context import build_run_context
from taulens.analyses.scores.flaky_tasks import IS_FLAKY
from taulens.analyses.scores.results import RELIABILITY_RESULT
from taulens.core.validation import validate_arguments
from taulens.study.scores import (
    InfraErrors,
    compute_task_scores,
    estimate_mean_score,
    estimate_trial_variance,
    select_scored_simulations,
)
from taulens.study.signals import compute_floors
from taulens.study.study import Study


@validate_arguments
def reliability(study: Study, *, infra_errors: InfraErrors = "fail") -> pl.DataFrame:
    """Estimate pass^k (all of k trials pass), pass@k (any of them does) and the trial noise.

    The counts of tasks that always, never and sometimes pass cover the `n_repeated` tasks with
    several trials. `trial_sd` is the standard deviation of the run's pass^1 between trials of the
    same tasks.

    Args:
        study: The runs to analyze.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per run and k, in which `estimate` is pass^k. A run without per-task scores has
        one row, with a null estimate.

    Examples:
        >>> tl.reliability(study).select("run", "k", "estimate", "pass_at_k", "n_flaky")
    """
    simulations = select_scored_simulations(study, infra_errors)
    task_scores = compute_task_scores(simulations)
    context = build_run_context(study, infra_errors, note_k_limits=True)
    return (
        estimate_mean_score(task_scores, ["run"])
        .join(_estimate_pass_at_k(simulations), on=["run", "k"], maintain_order="left")
        .join(_measure_consistency(task_scores), on="run", how="left", maintain_order="left")
        .join(compute_floors(simulations, study.signals), on="run", maintain_order="left")
        .pipe(RELIABILITY_RESULT.finalize, context, keep_empty=True)
        .with_columns(pl.col("k").fill_null(1), pl.col("n_tasks").fill_null(0))
    )


def _estimate_pass_at_k(simulations: pl.DataFrame) -> pl.DataFrame:
    # Some trial passes unless all fail, so pass@k is one minus pass^k of the failures.
    failure_scores = compute_task_scores(simulations.with_columns(~pl.col("passed")))
    return estimate_mean_score(failure_scores, ["run"]).select(
        "run",
        "k",
        pass_at_k=1 - pl.col("estimate"),
        pass_at_k_low=1 - pl.col("conf_high"),
        pass_at_k_high=1 - pl.col("conf_low"),
    )


def _measure_consistency(task_scores: pl.DataFrame) -> pl.DataFrame:
    return (
        task_scores.filter(k=1)
        .with_columns(n_tasks=pl.len().over("run"))
        .filter(pl.col("n_trials") > 1)
        .group_by("run")
        .agg(
            n_repeated=pl.len(),
            n_always=(pl.col("score") == 1).sum(),
            n_never=(pl.col("score") == 0).sum(),
            n_flaky=IS_FLAKY.sum(),
            trial_sd=(estimate_trial_variance().mean() / pl.col("n_tasks").first()).sqrt(),
        )
    )
