"""Split JSON Lines, a JSON array or a single JSON object into undecoded records."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec import Raw

from taulens.readers.python_json import decode_json

_JSON_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*[\[{]")
_JSON_LINES_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{[^\r\n]*+(?<=[}\s])\s*[\r\n]\s*\{")
_ARRAY_KEYS = ("results", "episodes", "trajectories", "rollouts", "runs")
"""Keys under which harnesses nest their array of records."""
_SINGLE_RECORD_KEYS = {"model_name", "eval", "simulations"}
"""Keys of a submission, an Inspect log and a tau2 run, which are never unwrapped."""


@dataclass(frozen=True)
class Record:
    """One JSON value of a file. Its top-level keys are parsed, and their values are not."""

    location: str
    """The file and the line or array index, for error messages."""
    data: bytes
    fields: Mapping[str, Raw]
    """Empty unless the value is an object."""

    def has_keys(self, *keys: str) -> bool:
        return self.fields.keys() >= set(keys)


def has_json_start(data: bytes) -> bool:
    return bool(_JSON_START.match(data))


def is_json_lines(data: bytes) -> bool:
    return bool(_JSON_LINES_START.match(data))


def split_records(data: bytes, path: Path) -> list[Record]:
    """Return one record for each line or array element, or else one for all of `data`."""
    if is_json_lines(data):
        lines = enumerate(bytes(data).splitlines(), 1)
        return [_parse_record(line, f"{path}: line {n}") for n, line in lines if line.strip()]
    root = _extract_array(bytes(decode_json(data, Raw, path)), path)
    if root[:1] != b"[":
        return [_parse_record(root, str(path))]
    elements = enumerate(decode_json(root, list[Raw], path))
    return [_parse_record(bytes(raw), f"{path}: record {index}") for index, raw in elements]


def _extract_array(root: bytes, path: Path) -> bytes:
    if root[:1] != b"{":
        return root
    fields = decode_json(root, dict[str, Raw], path)
    if fields.keys() & _SINGLE_RECORD_KEYS:
        return root
    values = (bytes(fields[key]) for key in _ARRAY_KEYS if key in fields)
    return next((value for value in values if value[:1] == b"["), root)


def _parse_record(data: bytes, location: str) -> Record:
    value: Any = decode_json(
        data,
        dict[str, Raw] | list[Raw] | str | float | bool | None,  # type: ignore[arg-type]
        location,
    )
    return Record(location, data, value if isinstance(value, dict) else {})
