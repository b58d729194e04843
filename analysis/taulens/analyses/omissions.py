"""Notes on the runs that can have no row in a per-task or per-message result."""

import polars as pl

from taulens.core.notes import Note
from taulens.study.study import Study


def describe_runs_without_task_ids(study: Study) -> list[Note]:
    """Return a note for each run that has simulations, but none with a valid task id."""
    message = "Left out of per-task results, as the task ids are missing or wrong."
    runs = _list_runs_without(study.simulations, "task_id")
    return [Note("no-task-ids", message, run) for run in runs]


def describe_runs_without_messages(study: Study) -> list[Note]:
    """Return a note for each run that has simulations, but none with stored messages."""
    message = "Left out of results that are computed from messages, as none are stored."
    runs = _list_runs_without(study.simulations, "n_messages")
    return [Note("no-messages", message, run) for run in runs]


def _list_runs_without(simulations: pl.DataFrame, column: str) -> list[str]:
    if not simulations[column].has_nulls():
        return []
    counts = simulations.group_by("run", maintain_order=True).agg(count=pl.col(column).count())
    return counts.filter(count=0)["run"].to_list()
