"""The schemas of the results about pairs of runs."""

import polars as pl

from taulens.analyses.comparisons.pairing import PAIR
from taulens.analyses.pooling.results import (
    DIFFERENCE_COLUMNS,
    GROUP_COLUMNS,
    GROUP_CONTEXT_COLUMNS,
    GROUP_KEYS,
    SIDE_COLUMNS,
    TEST_COLUMNS,
    with_metric_units,
)
from taulens.core.columns import (
    AGENT,
    AGENT_LABEL,
    AGENT_ORDER,
    AGENT_VARIANT,
    BASELINE_MODE,
    BASELINE_RUN,
    CONFOUNDS,
    DOMAIN,
    MODE,
    N_TASKS,
    N_TESTS,
    NOTES,
    OUTCOME_SELECTION,
    P_ADJUSTED,
    P_VALUE,
    PAIR_COLUMNS,
    PARTIAL,
    RUN,
    RUN_COLUMNS,
    SUBSET,
    SYNTHETIC,
    TASK_ID,
    K,
    declare_count,
    declare_estimate,
)
from taulens.core.results import Column, ResultSchema, Unit


def _declare_side_bounds(side: str) -> list[Column]:
    return [
        Column(
            f"{side}_conf_{suffix}",
            pl.Float64,
            f"{bound} bound of the 95% interval of `{side}_estimate`.",
            Unit.FRACTION,
            is_displayed=False,
        )
        for suffix, bound in (("low", "Lower"), ("high", "Upper"))
    ]


def _declare_task_list(name: str, count_name: str) -> Column:
    return Column(name, pl.String, f"The ids of `{count_name}`, one per line.", is_displayed=False)


# The modes and confounds are displayed, and so required by findings, as they qualify every gap.
GAP_RESULT = ResultSchema(
    "ablation",
    "Paired differences from the baseline",
    keys=(*PAIR, "k"),
    columns=(
        AGENT,
        DOMAIN,
        MODE.replace(is_displayed=True),
        K,
        Column(
            "baseline_estimate",
            pl.Float64,
            "The baseline's pass^k on the paired tasks.",
            Unit.FRACTION,
        ),
        *declare_estimate("The arm's pass^k minus the baseline's.", Unit.DIFFERENCE),
        P_VALUE,
        P_ADJUSTED,
        N_TASKS.replace(description="The tasks that both runs scored under the same criteria."),
        declare_count("n_gained", "The tasks on which the arm's pass^k is higher."),
        declare_count("n_lost", "The tasks on which the arm's pass^k is lower."),
        CONFOUNDS.replace(is_displayed=True),
        Column("arm_estimate", pl.Float64, "The arm's pass^k on the paired tasks.", Unit.FRACTION),
        declare_count("n_left_out", "The shared tasks that the runs graded by different criteria."),
        Column(
            "estimate_other_rule",
            pl.Float64,
            "`estimate` under the other value of `infra_errors`. Null if there is no such error.",
            Unit.DIFFERENCE,
        ),
        Column(
            "change",
            pl.String,
            "The most fundamental setting that differs, assumed to be the one under study.",
            is_displayed=False,
        ),
        BASELINE_RUN,
        RUN,
        Column("test", pl.String, "`sign-flip`, or `wald` if a task's trial counts differ."),
        N_TESTS.replace(description="The pairs tested at this k."),
        BASELINE_MODE.replace(is_displayed=True),
        _declare_task_list("tasks_gained", "n_gained"),
        _declare_task_list("tasks_lost", "n_lost"),
        AGENT_LABEL,
        AGENT_VARIANT,
        AGENT_ORDER,
        PARTIAL,
        SUBSET,
        OUTCOME_SELECTION,
        SYNTHETIC,
        *_declare_side_bounds("baseline"),
        *_declare_side_bounds("arm"),
        NOTES,
    ),
)
"""The result of `ablation`, `compare` and `gaps`."""

PAIR_GROUP_COLUMNS = (
    declare_count("n_pairs", "The pairs that are pooled."),
    *GROUP_CONTEXT_COLUMNS,
    BASELINE_RUN.replace(
        description="The baseline's label, if there is only one.", is_displayed=False
    ),
    BASELINE_MODE,
    CONFOUNDS,
    NOTES,
)
"""What every result by group of pairs ends with. Its factors are those of the arms."""
_GROUP_GAP_COLUMNS = (
    *GROUP_COLUMNS,
    *SIDE_COLUMNS,
    *DIFFERENCE_COLUMNS,
    *(GAP_RESULT.by_name[name] for name in ("n_gained", "n_lost", "estimate_other_rule")),
)

GROUP_GAP_RESULT = ResultSchema(
    "gaps(group_by=...)",
    "Paired differences from the baseline",
    keys=GROUP_KEYS,
    columns=(*_GROUP_GAP_COLUMNS, *PAIR_GROUP_COLUMNS),
)

GATE_RESULT = ResultSchema(
    "gaps(margin=...)",
    "Non-inferiority to the baseline",
    keys=GROUP_KEYS,
    columns=(
        *_GROUP_GAP_COLUMNS,
        Column("margin", pl.Float64, "The largest acceptable loss in pass^1.", Unit.DIFFERENCE),
        Column("verdict", pl.String, "`pass`, `fail` or `inconclusive`."),
        Column("smallest_margin", pl.Float64, "Any larger margin would pass.", Unit.DIFFERENCE),
        *PAIR_GROUP_COLUMNS,
    ),
)

INTERACTION_RESULT = ResultSchema(
    "gaps(interaction=...)",
    "How each gap depends on another factor",
    keys=GROUP_KEYS,
    columns=(
        *GROUP_COLUMNS,
        *SIDE_COLUMNS,
        Column("factor", pl.String, "The factor that the gap may depend on."),
        Column("baseline_level", pl.String, "Its baseline level."),
        Column("level", pl.String, "Its other level."),
        *with_metric_units(
            [
                *declare_estimate("`gap` minus `baseline_gap`.", Unit.DIFFERENCE),
                Column("baseline_gap", pl.Float64, "The gap at `baseline_level`.", Unit.DIFFERENCE),
                Column("gap", pl.Float64, "The gap at `level`.", Unit.DIFFERENCE),
            ]
        ),
        *TEST_COLUMNS,
        *PAIR_GROUP_COLUMNS,
    ),
)

TASK_GAP_RESULT = ResultSchema(
    "task_gaps",
    "Paired differences by task",
    keys=(*PAIR, "task_id"),
    columns=(
        *PAIR_COLUMNS,
        TASK_ID,
        declare_count("baseline_n_passed", "The baseline's passed trials."),
        declare_count("baseline_n_trials", "The baseline's scored trials."),
        declare_count("n_passed", "The arm's passed trials."),
        declare_count("n_trials", "The arm's scored trials."),
        declare_estimate("The arm's pass^1 minus the baseline's.", Unit.DIFFERENCE)[0],
        Column(
            "baseline_simulation_id",
            pl.String,
            "A trial of the baseline: its best if `estimate` is negative, else its worst.",
        ),
        Column(
            "simulation_id",
            pl.String,
            "A trial of the arm: its worst if `estimate` is negative, else its best.",
        ),
        CONFOUNDS,
        NOTES,
    ),
)

MEASURE_UNITS = {"turns": Unit.MEAN_COUNT, "tokens": Unit.COUNT, "dollars": Unit.DOLLARS}
COORDINATION_RESULT = ResultSchema(
    "coordination",
    "Spent per user action",
    keys=(*PAIR, "measure"),
    columns=(
        *PAIR_COLUMNS,
        Column("measure", pl.String, "The row's unit: `turns`, `tokens` or `dollars`."),
        Column("dual_control", pl.Float64, "The default run's total per user action.", Unit.NUMBER),
        Column("solo", pl.Float64, "The solo run's total per user action.", Unit.NUMBER),
        *(
            column.replace(row_units=("measure", MEASURE_UNITS))
            for column in declare_estimate("`dual_control` minus `solo`.", Unit.NUMBER)
        ),
        N_TASKS.replace(description="The paired tasks with a user action and a known measure."),
        CONFOUNDS,
        NOTES,
    ),
)

POWER_RESULT = ResultSchema(
    "power",
    "What a paired test of pass^1 detects",
    keys=PAIR,
    columns=(
        BASELINE_RUN.replace(description="The label of the baseline. Null for an unpaired run."),
        *RUN_COLUMNS,
        N_TASKS.replace(description="The planned tasks: `tasks`, or else the observed number."),
        declare_count(
            "n_trials", "The planned trials per task: `trials`, or else the observed harmonic mean."
        ),
        Column(
            "sd",
            pl.Float64,
            "The standard deviation of a task's difference in pass^1 at `n_trials`.",
            Unit.NUMBER,
        ),
        Column(
            "detectable_gap",
            pl.Float64,
            "The smallest gap that is detected with probability `chance`.",
            Unit.DIFFERENCE,
        ),
        declare_count("tasks_needed", "The tasks that detect `gap` at `n_trials`."),
        declare_count("trials_needed", "The trials per task that detect `gap` at `n_tasks`."),
        Column("gap", pl.Float64, "The gap in pass^1 that was planned for.", Unit.DIFFERENCE),
        Column("chance", pl.Float64, "The power that was planned for.", Unit.FRACTION),
        NOTES,
    ),
)
