"""Upstream's rules for matching a call to a gold action, and a message to a required string."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any


def matches_gold_arguments(
    gold: Mapping[str, Any], compare_args: Collection[str] | None, call: Mapping[str, Any]
) -> bool:
    """Compare the arguments in `compare_args` or, if it is None, those present in `call`.

    In the latter case an omitted argument is ignored, and an extra one is a mismatch.
    """
    keys = call if compare_args is None else compare_args
    return all(gold.get(key, ...) == call.get(key, ...) for key in keys)


def contains_required_text(required: str, messages: Iterable[str]) -> bool:
    """Test for a case-insensitive substring. Commas are removed from `messages` only."""
    return any(required.lower() in message.lower().replace(",", "") for message in messages)
