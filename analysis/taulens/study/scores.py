"""Per-task scores, which every analysis starts from, and their means with intervals."""

from collections.abc import Sequence
from typing import Literal, get_args

import polars as pl

from taulens.core.errors import InputError
from taulens.core.formatting import format_count, format_list
from taulens.core.validation import validate_arguments
from taulens.study.results import TASK_SCORES_RESULT
from taulens.study.study import Study
from taulens.study.trials import count_task_trials
lazy from taulens.stats.scores import compute_pass_hat_k, compute_score_interval

InfraErrors = Literal["fail", "drop"]

TASK_KEY: tuple[str, str] = ("run", "task_id")

_TRIALS = pl.col("n_trials")


def build_infra_error_filter(infra_errors: InfraErrors) -> pl.Expr:
    """Return the condition for the simulations that the rule `infra_errors` retains."""
    if infra_errors not in get_args(InfraErrors):
        raise InputError(f"`infra_errors` must be 'fail' or 'drop'; got {infra_errors!r}.")
    return ~pl.col("infra_error") | (infra_errors == "fail")


def get_other_rule(infra_errors: InfraErrors) -> InfraErrors:
    return "drop" if infra_errors == "fail" else "fail"


def select_scored_simulations(study: Study, infra_errors: InfraErrors = "fail") -> pl.DataFrame:
    """Select the simulations that a score counts."""
    is_scored = study.simulations.select(
        pl.col("passed").is_not_null() & build_infra_error_filter(infra_errors)
    )
    return study.simulations.filter(is_scored.to_series())


@validate_arguments
def task_scores(study: Study, *, infra_errors: InfraErrors = "fail") -> pl.DataFrame:
    """Estimate pass^k for each task, for every k up to the task's number of trials.

    Args:
        study: The runs to analyze.
        infra_errors: Whether an infrastructure error counts as a failure or is dropped.

    Returns:
        One row per run, task and k. A run with wrong task ids has no rows.

    Examples:
        >>> tl.task_scores(study).filter(k=1).group_by("task_id").agg(pl.col("score").mean())
    """
    scores = compute_task_scores(select_scored_simulations(study, infra_errors))
    # Grouping makes the keys unique, so the check in `finalize` would only cost time and memory.
    return scores.select(TASK_SCORES_RESULT.dtypes.names())


def compute_task_scores(simulations: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of `task_scores` for scored `simulations`, without validation."""
    return attach_pass_hat_k(count_task_trials(simulations).drop_nulls("task_id"))


def attach_pass_hat_k(tasks: pl.DataFrame, only_k: int | None = None) -> pl.DataFrame:
    """Repeat each row of `tasks` with its `score` at each k up to `n_trials`, or at `only_k`."""
    estimates = pl.DataFrame(
        [
            (trials, passes, k, compute_pass_hat_k(trials, passes, k))
            for trials, passes in tasks.select("n_trials", "n_passed").unique().rows()
            for k in range(1, trials + 1)
            if only_k in (None, k)
        ],
        schema={"n_trials": pl.Int64, "n_passed": pl.Int64, "k": pl.Int64, "score": pl.Float64},
        orient="row",
    )
    return tasks.join(estimates, on=["n_trials", "n_passed"], maintain_order="left_right")


def select_common_k(
    scores: pl.DataFrame, by: Sequence[str], trials: pl.Expr = _TRIALS
) -> pl.DataFrame:
    """Select each k that all of a group's tasks have, so that every k covers the same tasks."""
    return scores.filter(pl.col("k") <= trials.min().over(by))


def describe_k_limits(tasks: pl.DataFrame) -> pl.DataFrame:
    """Name the tasks that limit k, for each run whose tasks differ in `n_trials`.

    Args:
        tasks: One row per `run` and `task_id`, with `n_trials`.

    Returns:
        The columns `run` and `k_note`.
    """
    fewest, most = _TRIALS.min(), _TRIALS.max()
    limits = (
        tasks.drop_nulls("task_id")
        .group_by("run")
        .agg(task_ids=pl.col("task_id").filter(fewest == _TRIALS), fewest=fewest, most=most)
        .filter(pl.col("fewest") < pl.col("most"))
    )
    notes = [
        f"pass^k stops at k = {k}: "
        + (
            f"task {task_ids[0]} has"
            if len(task_ids) == 1
            else f"tasks {format_list(task_ids, 2)} have"
        )
        + f" only {format_count(k, 'scored trial')}, where others have up to {trial_count}."
        for _, task_ids, k, trial_count in limits.rows()
    ]
    return limits.select("run", k_note=pl.Series(notes, dtype=pl.String))


def estimate_trial_variance(prefix: str = "") -> pl.Expr:
    """Estimate the variance of one trial of a task from its pass^1. Null for a single trial."""
    score, trials = pl.col(f"{prefix}score"), pl.col(f"{prefix}n_trials")
    return pl.when(trials > 1).then(score * (1 - score) * trials / (trials - 1))


def compute_harmonic_mean(column: str) -> pl.Expr:
    return 1 / (1 / pl.col(column)).mean()


def estimate_mean_score(scores: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Average task scores within each group and k."""
    means = (
        select_common_k(scores, by)
        .group_by(*by, "k", maintain_order=True)
        .agg(
            estimate=pl.col("score").mean(),
            variance=pl.col("score").var(ddof=0),
            n_tasks=pl.len().cast(pl.Int64),
            mean_trials=compute_harmonic_mean("n_trials"),
        )
    )
    low, high = compute_score_interval(
        means["estimate"], means["variance"], means["n_tasks"], means["mean_trials"] / means["k"]
    )
    return means.select(
        *by, "k", "estimate", conf_low=pl.Series(low), conf_high=pl.Series(high), n_tasks="n_tasks"
    )
