"""Derive the `gold_actions` table from the tasks' criteria."""

import polars as pl

from taulens.core.struct_frames import build_frame
from taulens.store.columns import get_column_descriptions
from taulens.store.encoding import as_json
from taulens.store.schema import GOLD_ACTIONS, GoldActionRow
from taulens.store.score_rows import get_side
from taulens.study.signals import parse_criteria


def build_gold_actions(tasks: pl.DataFrame, checked_tools: pl.DataFrame) -> pl.DataFrame:
    keyed = tasks.select("run", "task_id", "criteria", key=pl.col("criteria").hash())
    distinct = keyed.unique("key").drop_nulls("criteria")
    rows = [
        (key, row)
        for key, criteria in distinct["key", "criteria"].rows()
        for row in _build_action_rows(criteria)
    ]
    actions = build_frame(GoldActionRow, [row for _, row in rows]).with_columns(
        key=pl.Series([key for key, _ in rows], dtype=pl.UInt64)
    )
    return (
        keyed.drop("criteria")
        .join(actions.drop("tool_type"), on="key", maintain_order="left_right")
        .join(checked_tools, on=["run", "name"], how="left", maintain_order="left")
        .select(list(get_column_descriptions(GOLD_ACTIONS)))
    )


def _build_action_rows(criteria_json: str) -> list[GoldActionRow]:
    criteria = parse_criteria(criteria_json)
    return [
        GoldActionRow(
            step=step,
            action_id=action.action_id,
            side=get_side(action.requestor),
            name=action.name,
            arguments=as_json(action.arguments),
            compare_args=action.compare_args,
        )
        for step, action in enumerate((criteria and criteria.actions) or ())
    ]
