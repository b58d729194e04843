"""Read the auxiliary tables of a study: tool types, the user's features and lists of task ids."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from taulens.core.errors import InputError
from taulens.readers.tables import (
    NoHeaderError,
    ParsedTable,
    decode_text,
    parse_table,
    read_bytes,
)

_FEATURE_KEYS = ("run", "domain", "task_id", "simulation_id")


class FeatureTable(NamedTuple):
    """The user's own values for tasks or, if it has a `simulation_id`, for simulations."""

    name: str
    """Its name in messages."""
    frame: pl.DataFrame
    is_file: bool = True
    """Whether the values were typed, and so match in any letter case."""

    def list_value_columns(self) -> list[str]:
        return [name for name in self.frame.columns if name not in _FEATURE_KEYS]


def read_table(path: Path, *required: str) -> pl.DataFrame:
    """Read a CSV file that has the `required` columns, with every column as text."""
    # Shell redirection creates an empty file before the command that writes it runs.
    data = read_bytes(path) or ",".join(required).encode()
    return _build_frame(parse_table(data, path, required, ("domain", "run")))


def _build_frame(table: ParsedTable) -> pl.DataFrame:
    return pl.DataFrame(list(table.rows.values()), dict.fromkeys(table.columns, pl.String))


def parse_feature_table(data: bytes, path: Path) -> FeatureTable:
    """Parse a CSV file that has a `simulation_id` or a `task_id`."""
    try:
        table = parse_table(data, path, ["simulation_id"], _FEATURE_KEYS)
    except NoHeaderError:
        table = parse_table(data, path, ["task_id"], _FEATURE_KEYS)
    return FeatureTable(str(path), _build_frame(table))


def read_task_ids(path: Path) -> list[str]:
    """Read one id per line, or a table's `task_id`, prefixed with its `domain` if it has one."""
    data = read_bytes(path)
    try:
        rows = parse_table(data, path, ["task_id"], ["domain"]).rows.values()
        ids = [
            f"{row['domain']}/{row['task_id']}" if row.get("domain") else row["task_id"]
            for row in rows
            if row["task_id"]
        ]
    except NoHeaderError:
        ids = [line.strip().strip('"') for line in decode_text(data).splitlines()]
    if not any(ids):
        raise InputError(f"{path}: the file lists no task id.")
    return list(filter(None, ids))


def read_tool_types(path: Path) -> pl.DataFrame:
    """Read which tools change state: columns `tool`, `mutates_state` and, optionally, `domain`."""
    table = read_table(path, "tool", "mutates_state")
    values = table["mutates_state"].str.to_lowercase()
    if invalid := [value for value in values if value not in ("true", "false", None)]:
        raise InputError(f"{path}: mutates_state must be true or false; got {invalid[0]!r}.")
    if table.filter(pl.col("tool").is_null(), values.is_not_null()).height:
        raise InputError(f"{path}: a row has a value for mutates_state but a blank tool.")
    domain = "domain" if "domain" in table.columns else pl.lit(None, pl.String)
    return table.select("tool", domain=domain, mutates_state=values == "true").drop_nulls(
        "mutates_state"
    )
