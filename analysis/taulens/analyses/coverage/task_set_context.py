"""Combine the rows that are computed for each task set into one result."""

from collections.abc import Callable, Sequence

import polars as pl

from taulens.core.notes import join_notes
from taulens.core.results import ResultSchema, RowContext
from taulens.study.task_sets import NO_TASKS_NOTE, TaskSet

_CONTEXT_DTYPES = pl.Schema(
    {"task_set": pl.String, "domain": pl.String, "synthetic": pl.Boolean, "notes": pl.String}
)


def build_task_set_result(
    schema: ResultSchema,
    task_sets: Sequence[TaskSet],
    compute_rows: Callable[[TaskSet], pl.DataFrame],
) -> pl.DataFrame:
    """Concatenate `compute_rows` of each task set, and attach the set's label, domain and notes."""
    frames = {task_set.label: compute_rows(task_set) for task_set in task_sets}
    context = pl.DataFrame(
        [
            (s.label, s.domain, s.synthetic, join_notes(*(note.message for note in s.notes)))
            for s in task_sets
        ],
        _CONTEXT_DTYPES,
        orient="row",
    )
    omissions = [
        NO_TASKS_NOTE._replace(run=run)
        for task_set in task_sets
        if task_set.tasks.is_empty() and frames[task_set.label].is_empty()
        for run in task_set.runs
    ]
    rows = pl.concat(frame.with_columns(task_set=pl.lit(label)) for label, frame in frames.items())
    return schema.finalize(rows, RowContext(["task_set"], context), notes=omissions)
