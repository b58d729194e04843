"""The schemas of the results about failures."""

import polars as pl

from taulens.core.columns import (
    CONFOUNDS,
    N_TASKS,
    N_TESTS,
    NOTES,
    P_ADJUSTED,
    P_VALUE,
    PAIR_COLUMNS,
    RUN_COLUMNS,
    declare_count,
    declare_estimate,
)
from taulens.core.results import Column, ResultSchema, Unit

_ITEM_COLUMNS = (
    Column("item", pl.String, "The tool of a gold action, or a telecom issue."),
    Column("side", pl.String, "Whose gold action it is: `agent` or `user`. Null for an issue."),
)
_AFFECTS_REWARD = Column(
    "affects_reward",
    pl.Boolean,
    "False if missing the item cannot fail a task: it changes no state, and no check requires it.",
)
_CALLER = Column("side", pl.String, "The caller: `agent` or `user`.")
_N_CALLS = declare_count("n_calls", "The tool calls.").replace(is_required=True)
_ERROR_AND_LOOP_COLUMNS = (
    declare_count("n_known", "The calls for which the file records whether they failed."),
    declare_count("n_errors", "The calls that failed. Null if `n_known` is 0."),
    Column("error_rate", pl.Float64, "`n_errors` over `n_known`.", Unit.FRACTION),
    declare_count("n_looping_calls", "The calls in a sequence of five or more repeated calls."),
    declare_count("n_looping_conversations", "The conversations that contain those calls."),
)


def _declare_share(description: str) -> Column:
    return Column("share", pl.Float64, description, Unit.FRACTION, is_required=True)


ENDING_RESULT = ResultSchema(
    "endings",
    "How conversations ended",
    keys=("run", "ending"),
    columns=(
        *RUN_COLUMNS,
        Column("ending", pl.String, "The termination reason. Null if it is not recorded."),
        declare_count("n_simulations", "The simulations with this termination reason."),
        _declare_share("Their fraction of all simulations of the run."),
        NOTES,
    ),
)

FAILURE_RESULT = ResultSchema(
    "failures",
    "Failures, by how they ended and the gating checks that failed",
    keys=("run", "ending", "component"),
    columns=(
        *RUN_COLUMNS,
        Column(
            "ending",
            pl.String,
            "The termination reason or `unknown`. A normal stop may be `transfer` or "
            "`out_of_scope`.",
        ),
        Column(
            "component",
            pl.String,
            "The failed gating components joined by ` + `, `not checked` or `not recorded`.",
        ),
        declare_count("n_simulations", "The failures with this ending and component."),
        declare_count("n_failures", "All failures of the run."),
        _declare_share("`n_simulations` over `n_failures`."),
        declare_count("n_scored", "All scored simulations of the run."),
        NOTES,
    ),
)

BREAKDOWN_RESULT = ResultSchema(
    "breakdown",
    "Success by gold action or issue",
    keys=("run", "item", "side"),
    columns=(
        *RUN_COLUMNS,
        *_ITEM_COLUMNS,
        *declare_estimate(
            "The fraction of trials that perform the action, or pass a task with the issue, "
            "averaged over tasks."
        ),
        N_TASKS,
        declare_count("n_simulations", "The simulations of the tasks that have the item."),
        declare_count("n_missed", "Those that miss the action or, for an issue, fail."),
        declare_count("n_missed_in_failures", "The misses in simulations that failed."),
        _AFFECTS_REWARD,
        declare_count(
            "n_missed_as_stored", "The misses in the grader's stored checks. Null without checks."
        ),
        NOTES,
    ),
)

GAP_BREAKDOWN_RESULT = ResultSchema(
    "gap_breakdown",
    "The gap by gold action or issue, in percentage points",
    keys=("baseline_run", "run", "item", "side"),
    columns=(
        *PAIR_COLUMNS,
        Column("baseline_agent", pl.String, "The baseline's agent model.", is_displayed=False),
        *_ITEM_COLUMNS,
        Column("baseline_estimate", pl.Float64, "The baseline's success rate.", Unit.FRACTION),
        Column("arm_estimate", pl.Float64, "The arm's success rate.", Unit.FRACTION),
        *declare_estimate("The arm's success rate minus the baseline's.", Unit.DIFFERENCE),
        N_TASKS,
        declare_count("n_gained", "The tasks on which the arm's success rate is higher."),
        declare_count("n_lost", "The tasks on which it is lower."),
        Column("test", pl.String, "`sign-flip`, or `wald` if the trial counts differ."),
        P_VALUE,
        P_ADJUSTED,
        N_TESTS,
        declare_count("baseline_n_simulations", "The baseline's simulations of those tasks."),
        declare_count("baseline_n_missed", "Those that miss the action or, for an issue, fail."),
        declare_count("n_simulations", "The arm's simulations of those tasks."),
        declare_count("n_missed", "Those that miss the action or, for an issue, fail."),
        _AFFECTS_REWARD,
        CONFOUNDS,
        NOTES,
    ),
)

TOOL_USE_RESULT = ResultSchema(
    "tool_use",
    "Tool calls",
    keys=("run", "side"),
    columns=(
        *RUN_COLUMNS,
        _CALLER,
        _N_CALLS,
        declare_count("n_tools", "The distinct tools called."),
        *_ERROR_AND_LOOP_COLUMNS,
        NOTES,
    ),
)

TOOL_ERROR_RESULT = ResultSchema(
    "tool_errors",
    "Tool calls",
    keys=("run", "side", "tool"),
    columns=(
        *RUN_COLUMNS,
        _CALLER,
        Column("tool", pl.String, "The tool's name."),
        _N_CALLS,
        *_ERROR_AND_LOOP_COLUMNS,
        NOTES,
    ),
)
