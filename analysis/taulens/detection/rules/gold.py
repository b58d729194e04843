"""The tools of each conversation's gold actions, and which were pending at its end."""

import polars as pl

from taulens.core.queries import read_query
from taulens.study.study import Study


def build_gold_tools(
    study: Study, conversations: pl.DataFrame, calls: pl.DataFrame
) -> pl.DataFrame:
    """Return one row per conversation and gold tool, with `writes` and `is_pending`.

    A tool is pending until it has as many successful `calls` as gold actions. Arguments are not
    compared, as the user did not prevent a call that was made with wrong arguments.
    """
    columns = ("conversation", "run", "name")
    actions = conversations.join(study.gold_actions, on=["run", "task_id"]).select(columns)
    if conversations["scenario"].has_nulls():
        checked_actions = study.sql(read_query(__name__, "checked_actions")).join(
            conversations, on=["run", "simulation_id"]
        )
        actions = pl.concat([actions, checked_actions.select(columns)])
    call_counts = calls.filter(~pl.col("failed")).group_by("conversation", "name").len("n_calls")
    return (
        study.attach_tool_types(actions.group_by(columns).len("n_actions"))
        .join(call_counts, on=["conversation", "name"], how="left")
        .select(
            "conversation",
            "name",
            "writes",
            is_pending=pl.col("n_calls").fill_null(0) < pl.col("n_actions"),
        )
    )
