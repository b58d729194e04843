"""Analyses of the tasks' criteria. They read no conversation."""

import polars as pl

from taulens.analyses.coverage.results import (
    CLASS_COUNT_COLUMNS,
    COVERAGE_RESULT,
    TASK_COVERAGE_RESULT,
    WEAK_CHECK_RESULT,
)
from taulens.analyses.coverage.task_set_context import build_task_set_result
from taulens.core.formatting import format_list
from taulens.core.struct_frames import build_frame
from taulens.core.validation import validate_arguments
from taulens.grading.signal import CANNOT_FAIL, Signal
from taulens.grading.weak_checks import KINDS, WeakCheck, find_weak_checks
from taulens.study.signals import build_floor_expressions, parse_criteria
from taulens.study.study import Study
from taulens.study.task_sets import TaskSet, list_task_sets

_IS_UNDETERMINED = pl.any_horizontal(pl.col("signal_class", "do_nothing") == "undetermined")


@validate_arguments
def coverage(study: Study, *, per_task: bool = False, split: str | None = None) -> pl.DataFrame:
    """Count the tasks that carry no signal, and those that an agent passes by doing nothing.

    Args:
        study: The runs and domain directories. Task sets that differ in a task id or in the
            criteria of a task are reported separately.
        per_task: Whether to list each task's class and verdicts instead of counting them.
        split: The split to read from each domain directory, or `all`. By default `base`, if the
            directory has it.

    Returns:
        One row per task set or, with `per_task`, per task set and task.

    Examples:
        >>> tl.coverage(study).select("task_set", "n_tasks", "n_do_nothing")
        >>> tl.coverage(study, per_task=True).filter(do_nothing="passes")
    """
    task_sets = list_task_sets(study, split)
    if per_task:
        return build_task_set_result(TASK_COVERAGE_RESULT, task_sets, _select_signals)
    return build_task_set_result(COVERAGE_RESULT, task_sets, _count_signals)


@validate_arguments
def weak_checks(study: Study, *, split: str | None = None) -> pl.DataFrame:
    """List the checks that cannot fail or cannot pass.

    Args:
        study: The runs and domain directories.
        split: As in `coverage`.

    Returns:
        One row per task set, task and weak required string or reward component. Within a task
        set, the most severe kinds come first.

    Examples:
        >>> tl.weak_checks(study).select("task_set", "task_id", "kind", "component")
    """
    return build_task_set_result(WEAK_CHECK_RESULT, list_task_sets(study, split), _list_weak_checks)


def _select_signals(task_set: TaskSet) -> pl.DataFrame:
    return task_set.tasks.select("task_id", *Signal.__struct_fields__)


def _count_signals(task_set: TaskSet) -> pl.DataFrame:
    inert_checks = _list_weak_checks(task_set).filter(kind="inert", component="ENV_ASSERTION")
    signal_class, zero_write = pl.col("signal_class"), pl.col("zero_write")
    counts = task_set.tasks.select(
        n_tasks=pl.len(),
        n_zero_signal=pl.col("zero_signal").sum(),
        n_zero_write=pl.when(~zero_write.has_nulls()).then(zero_write.sum()),
        n_do_nothing=(pl.col("do_nothing") == "passes").sum(),
        n_undetermined=_IS_UNDETERMINED.sum(),
        n_judge=(pl.col("do_nothing") == "judge").sum(),
        n_always_transfer=(pl.col("always_transfer") == "passes").sum(),
        n_cannot_fail=signal_class.is_in(CANNOT_FAIL).sum(),
        n_inert_assertions=pl.lit(inert_checks["n_checks"].sum(), pl.Int64),
        n_tasks_with_inert_assertions=pl.lit(inert_checks.height, pl.Int64),
        **{c.name: (signal_class == name).sum() for name, c in CLASS_COUNT_COLUMNS.items()},
        **build_floor_expressions(),
    )
    return counts.with_columns(
        pl.when(pl.col("n_tasks") > 0).then(pl.exclude("n_tasks")),
        version=pl.lit(task_set.version),
        sources=pl.lit("\n".join([*task_set.directories, *task_set.runs])),
        notes=pl.lit(_describe_unknown_tools(task_set.tasks), pl.String),
    )


def _describe_unknown_tools(tasks: pl.DataFrame) -> str | None:
    affected_tasks = tasks.filter(_IS_UNDETERMINED | pl.col("zero_write").is_null())
    tools = {t for names in affected_tasks["unknown_tools"].drop_nulls() for t in names.split("\n")}
    if not tools:
        return None
    return (
        f"Nothing says whether {format_list(sorted(tools), 12)} can change state. `taulens "
        "tool-types PATH --format csv` writes the file to fill in: save it as tool-types.csv "
        "beside the tasks."
    )


def _list_weak_checks(task_set: TaskSet) -> pl.DataFrame:
    tasks = task_set.tasks["task_id", "criteria", "opening", "communicate_judged"]
    rows = [
        (task_id, check)
        for task_id, criteria, opening, is_judged in tasks.rows()
        for check in find_weak_checks(parse_criteria(criteria), opening, is_judged=is_judged)
    ]
    return (
        build_frame(WeakCheck, [check for _, check in rows])
        .with_columns(
            task_id=pl.Series([task_id for task_id, _ in rows], dtype=pl.String),
            reason=pl.col("kind").replace(KINDS),
        )
        .sort(pl.col("kind").cast(pl.Enum(list(KINDS))), maintain_order=True)
    )
