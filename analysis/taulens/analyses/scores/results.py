"""The schemas of the results about scores and costs."""

import polars as pl

from taulens.analyses.pooling.results import (
    GROUP_COLUMNS,
    GROUP_CONTEXT_COLUMNS,
    GROUP_KEYS,
    MEAN_COLUMNS,
)
from taulens.core.columns import (
    AGENT,
    AGENT_LABEL,
    AGENT_ORDER,
    AGENT_VARIANT,
    DOMAIN,
    FLOOR_COLUMNS,
    MODE,
    N_TASKS,
    NOTES,
    OUTCOME_SELECTION,
    PARTIAL,
    RUN,
    RUN_COLUMNS,
    SUBSET,
    SYNTHETIC,
    TASK_ID,
    K,
    declare_count,
    declare_estimate,
    declare_with_bounds,
)
from taulens.core.results import Column, ResultSchema, Unit

JUDGE_COST_NOTE = "A judge also ran, at a price that tau2 does not record."


def _declare_fraction(name: str, description: str) -> Column:
    return Column(name, pl.Float64, description, Unit.FRACTION)


def _declare_mean_count(name: str, description: str) -> Column:
    return Column(name, pl.Float64, description, Unit.MEAN_COUNT)


def _declare_cost_columns(side: str) -> tuple[Column, Column]:
    description = f"Mean cost of the {side}'s calls in a priced simulation. Null if none is priced."
    return (
        Column(f"{side}_cost", pl.Float64, description, Unit.DOLLARS),
        declare_count(f"n_{side}_priced", f"The simulations with a price for the {side}'s calls."),
    )


_PASS_K_COLUMNS = (K, *declare_estimate("pass^k: the probability that k trials all pass."), N_TASKS)
_PATH = Column("path", pl.String, "The run's file or directory.", is_displayed=False)
_USER = Column("user", pl.String, "The user simulator's model. Null if solo.", is_displayed=False)
_N_RECORDED = declare_count("n_recorded", "All simulations of the run, scored or not.")
_TASK_COLUMNS = (
    *RUN_COLUMNS,
    TASK_ID,
    declare_count("n_trials", "The task's scored trials."),
    declare_count("n_passed", "The trials that passed."),
    _declare_fraction("score", "`n_passed` over `n_trials`.").replace(is_required=True),
    NOTES,
)

RUN_LIST_RESULT = ResultSchema(
    "runs",
    "Runs",
    keys=("run",),
    columns=(
        RUN,
        AGENT.replace(default=None, is_displayed=True),
        _USER.replace(is_displayed=True),
        _PATH.replace(is_displayed=True),
        declare_count("num_trials", "The planned trials of each task."),
        declare_count("max_steps", "The step limit of a simulation."),
        PARTIAL,
        SUBSET,
        OUTCOME_SELECTION,
    ),
)
"""The columns of `Study.runs` that `layouts.runs` uses."""

SUMMARY_RESULT = ResultSchema(
    "summary",
    "Scores",
    keys=("run", "k"),
    columns=(
        RUN,
        _PATH,
        AGENT,
        _USER,
        DOMAIN,
        MODE,
        *_PASS_K_COLUMNS,
        declare_count("n_simulations", "The scored simulations."),
        declare_count("n_planned", "The planned simulations: tasks times trials. Null if unknown."),
        declare_count("n_infra_errors", "The simulations that ended in an infrastructure error."),
        declare_count("n_ungraded", "The simulations without a reward, which are not scored."),
        _N_RECORDED,
        PARTIAL,
        _declare_fraction("estimate_infra_fail", "pass^k with infrastructure errors as failures."),
        _declare_fraction("estimate_infra_drop", "pass^k with infrastructure errors dropped."),
        Column("mean_reward", pl.Float64, "Mean reward of a scored simulation.", Unit.NUMBER),
        *FLOOR_COLUMNS,
        *_declare_cost_columns("agent"),
        *_declare_cost_columns("user"),
        declare_count("n_judged", "The simulations that a judge graded, at an unrecorded price."),
        *(
            _declare_mean_count(
                f"{side}_{kind}_tokens",
                f"The {side}'s mean {kind} tokens per simulation that reports them.",
            )
            for side in ("agent", "user")
            for kind in ("prompt", "completion")
        ),
        _declare_mean_count("turns", "Mean messages of the agent and the user per conversation."),
        _declare_mean_count("tool_calls", "Mean tool calls of both sides per conversation."),
        Column("endings", pl.String, "Each termination reason with its count, most common first."),
        AGENT_LABEL,
        AGENT_VARIANT,
        AGENT_ORDER,
        SYNTHETIC,
        SUBSET,
        OUTCOME_SELECTION,
        Column(
            "comparison_group",
            pl.String,
            "Equal for runs that may be ranked together. Null for a run that may not be ranked.",
        ),
        declare_count(
            "n_out_of_scope_passes",
            "The passes that the user ended with `###OUT-OF-SCOPE###`. Null without messages.",
        ),
        NOTES,
    ),
)

GROUP_SCORE_RESULT = ResultSchema(
    "summary(group_by=...)",
    "Scores",
    keys=GROUP_KEYS,
    columns=(
        *GROUP_COLUMNS,
        *MEAN_COLUMNS,
        declare_count("rank", "The rank of `estimate` in its comparison group. 1 is the highest."),
        declare_count("rank_low", "The best rank in its 95% interval."),
        declare_count("rank_high", "The worst rank in its 95% interval."),
        declare_count("n_simulations", "The simulations that the estimate is based on."),
        _declare_fraction(
            "estimate_other_rule",
            "`estimate` under the other value of `infra_errors`. Null if there is no such error.",
        ),
        *FLOOR_COLUMNS,
        Column("comparison_group", pl.String, "Equal for groups that may be ranked together."),
        *GROUP_CONTEXT_COLUMNS,
        NOTES,
    ),
)

RELIABILITY_RESULT = ResultSchema(
    "reliability",
    "pass^k and pass@k",
    keys=("run", "k"),
    columns=(
        *RUN_COLUMNS,
        *_PASS_K_COLUMNS,
        _declare_fraction("pass_at_k", "pass@k: the probability that any of k trials passes."),
        _declare_fraction("pass_at_k_low", "Lower bound of the 95% interval of pass@k."),
        _declare_fraction("pass_at_k_high", "Upper bound of the 95% interval of pass@k."),
        declare_count("n_repeated", "The tasks with several scored trials. Null if there is none."),
        declare_count("n_always", "The repeated tasks whose trials all pass."),
        declare_count("n_never", "The repeated tasks whose trials all fail."),
        declare_count("n_flaky", "The repeated tasks that both pass and fail."),
        _declare_fraction(
            "trial_sd", "Standard deviation of the run's pass^1 between trials of the same tasks."
        ).replace(unit=Unit.DIFFERENCE),
        *FLOOR_COLUMNS,
        NOTES,
    ),
)

FLAKY_TASK_RESULT = ResultSchema(
    "flaky_tasks", "Flaky tasks", keys=("run", "task_id"), columns=_TASK_COLUMNS
)

TASK_GRID_RESULT = ResultSchema(
    "task_grid", "Pass rate by task", keys=("run", "task_id"), columns=_TASK_COLUMNS
)

COST_RESULT = ResultSchema(
    "costs",
    "Cost per conversation",
    keys=("run", "side"),
    columns=(
        *RUN_COLUMNS,
        Column("side", pl.String, "`agent` or `user`."),
        *declare_estimate("Mean cost of a priced simulation.", Unit.DOLLARS),
        declare_count("n_priced", "The simulations that have a price."),
        declare_count("n_simulations", "All simulations of the run."),
        NOTES,
    ),
)

GROUP_COST_RESULT = ResultSchema(
    "costs(group_by=...)",
    "Cost per conversation",
    keys=(*GROUP_KEYS, "side"),
    columns=(
        *GROUP_COLUMNS,
        COST_RESULT.by_name["side"],
        *declare_estimate("The mean over tasks of a priced simulation's cost.", Unit.DOLLARS),
        COST_RESULT.by_name["n_priced"],
        declare_count("n_simulations", "All simulations of the group."),
        *GROUP_CONTEXT_COLUMNS,
        NOTES,
    ),
)

FRONTIER_RESULT = ResultSchema(
    "frontier",
    "Score against cost per conversation",
    keys=("run",),
    columns=(
        *RUN_COLUMNS,
        *declare_estimate("pass^1."),
        N_TASKS,
        *_declare_cost_columns("agent"),
        _N_RECORDED,
        *FLOOR_COLUMNS,
        Column(
            "on_frontier",
            pl.Boolean,
            "Whether no comparable run dominates it. Null if it is compared with none.",
        ),
        Column("rivalry", pl.String, "The alphabetically first of the runs compared together."),
        NOTES,
    ),
)

DOMAIN_DROP_RESULT = ResultSchema(
    "domain_drops",
    "Scores by domain",
    keys=("run", "k"),
    columns=(
        *RUN_COLUMNS,
        *_PASS_K_COLUMNS,
        *FLOOR_COLUMNS,
        Column("base", pl.String, "The base domain."),
        *declare_with_bounds(
            "change",
            "pass^k minus the same agent's on the base domain. Null if not comparable.",
            Unit.DIFFERENCE,
        ),
        NOTES,
    ),
)

PUBLISHED_RESULT = ResultSchema(
    "published",
    "Recomputed scores beside those of Barres et al., arXiv 2506.07982",
    keys=("run", "k"),
    columns=(
        *RUN_COLUMNS,
        *_PASS_K_COLUMNS,
        _declare_fraction("published", "The paper's pass^k, which has two decimals."),
        Column("papers_file", pl.Boolean, "Whether the run's file is one of the paper's."),
        Column("agrees", pl.Boolean, "Whether `estimate` rounds to `published`."),
        NOTES,
    ),
)
