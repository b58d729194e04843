"""Resolve the `by` argument to one value for each task."""

from typing import NamedTuple

import polars as pl

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath
from taulens.core.formatting import format_list
from taulens.core.notes import Note
from taulens.grading.domains import PERSONAS
from taulens.study.feature_files import (
    FeatureSource,
    FeatureTable,
    find_feature_table,
    join_feature_table,
    list_feature_tables,
    read_split_table,
    select_feature,
)
from taulens.study.scores import TASK_KEY
from taulens.study.study import Study
from taulens.study.task_features import compute_task_features, list_untyped_tools

COUNT_NOUNS = {
    "user_actions": "user action",
    "all_actions": "action",
    "agent_actions": "agent action",
    "writes": "write",
    "issues": "issue",
}
"""The features that are counts, each with the noun for what it counts."""

_BUILT_IN_FEATURES = (*COUNT_NOUNS, "intent", "persona", "split")


class FeatureValues(NamedTuple):
    tasks: pl.DataFrame
    """`value` and `is_transfer` by run and task. A task has one row for each of its splits."""
    unknown_note: Note
    """Why `value` is null, where it is."""


def compute_feature_values(
    study: Study, by: str, *, features: FeatureSource | None = None, splits: StrPath | None = None
) -> FeatureValues:
    """Return each task's value of the feature `by`.

    `is_transfer` is set only for a built-in count, where transfer tasks are analyzed separately.
    """
    tables = list_feature_tables(study, features)
    table = tables[0] if features is not None else find_feature_table(tables, by)
    if table or (tables and by not in _BUILT_IN_FEATURES):
        return _read_user_feature(study, by, table or tables[0])
    if by == "split":
        tasks = join_feature_table(_list_tasks(study), read_split_table(study, splits))
        note = Note("no-split", "Unknown bin: in none of the splits.")
        return FeatureValues(tasks.with_columns(is_transfer=False), note)
    if by in COUNT_NOUNS:
        tasks = compute_task_features(study, [by, "is_transfer"]).rename({by: "value"})
        is_transfer = pl.col("is_transfer").fill_null(False) & pl.col("value").is_not_null()
        tasks = tasks.with_columns(is_transfer)
    elif by in _BUILT_IN_FEATURES:
        tasks = compute_task_features(study, [by]).select(*TASK_KEY, value=by, is_transfer=False)
    else:
        raise InputError(
            f"`by` must be one of {', '.join(_BUILT_IN_FEATURES)}, or a column of `features`; "
            f"got {by!r}."
        )
    if by == "persona":  # An enum sorts upstream's personas by difficulty, not by name.
        personas = dict.fromkeys([*PERSONAS, *tasks["value"].drop_nulls().unique().sort()])
        tasks = tasks.cast({"value": pl.Enum(list(personas))})
    return FeatureValues(tasks, _describe_unknown_values(study, by, tasks))


def _list_tasks(study: Study) -> pl.DataFrame:
    domains = study.runs.select("run", "domain")
    return compute_task_features(study, []).join(domains, on="run", maintain_order="left")


def _read_user_feature(study: Study, by: str, source: FeatureTable) -> FeatureValues:
    tasks = _list_tasks(study)
    table = select_feature(source, by, tasks)
    unused_ids = table.join(tasks, on="task_id", how="anti", maintain_order="left")["task_id"]
    message = f"Unknown bin: no {by} is given."
    if unused_ids.len():
        message += f" The table also names {format_list(map(repr, unused_ids))}, which no run has."
    tasks = join_feature_table(tasks, table).with_columns(is_transfer=False)
    return FeatureValues(tasks, Note("no-feature-value", message))


def _describe_unknown_values(study: Study, by: str, tasks: pl.DataFrame) -> Note:
    if by in ("issues", "intent", "persona"):
        return Note(
            "not-telecom-id",
            "Unknown bin: the task's id is not of the form [intent]issue|issue[PERSONA:name].",
        )
    if by == "writes" and tasks["value"].has_nulls():
        tools = format_list(list_untyped_tools(study), 8) or "its tools"
        return Note(
            "unknown-tool-types",
            f"Unknown bin: nothing says whether {tools} change state. Pass --tool-types, a CSV "
            "file with the columns tool and mutates_state.",
        )
    return Note("undefined-tasks", "Unknown bin: the file does not define the task.")
