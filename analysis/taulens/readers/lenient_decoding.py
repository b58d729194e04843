"""Decode JSON in which a fork changed the type of a field that no score depends on."""

import re
from pathlib import Path
from typing import Any

import msgspec

from taulens.readers.python_json import SchemaError, decode_json

_ERROR_JSON_PATH = re.compile(r"at `\$(.*)`\.$")
_SKIPPABLE_FIELD = re.compile(
    r"\.tasks(?:\[\d+\]\.description)?|.*?\.(?:usage|cost|(?:agent|user)_cost|duration|timestamp"
    r"|(?:start|end)_time|seed|review|user_only_review|simulation_index|persona_config|policy"
    r"|git_commit|language|benchmark|domain_tools_version|communicate_scoring"
    r"|reward_info\.(?!reward\b)\w+|(?<=\]\.)info)\b"
)


def decode_leniently[T](
    data: bytes,
    target_type: type[T],
    location: Path | str,
    unread_fields: set[str],
    *,
    requires_messages: bool = True,
) -> T:
    """Decode `data`, skipping each skippable field whose type does not match.

    Args:
        data: The JSON text.
        target_type: The type to decode to.
        location: The name of `data` in error messages.
        unread_fields: Collects the name of each skipped field.
        requires_messages: If False, `messages` is skippable too.
    """
    value = None
    while True:
        try:
            return decode_json(data, target_type, location)
        except SchemaError as error:
            json_path = _ERROR_JSON_PATH.search(str(error))
            field = json_path and _SKIPPABLE_FIELD.match(json_path[1])
            if json_path and not (field or requires_messages):
                field = re.match(r"\.messages\b", json_path[1])
            if not field:
                raise
            keys = re.findall(r"\.(\w+)", field[0])
            value = decode_json(data, object, location) if value is None else value
            if not _remove_field(value, keys):
                raise
            unread_fields.add(keys[-1])
            data = msgspec.json.encode(value)


def _remove_field(value: Any, keys: list[str]) -> int:
    """Delete the field at the path `keys` in every list element, and count the deletions."""
    if isinstance(value, list):
        return sum(_remove_field(item, keys) for item in value)
    if not isinstance(value, dict) or keys[0] not in value:
        return 0
    if len(keys) > 1:
        return _remove_field(value[keys[0]], keys[1:])
    del value[keys[0]]
    return 1
