"""Tables about task coverage."""

import polars as pl

from taulens.analyses.comparisons.tables import build_pair_table
from taulens.analyses.coverage.results import (
    COVERAGE_RESULT,
    EARNED_GAP_RESULT,
    EARNED_RESULT,
    IDLE_PASS_RESULT,
    TASK_COVERAGE_RESULT,
    TASK_SIGNAL_RESULT,
    TOOL_TYPE_RESULT,
    UNREACHED_RESULT,
    WEAK_CHECK_RESULT,
)
from taulens.core.formatting import (
    format_count,
    format_list,
    format_number,
    format_p_value,
    format_percent,
    format_percentage_points,
)
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import (
    Row,
    TextTable,
    build_boolean_cell,
    build_plain_table,
    build_table,
    format_floor,
    format_fraction,
    format_interval,
)

_TASK_SET_CELL = {"Task set": "task_set"}
_MAX_TASK_IDS_LENGTH = 60


@accepts(COVERAGE_RESULT)
def coverage(sets: pl.DataFrame) -> TextTable:
    """Tabulate the counts of tasks with little or no signal.

    Args:
        sets: A result of `coverage`.

    Returns:
        A table with one row per task set.
    """
    # If a domain has several task sets, their labels do not identify their sources.
    origin = pl.format("{} is in {}.", "task_set", pl.col("sources").str.replace_all("\n", ", "))
    return build_table(
        COVERAGE_RESULT.description,
        sets.with_columns(origin=pl.when(pl.col("task_set") != pl.col("domain")).then(origin)),
        _TASK_SET_CELL,
        {
            "Tasks": "n_tasks",
            "Zero-signal": "n_zero_signal",
            "Zero-write": "n_zero_write",
            "Do-nothing passes": "n_do_nothing",
            "Up to a judge": "n_judge",
            "Undetermined": "n_undetermined",
            "Always-transfer passes": "n_always_transfer",
            "Cannot fail": "n_cannot_fail",
            "Inert assertions": _format_inert_assertions,
        },
        ("origin", "notes"),
    )


def _format_inert_assertions(row: Row) -> str:
    assertions, task_count = (
        format_number(row["n_inert_assertions"]),
        row["n_tasks_with_inert_assertions"],
    )
    return f"{assertions} on {format_count(task_count, 'task')}" if task_count else assertions


@accepts(TASK_COVERAGE_RESULT)
def task_coverage(tasks: pl.DataFrame) -> TextTable:
    """Tabulate each task's signal class and do-nothing verdict.

    Args:
        tasks: A result of `coverage(per_task=True)`.

    Returns:
        A table with one row per task set and task.
    """
    columns = {
        "Task": "task_id",
        "Zero-signal": build_boolean_cell("zero_signal"),
        "Zero-write": build_boolean_cell("zero_write"),
        "Class": "signal_class",
        "Do-nothing": "do_nothing",
        "Reason": "reason",
    }
    return build_table(TASK_COVERAGE_RESULT.description, tasks, _TASK_SET_CELL | columns, {})


@accepts(WEAK_CHECK_RESULT)
def weak_checks(checks: pl.DataFrame) -> TextTable:
    """Tabulate the checks that cannot fail or cannot pass.

    Args:
        checks: A result of `weak_checks`.

    Returns:
        A table with one row per task set, kind and required string or component.
    """
    check_count = pl.col("n_checks")
    grouped = checks.group_by(
        "task_set", "kind", "component", "text", "reason", "notes", maintain_order=True
    ).agg("task_id", pl.when(~check_count.has_nulls()).then(check_count.sum()))
    return build_table(
        WEAK_CHECK_RESULT.description,
        grouped,
        _TASK_SET_CELL
        | {
            "Weakness": "kind",
            "Component": "component",
            "String": lambda row: None if row["text"] is None else repr(row["text"]),
            "Task ids": _format_task_ids,
        },
        {"Tasks": lambda row: len(set(row["task_id"])), "Checks": "n_checks"},
        ("reason", "notes"),
    )


def _format_task_ids(row: Row) -> str | None:
    task_ids = format_list(row["task_id"])
    return task_ids if row["text"] is not None or len(task_ids) < _MAX_TASK_IDS_LENGTH else None


@accepts(EARNED_RESULT)
def earned(scores: pl.DataFrame) -> TextTable:
    """Tabulate the scores on all tasks and on the earned ones.

    Args:
        scores: A result of `earned`.

    Returns:
        A table with each run's rows for k = 1 and for its largest k.
    """
    return build_table(
        EARNED_RESULT.description,
        scores.filter((pl.col("k") == 1) | (pl.col("k") == pl.col("k").max().over("run"))),
        {"Run": format_run_name},
        {
            "k": "k",
            "Floor": format_floor,
            "Transfer floor": lambda row: format_percent(row["transfer_floor"]),
            "All tasks": lambda row: format_percent(row["all_estimate"]),
            "Its 95% interval": lambda row: format_interval(row, of="all_conf"),
            "Earned": lambda row: format_percent(row["estimate"]),
            "95% interval": format_interval,
            "Tasks": lambda row: format_fraction(row["n_tasks"], row["all_n_tasks"]),
            "Rank": _format_rank_change,
        },
    )


def _format_rank_change(row: Row) -> str | None:
    if row["all_rank"] is None:
        return None
    return f"{format_number(row['all_rank'])} → {format_number(row['rank'])}"


@accepts(EARNED_GAP_RESULT)
def earned_gaps(gaps: pl.DataFrame) -> TextTable:
    """Tabulate the gaps on all tasks and on the earned ones.

    Args:
        gaps: A result of `earned_gaps`.

    Returns:
        A table with one row per pair and k.
    """
    return build_pair_table(
        EARNED_GAP_RESULT.description,
        gaps,
        {},
        {
            "k": "k",
            "Gap on all": lambda row: format_percentage_points(row["all_estimate"]),
            "Its Holm p": lambda row: format_p_value(row["all_p_adjusted"]),
            "Earned gap": lambda row: format_percentage_points(row["estimate"]),
            "95% interval": lambda row: format_interval(row, format_percentage_points),
            "Holm p": lambda row: format_p_value(row["p_adjusted"]),
            "Tasks": lambda row: format_fraction(row["n_tasks"], row["all_n_tasks"]),
            "Conclusion changes": build_boolean_cell("conclusion_changes"),
        },
        family="pairs of the same kind (ablation or comparison) and k",
    )


@accepts(TASK_SIGNAL_RESULT)
def task_signal(tasks: pl.DataFrame) -> TextTable:
    """Tabulate each task's outcomes in the runs.

    Args:
        tasks: A result of `task_signal`.

    Returns:
        A table with one row per task and version of its criteria.
    """
    return build_table(
        TASK_SIGNAL_RESULT.description,
        tasks,
        {
            "Domain": "domain",
            "Task": "task_id",
            "Pattern": "pattern",
            "All fail on": "same_failure",
        },
        {
            "Passed": lambda row: format_fraction(row["n_passed"], row["n_simulations"]),
            "Runs": "n_runs",
            "Spread": lambda row: format_percent(row["spread"]),
            "Discrimination": lambda row: format_number(row["discrimination"], 2),
            "Idle passes": "n_idle_passes",
        },
    )


@accepts(IDLE_PASS_RESULT)
def idle_passes(runs: pl.DataFrame) -> TextTable:
    """Tabulate the passes that changed no state.

    Args:
        runs: A result of `idle_passes`.

    Returns:
        A table with one row per run.
    """
    return build_table(
        IDLE_PASS_RESULT.description,
        runs,
        {"Run": format_run_name},
        {
            "Passes": "n_passed",
            "Idle": "n_idle",
            "Of those, where doing nothing fails": "n_idle_earned",
            "Unknown": "n_unknown",
        },
    )


@accepts(UNREACHED_RESULT)
def unreached(items: pl.DataFrame) -> TextTable:
    """Tabulate the tools, issues and personas that are never exercised.

    Args:
        items: A result of `unreached`.

    Returns:
        A table with one row per task set, kind and split.
    """
    grouped = items.group_by("task_set", "kind", "split", "notes", maintain_order=True).agg(
        pl.col("name").drop_nulls()
    )
    return build_table(
        UNREACHED_RESULT.description,
        grouped,
        _TASK_SET_CELL
        | {"Kind": "kind", "Split": "split", "Names": lambda r: ", ".join(r["name"]) or None},
        {},
    )


@accepts(TOOL_TYPE_RESULT)
def tool_types(tools: pl.DataFrame) -> TextTable:
    """Tabulate which tools change state.

    Args:
        tools: A result of `tool_types`.

    Returns:
        A table with one row per domain and tool.
    """
    return build_plain_table(
        tools.select(TOOL_TYPE_RESULT.dtypes.names()), TOOL_TYPE_RESULT.description
    )
