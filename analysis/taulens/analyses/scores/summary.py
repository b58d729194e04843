"""Each run's pass^k, with its denominators and resource use."""

import polars as pl

from taulens.analyses.diagnosis.endings import count_endings
from taulens.analyses.run_context import (
    attach_comparison_group,
    build_run_context,
    get_infra_error_template,
)
from taulens.analyses.scores.results import SUMMARY_RESULT
from taulens.core.results import RowContext, concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.grading.outcomes import OUT_OF_SCOPE
from taulens.study.factors import GroupBy
from taulens.study.scores import (
    InfraErrors,
    compute_task_scores,
    describe_k_limits,
    estimate_mean_score,
    get_other_rule,
    select_scored_simulations,
)
from taulens.study.signals import compute_floors
from taulens.study.study import Study
lazy from taulens.analyses.scores.group_scores import estimate_group_scores

_ZERO_FILLED_COUNTS = (
    "n_tasks",
    "n_simulations",
    "n_infra_errors",
    "n_ungraded",
    "n_agent_priced",
    "n_user_priced",
    "n_judged",
)


@validate_arguments
def summary(
    study: Study,
    *,
    group_by: GroupBy = None,
    metric: str | None = None,
    infra_errors: InfraErrors = "fail",
) -> pl.DataFrame:
    """Estimate each run's pass^k, with its interval, denominators and resource use.

    `floor` is what a do-nothing agent scores on the same tasks at any k, and `transfer_floor`
    what an agent that always transfers scores. Only runs with the same `comparison_group` may be
    ranked together.

    Args:
        study: The runs to analyze.
        group_by: Factors whose equal values pool runs: seeds as trials, agents within each task,
            and domains with equal weight.
        metric: A number per simulation to average in place of pass^k: `duration`, `turns`,
            `tool_calls`, `tokens`, `cost`, a column of `simulations`, or one of your own.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per run and k, for k up to the smallest trial count of the run's tasks. A run
        without a scored simulation has one row, with a null estimate. With `group_by` or
        `metric`, one row per group and k, with ranks instead of resource use.

    Raises:
        InputError: A group mixes modes, major versions or versions of a task set.

    Examples:
        >>> tl.summary(study).filter(k=1).select("run", "estimate", "conf_low", "conf_high")
        >>> tl.summary(study.filter(mode="default"), group_by="agent").filter(k=1)
    """
    if group_by or metric:
        return estimate_group_scores(study, group_by, metric, infra_errors)
    scored = select_scored_simulations(study, infra_errors)
    frame = study.runs.select("run", "path", "user", "n_planned", "n_recorded")
    for aggregates in (
        pl.concat(_estimate_scores(batch, infra_errors) for batch in study.iter_batches()),
        compute_floors(scored, study.signals),
        _aggregate_recorded_simulations(study),
        _aggregate_rewards(scored),
        _format_endings(study),
    ):
        frame = frame.join(aggregates, on="run", how="left", maintain_order="left_right")
    frame = attach_comparison_group(frame, study, infra_errors).with_columns(
        pl.col(_ZERO_FILLED_COUNTS).fill_null(0)
    )
    return SUMMARY_RESULT.finalize(frame, _build_context(study, frame, infra_errors))


def _build_context(study: Study, scores: pl.DataFrame, infra_errors: InfraErrors) -> RowContext:
    """Return the context of each run, with the notes on its score appended."""
    notes = concatenate_notes(
        "k_note", _build_infra_error_note(infra_errors), _build_out_of_scope_note()
    )
    score_notes = scores.filter(k=1).select("run", score_notes=notes)
    context = build_run_context(study)
    runs = context.frame.join(score_notes, on="run", how="left", maintain_order="left")
    return context._replace(
        frame=runs.with_columns(notes=concatenate_notes("notes", "score_notes"))
    )


def _estimate_scores(study: Study, infra_errors: InfraErrors) -> pl.DataFrame:
    """Return pass^k by run and k, with its value under both rules for infrastructure errors."""
    scores = _estimate_pass_k(study, infra_errors)
    other_rule = get_other_rule(infra_errors)
    has_infra_errors = study.simulations["infra_error"].any()
    other_scores = _estimate_pass_k(study, other_rule) if has_infra_errors else scores
    return (
        study.runs.select("run")
        .join(scores, on="run", how="left", maintain_order="left_right")
        .with_columns(
            pl.col("k").fill_null(1), pl.col("estimate").alias(f"estimate_infra_{infra_errors}")
        )
        .join(
            other_scores.select(
                "run", "k", pl.col("estimate").alias(f"estimate_infra_{other_rule}")
            ),
            on=["run", "k"],
            how="left",
            maintain_order="left",
        )
    )


def _estimate_pass_k(study: Study, infra_errors: InfraErrors) -> pl.DataFrame:
    simulations = select_scored_simulations(study, infra_errors)
    task_scores = compute_task_scores(simulations)
    scores = estimate_mean_score(task_scores, ["run"])
    unidentified = simulations.filter(pl.col("task_id").is_null())
    if not unidentified.is_empty():
        scores = pl.concat([scores, _estimate_pass_rate(unidentified, study.runs)])
    k_notes = describe_k_limits(task_scores.filter(k=1))
    return scores.join(k_notes, on="run", how="left", maintain_order="left")


def _estimate_pass_rate(simulations: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """Estimate pass^1 without valid task ids, with an interval only if each task has one trial."""
    # Ids that are row numbers look like distinct tasks, so the planned task count is a cap.
    planned_task_count = pl.col("n_planned") // pl.col("num_trials")
    task_counts = (
        simulations.group_by("run")
        .agg(n_stated=pl.col("stated_task_id").drop_nulls().n_unique())
        .join(runs["run", "num_trials", "n_planned"], on="run")
        .select("run", "num_trials", n_stated=pl.min_horizontal("n_stated", planned_task_count))
    )
    has_single_trials = (pl.col("n_stated") == pl.col("n_tasks")) & (pl.col("num_trials") == 1)
    simulation_scores = compute_task_scores(simulations.with_columns(task_id="simulation_id"))
    return (
        estimate_mean_score(simulation_scores, ["run"])
        .join(task_counts, on="run")
        .with_columns(
            pl.when(has_single_trials).then(pl.col("conf_low", "conf_high")),
            n_tasks=pl.col("n_stated").cast(pl.Int64),
        )
        .drop("n_stated", "num_trials")
    )


def _aggregate_recorded_simulations(study: Study) -> pl.DataFrame:
    """Aggregate all simulations by run. Each mean is over those that record the value."""
    return study.simulations.group_by("run").agg(
        pl.col("agent_cost", "user_cost", "^.*_tokens$").mean(),
        n_agent_priced=pl.col("agent_cost").count(),
        n_user_priced=pl.col("user_cost").count(),
        n_judged=pl.col("judged").sum(),
        n_infra_errors=pl.col("infra_error").sum(),
        n_ungraded=pl.col("passed").null_count(),
        n_out_of_scope_passes=pl.when(pl.col("out_of_scope").count() > 0).then(
            (pl.col("out_of_scope") & pl.col("passed")).sum()
        ),
        turns=pl.col("n_turns").mean(),
        tool_calls=(pl.col("n_agent_calls") + pl.col("n_user_calls")).mean(),
    )


def _aggregate_rewards(simulations: pl.DataFrame) -> pl.DataFrame:
    reward = pl.when("infra_error").then(0.0).otherwise("reward")
    return simulations.group_by("run").agg(n_simulations=pl.len(), mean_reward=reward.mean())


def _format_endings(study: Study) -> pl.DataFrame:
    text = pl.format("{} {}", pl.col("ending").fill_null("unknown"), "n_simulations")
    return count_endings(study).group_by("run").agg(endings=text.str.join(", "))


def _build_infra_error_note(infra_errors: InfraErrors) -> pl.Expr:
    """Build the note for a row with k = 1, which states pass^1 under the other rule."""
    other_score = pl.col(f"estimate_infra_{get_other_rule(infra_errors)}")
    percentage = pl.format("{}%", (100 * other_score).round(1)).fill_null("undefined")
    other_rule = "With them dropped" if infra_errors == "fail" else "As failures"
    template = f"{get_infra_error_template(infra_errors)} {other_rule}, pass^1 is {{}}."
    return pl.when(pl.col("n_infra_errors") > 0).then(
        pl.format(template, "n_infra_errors", percentage)
    )


def _build_out_of_scope_note() -> pl.Expr:
    pass_count = pl.col("n_out_of_scope_passes")
    return pl.when(pass_count > 0).then(
        pl.format(f"Passes that the simulated user ended with {OUT_OF_SCOPE}: {{}}.", pass_count)
    )
