"""List the innermost differences between two JSON values."""

import json
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from pydantic_core import to_json

type Difference = tuple[str, str | None, str | None]
"""A path, and each side's value as JSON, or None where it is absent."""

_ABSENT = object()


def iter_differences(first: Any, second: Any, path: str = "") -> Iterator[Difference]:
    """Compare as tau2's hash does, for which 2 and 2.0 differ."""
    if first == second and to_json(first, fallback=str) == to_json(second, fallback=str):
        return
    if isinstance(first, dict) and isinstance(second, dict):
        for key in sorted(first.keys() | second.keys(), key=str):
            values = first.get(key, _ABSENT), second.get(key, _ABSENT)
            yield from iter_differences(*values, f"{path}/{key}")
    elif isinstance(first, list) and isinstance(second, list):
        for index, values in enumerate(zip_longest(first, second, fillvalue=_ABSENT)):
            yield from iter_differences(*values, f"{path}/{index}")
    elif (texts := (_encode_value(first), _encode_value(second)))[0] != texts[1]:
        yield path.removeprefix("/"), *texts


def _encode_value(value: Any) -> str | None:
    if value is _ABSENT:
        return None
    return json.dumps(value, sort_keys=True, default=str, ensure_ascii=False)
