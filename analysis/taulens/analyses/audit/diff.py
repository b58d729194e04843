"""List the differences between two runs or domain directories."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

from taulens.analyses.audit.differences import diff_databases, diff_lines, diff_task
from taulens.analyses.audit.results import DIFF_RESULT
from taulens.analyses.audit.run_settings import RECORDED_SETTINGS, TEXT_NAMES, list_run_snapshots
from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.validation import validate_arguments
from taulens.study.domain_snapshot import DirectorySnapshot, DomainSnapshot, TaskDefinitions
from taulens.study.study import Study


class _Change(NamedTuple):
    item: str | None
    change: str
    detail: str | None


class _Side(NamedTuple):
    run: Mapping[str, Any]
    """Empty for a domain directory."""
    snapshot: DomainSnapshot


type _Parts = Iterator[tuple[str, list[_Change]]]
"""Each part that both sides have, with its changes."""


@validate_arguments
def diff(before: Study, after: Study) -> pl.DataFrame:
    """List how one run or domain directory differs from another.

    Args:
        before: A study of exactly one run or domain directory.
        after: Another such study.

    Returns:
        One row per difference. A part that both sides have and that is equal gets one row whose
        `change` is `same`.

    Examples:
        >>> first, second = study.runs["run"][:2]
        >>> tl.diff(study.select(first), study.select(second))
    """
    old, new = _get_side(before, "before"), _get_side(after, "after")
    parts = [*_diff_tasks(old.snapshot.tasks, new.snapshot.tasks), *_diff_environment(old, new)]
    rows = [
        (part, *change)
        for part, changes in parts
        for change in changes or [_Change(None, "same", None)]
    ]
    return DIFF_RESULT.finalize(pl.DataFrame(rows, DIFF_RESULT.dtypes, orient="row"))


def _get_side(study: Study, parameter: str) -> _Side:
    sides = [_Side(run, snapshot) for run, snapshot in list_run_snapshots(study)]
    sides += [_Side({}, DirectorySnapshot.from_directory(d)) for d in study.artifacts.domains]
    if len(sides) != 1:
        paths = format_list(str(side.snapshot.path) for side in sides) or "none"
        raise InputError(f"diff: `{parameter}` must be one run or domain directory; got {paths}.")
    return sides[0]


def _diff_tasks(before: TaskDefinitions, after: TaskDefinitions) -> _Parts:
    old, new = before.rows, after.rows
    shared = [task_id for task_id in old if task_id in new]
    if old and new:
        groups = {
            "kept": shared if old.keys() != new.keys() else [],
            "dropped": [task_id for task_id in old if task_id not in new],
            "added": [task_id for task_id in new if task_id not in old],
        }
        changes = [
            _Change(None, change, f"{len(ids):,}: {format_list(ids, 12)}")
            for change, ids in groups.items()
            if ids
        ]
        yield "tasks", changes
    task_diffs = {task_id: diff_task(old[task_id], new[task_id]) for task_id in shared}
    for part in ("grading", "wording") if shared else ():
        changes = [
            _Change(task_id, "changed", "\n".join(fields[part]))
            for task_id, fields in task_diffs.items()
            if part in fields
        ]
        yield part, changes


def _diff_environment(before: _Side, after: _Side) -> _Parts:
    old, new = before.snapshot, after.snapshot
    texts = {
        "policy": (old.read_policy(new.domain), new.read_policy(old.domain)),
        "user_guidelines": (before.run.get("user_guidelines"), after.run.get("user_guidelines")),
    }
    for column, (old_text, new_text) in texts.items():
        if old_text and new_text:
            changes = [
                _Change(None, "added" if line.startswith("+") else "removed", line[2:])
                for line in diff_lines(old_text, new_text)
            ]
            yield TEXT_NAMES[column], changes
    if (
        isinstance(old, DirectorySnapshot)
        and isinstance(new, DirectorySnapshot)
        and (databases := diff_databases(old, new))
    ):
        changes = [
            _Change(name, "changed", line) for name, lines in databases.items() for line in lines
        ]
        yield "data", changes
    if before.run and after.run:
        changes = [
            _Change(column, "changed", f"{before.run[column]} → {after.run[column]}")
            for column in RECORDED_SETTINGS
            if before.run[column] != after.run[column]
        ]
        yield "setting", changes
