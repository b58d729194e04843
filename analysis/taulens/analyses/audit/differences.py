"""Describe how two tasks, policies or databases differ."""

import difflib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from taulens.core.formatting import format_list
from taulens.grading.releases import normalize_policy_lines
from taulens.study.domain_snapshot import TASK_TEXT_COLUMNS, DirectorySnapshot

DATABASE_NAMES = ("db", "user_db")
_MAX_VALUE_LENGTH = 70


def diff_task(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the changed fields of a task under the keys `grading` and `wording`, if any."""
    changes = {}
    if before["grading_hash"] != after["grading_hash"]:
        old, new = (json.loads(task["criteria"] or "{}") for task in (before, after))
        changes["grading"] = list(_diff_values(old, new, "")) or [
            "initial state, user tools, or null against []"
        ]
    if before["wording_hash"] != after["wording_hash"]:
        changes["wording"] = [format_list(c for c in TASK_TEXT_COLUMNS if before[c] != after[c])]
    return changes


def diff_lines(before: str, after: str) -> list[str]:
    """Return the added and removed lines, prefixed with `+ ` or `- `. Spacing is ignored."""
    lines = difflib.unified_diff(
        normalize_policy_lines(before), normalize_policy_lines(after), n=0, lineterm=""
    )
    return [f"{line[0]} {line[1:]}" for line in list(lines)[2:] if not line.startswith("@@")]


def diff_databases(before: DirectorySnapshot, after: DirectorySnapshot) -> dict[str, list[str]]:
    """Compare the content of each database that both directories have, in any file format."""
    changes = {}
    for name in DATABASE_NAMES:
        old, new = (list(side.directory.read_databases(name).values()) for side in (before, after))
        if old and new:
            changes[name] = list(_diff_values(old[0], new[0], name))
    return changes


def diff_database_copies(snapshot: DirectorySnapshot) -> dict[str, list[str]]:
    """Compare the copies of each database that a directory holds in several formats."""
    changes = {}
    for name in DATABASE_NAMES:
        copies = snapshot.directory.read_databases(name)
        files = list(copies)
        for file in files[1:]:
            differences = _diff_values(copies[files[0]], copies[file], name)
            changes[f"{file} against {files[0]}"] = list(differences)
    return changes


def _diff_values(before: Any, after: Any, json_path: str) -> Iterator[str]:
    """Yield the differences. Absent, null and [] are equal, as TOML cannot write null."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in sorted(before.keys() | after.keys()):
            child_path = f"{json_path}.{key}".lstrip(".")
            yield from _diff_values(before.get(key), after.get(key), child_path)
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, (old, new) in enumerate(zip(before, after, strict=True)):
            yield from _diff_values(old, new, f"{json_path}[{index}]")
    elif before != after and not (before in (None, []) and after in (None, [])):
        yield f"{json_path}: {_format_value(before)} → {_format_value(after)}"


def _format_value(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if len(text) <= _MAX_VALUE_LENGTH:
        return text
    if isinstance(value, list):
        return f"{len(value):,} items"
    return text[: _MAX_VALUE_LENGTH - 1] + "…"
