"""Match gold actions against the tool calls in the messages."""

from typing import Any

import msgspec
import polars as pl

from taulens.core.queries import read_query
from taulens.grading.matching import matches_gold_arguments
from taulens.study.study import Study


def match_gold_actions(study: Study) -> pl.DataFrame:
    """Return one row per conversation and gold action, with `met` computed from the messages."""
    return resolve_pending_matches(study.sql(read_query(__name__, "gold_action_calls")))


def resolve_pending_matches(actions: pl.DataFrame) -> pl.DataFrame:
    """Set `met` in the rows that have `other_calls`, by parsing and comparing the arguments.

    Args:
        actions: Gold actions with `arguments`, `compare_args`, `met` and `other_calls`, which
            lists the JSON arguments of candidate calls, or is null if `met` is already decided.

    Returns:
        `actions` without `other_calls`.
    """
    is_pending = actions["other_calls"].is_not_null()
    pending = actions.filter(is_pending).select("arguments", "compare_args", "other_calls")
    verdicts = pl.Series([_has_matching_call(*row) for row in pending.rows()], dtype=pl.Boolean)
    met = actions["met"].clone().scatter(is_pending.arg_true(), verdicts)
    return actions.with_columns(met).drop("other_calls")


def _has_matching_call(
    gold_json: str | None, compare_args: list[str] | None, calls: list[str | None]
) -> bool:
    gold = _parse_arguments(gold_json)
    return any(
        isinstance(call, dict) and matches_gold_arguments(gold, compare_args, call)
        for call in map(_parse_arguments, calls)
    )


def _parse_arguments(text: str | None) -> Any:
    """Decode a call's arguments. Invalid JSON, which a model can generate, gives None."""
    try:
        return msgspec.json.decode(text or "{}")
    except msgspec.DecodeError:
        return None
