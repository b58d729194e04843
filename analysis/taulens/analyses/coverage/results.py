"""The schemas of the results about task coverage."""

from collections.abc import Iterable

import polars as pl

from taulens.analyses.comparisons.results import GAP_RESULT
from taulens.core.columns import (
    DOMAIN,
    FLOOR_COLUMNS,
    N_TASKS,
    NOTES,
    RUN_COLUMNS,
    SYNTHETIC,
    TASK_ID,
    K,
    declare_count,
    declare_estimate,
)
from taulens.core.results import Column, ResultSchema, Unit
from taulens.grading.signal import SIGNAL_CLASSES

CLASS_COUNT_COLUMNS = {
    name: declare_count(f"n_class_{name}", f"The tasks whose `signal_class` is `{name}`.")
    for name in SIGNAL_CLASSES
}


def _declare_all_tasks(columns: Iterable[Column]) -> list[Column]:
    """Declare the counterpart of each of `columns` that is computed on all tasks."""
    return [
        column.replace(
            name=f"all_{column.name}",
            description=f"`{column.name}` on all tasks.",
            macro=None,
            is_required=False,
        )
        for column in columns
    ]


_TASK_SET = Column(
    "task_set", pl.String, "The domain, with a size and a version if it has several task sets."
)
_TASK_SET_COLUMNS = (
    _TASK_SET.replace(is_required=True),
    DOMAIN.replace(description="The task set's domain."),
    SYNTHETIC,
)
_DO_NOTHING = Column(
    "do_nothing",
    pl.String,
    "The verdict on a do-nothing agent: `passes`, `fails`, `judge` or `undetermined`.",
)

COVERAGE_RESULT = ResultSchema(
    "coverage",
    "Tasks that carry little or no signal",
    keys=("task_set",),
    columns=(
        *_TASK_SET_COLUMNS,
        N_TASKS.replace(description="The tasks of the set. If 0, the other counts are null."),
        declare_count(
            "n_zero_signal",
            "Those with no gold action and no environment assertion.",
            macro="zero signal",
        ),
        declare_count(
            "n_zero_write",
            "Those with no state-changing gold action. Null if that is unknown for any task.",
        ),
        declare_count(
            "n_do_nothing", "Those that a do-nothing agent is known to pass.", macro="do nothing"
        ),
        declare_count("n_undetermined", "Those with an undetermined class or do-nothing verdict."),
        declare_count("n_judge", "Those on which only a judge can fail a do-nothing agent."),
        declare_count("n_always_transfer", "Those that an agent passes by always transferring."),
        declare_count("n_cannot_fail", "Those of class `vacuous` or `no_criteria`."),
        declare_count("n_inert_assertions", "Environment assertions outside the reward basis."),
        declare_count("n_tasks_with_inert_assertions", "The tasks that have such an assertion."),
        *CLASS_COUNT_COLUMNS.values(),
        *FLOOR_COLUMNS,
        Column("version", pl.String, "A hash of the task ids and their criteria."),
        Column(
            "sources",
            pl.String,
            "The directories and runs that have this set, one per line.",
            is_displayed=False,
        ),
        NOTES,
    ),
)

TASK_COVERAGE_RESULT = ResultSchema(
    "coverage(per_task=True)",
    "Tasks by what they demand",
    keys=("task_set", "task_id"),
    columns=(
        *_TASK_SET_COLUMNS,
        TASK_ID,
        Column(
            "zero_signal", pl.Boolean, "Whether it has no gold action or environment assertion."
        ),
        Column("zero_write", pl.Boolean, "Whether no gold action changes state. Null if unknown."),
        Column(
            "signal_class",
            pl.String,
            f"Its strongest requirement: {', '.join(f'`{name}`' for name in SIGNAL_CLASSES)}.",
        ),
        _DO_NOTHING,
        Column("always_transfer", pl.String, "The verdict on an agent that always transfers."),
        Column("reason", pl.String, "The reason for the verdict in `do_nothing`."),
        Column("unknown_tools", pl.String, "Its gold tools of unknown type, one per line."),
        NOTES,
    ),
)

WEAK_CHECK_RESULT = ResultSchema(
    "weak_checks",
    "Checks that cannot fail or cannot pass",
    keys=(),  # A task may require the same string twice.
    columns=(
        *_TASK_SET_COLUMNS,
        TASK_ID.replace(is_required=True),
        Column(
            "kind",
            pl.String,
            "`never-matches`, `in-greeting`, `too-short`, `nothing-to-check` or `inert`.",
            is_required=True,
        ),
        Column("component", pl.String, "The reward component, such as `DB`."),
        declare_count("n_checks", "The checks that the row stands for."),
        Column("text", pl.String, "The required string. Null if the row is about a component."),
        Column("reason", pl.String, "The meaning of `kind`."),
        NOTES,
    ),
)

EARNED_SCORE_COLUMNS = (
    *declare_estimate("pass^k on the earned tasks: those that a do-nothing agent fails."),
    N_TASKS.replace(description="The earned tasks that `estimate` is based on."),
)
EARNED_RESULT = ResultSchema(
    "earned",
    "Scores on all tasks, and on those that a do-nothing agent fails",
    keys=("run", "k"),
    columns=(
        *RUN_COLUMNS,
        Column(
            "comparison_group",
            pl.String,
            "Equal for the runs that may be ranked together.",
            is_displayed=False,
        ),
        K,
        *FLOOR_COLUMNS,
        *_declare_all_tasks(EARNED_SCORE_COLUMNS),
        *EARNED_SCORE_COLUMNS,
        Column("all_rank", pl.Int64, "The rank by `all_estimate`."),
        Column(
            "rank", pl.Int64, "The rank by `estimate` in its `comparison_group`. Null if alone."
        ),
        Column("rank_changes", pl.Boolean, "Whether `rank` differs from `all_rank`."),
        NOTES,
    ),
)

REPEATED_GAP_NAMES = (
    "estimate",
    "conf_low",
    "conf_high",
    "n_tasks",
    "baseline_estimate",
    "arm_estimate",
    "p_value",
    "p_adjusted",
    "n_tests",
)
"""The columns of `gaps` that `earned_gaps` also reports for all tasks."""
EARNED_GAP_RESULT = ResultSchema(
    "earned_gaps",
    "Paired differences in points, on all tasks and on the earned ones",
    keys=GAP_RESULT.keys,
    columns=(
        *(column for column in GAP_RESULT.columns if column.name != NOTES.name),
        *_declare_all_tasks(GAP_RESULT.by_name[name] for name in REPEATED_GAP_NAMES),
        Column(
            "conclusion_changes",
            pl.Boolean,
            "Whether significance, or the sign of a significant gap, differs on the earned tasks.",
        ),
        NOTES,
    ),
)

TASK_SIGNAL_RESULT = ResultSchema(
    "task_signal",
    "Tasks by their outcomes in the runs",
    keys=("domain", "task_id", "grading_hash"),
    columns=(
        DOMAIN.replace(description="The task's domain. Variants that share tasks count as one."),
        TASK_ID,
        Column("grading_hash", pl.String, "A hash of how it is graded. Null if it is undefined."),
        Column(
            "pattern",
            pl.String,
            "`always` or `never` passed, `flaky` within a run, `split` between runs, or `once`.",
        ),
        declare_count("n_runs", "The runs that scored it, in any mode."),
        declare_count("n_agents", "Their distinct agents."),
        declare_count("n_simulations", "Its scored simulations."),
        declare_count("n_passed", "Those that passed."),
        Column(
            "spread",
            pl.Float64,
            "The highest pass rate of a run minus the lowest. Null for one run.",
            Unit.FRACTION,
        ),
        Column(
            "discrimination",
            pl.Float64,
            "Pearson's r between the runs' pass rates on it and their mean residuals on their "
            "other tasks. Null for fewer than 3 runs, or if either is constant.",
            Unit.NUMBER,
        ),
        declare_count("n_idle_passes", "Passes that changed no state. Null if any is unknown."),
        Column("same_failure", pl.String, "The failed checks, if several agents all fail on them."),
        _DO_NOTHING,
        SYNTHETIC,
        NOTES,
    ),
)

IDLE_PASS_RESULT = ResultSchema(
    "idle_passes",
    "Passes in which no call changed any state",
    keys=("run",),
    columns=(
        *RUN_COLUMNS,
        declare_count("n_passed", "The simulations that passed."),
        declare_count("n_idle", "Those known to have changed no state. Null if all are unknown."),
        declare_count("n_unknown", "Those without messages, or decided by a tool of unknown type."),
        declare_count("n_idle_earned", "Idle passes of tasks that a do-nothing agent fails."),
        NOTES,
    ),
)

UNREACHED_RESULT = ResultSchema(
    "unreached",
    "What the tasks and the runs never reach",
    keys=("task_set", "kind", "split", "name"),
    columns=(
        *_TASK_SET_COLUMNS,
        Column(
            "kind",
            pl.String,
            "`unneeded-write`, `uncalled-tool`, `missing-issue` or `missing-persona`.",
        ),
        Column("split", pl.String, "The split that lacks it. Null for the task set itself."),
        Column("name", pl.String, "The tool, issue or persona. If null, `notes` says why."),
        NOTES,
    ),
)

TOOL_TYPE_RESULT = ResultSchema(
    "tool_types",
    "Which tools change state",
    keys=("domain", "tool"),
    columns=(
        DOMAIN.replace(description="The tool's domain."),
        Column("tool", pl.String, "The tool's name."),
        Column("mutates_state", pl.Boolean, "Whether it changes state. Null if unknown."),
        Column("source", pl.String, "`built-in`, `runs' checks` or `tool-types.csv`."),
    ),
)
