"""Encode nested values as strings, for storage in a table column."""

from typing import Any

import msgspec


def as_json(value: Any) -> str:
    return msgspec.json.encode(value, order="deterministic").decode()


def as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else as_json(value)
