"""Identify each run by its hash, its settings and the fingerprints of its content."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import polars as pl

from taulens.analyses.audit.results import FINGERPRINT_COLUMNS, IDENTITY_RESULT
from taulens.analyses.audit.run_settings import RECORDED_SETTINGS, list_run_snapshots
from taulens.analyses.run_context import build_run_context
from taulens.core.validation import validate_arguments
from taulens.grading.releases import (
    compute_short_hash,
    find_release,
    list_policy_versions,
    normalize_policy_lines,
)
from taulens.study.domain_snapshot import TaskDefinitions
from taulens.study.study import Study


@validate_arguments
def identity(study: Study) -> pl.DataFrame:
    """List each run's hash, commit, models, settings and fingerprints.

    Args:
        study: The runs to identify.

    Returns:
        One row per run. `contract_hash` covers how its tasks are graded, and `tasks_hash` their
        text too. `release` is that of the commit; `task_release` and `policy_release` come from
        the content.

    Examples:
        >>> tl.identity(study).select("run", "sha256", "tasks_hash", "policy_hash")
    """
    fingerprint_tasks = cache(_fingerprint_tasks)
    fingerprints = pl.DataFrame(
        [
            _fingerprint_header(run, snapshot.retrieval) | fingerprint_tasks(snapshot.tasks)
            for run, snapshot in list_run_snapshots(study)
        ],
        {column.name: column.dtype for column in FINGERPRINT_COLUMNS},
    )
    return (
        study.runs.select("run", "path", "sha256", *RECORDED_SETTINGS)
        .hstack(fingerprints)
        .pipe(IDENTITY_RESULT.finalize, build_run_context(study))
    )


def _fingerprint_header(run: Mapping[str, Any], retrieval: str | None) -> dict[str, str | None]:
    line_hashes = list(map(compute_short_hash, normalize_policy_lines(run["policy"] or "")))
    policies = list_policy_versions(run["domain"], run["language"], retrieval)
    return {
        "release": find_release(run["git_commit"]),
        "policy_release": next((name for name, hashes in policies if hashes == line_hashes), None),
        "policy_hash": _hash_text(run["policy"]),
        "guidelines_hash": _hash_text(run["user_guidelines"]),
    }


def _hash_text(text: str | None) -> str | None:
    return text and compute_short_hash("\n".join(normalize_policy_lines(text)))


def _fingerprint_tasks(tasks: TaskDefinitions) -> dict[str, str | None]:
    rows = sorted(
        (key, row["grading_hash"], row["wording_hash"]) for key, row in tasks.rows.items()
    )
    equal = [v for v in tasks.nearest_versions if not any(tasks.compare(v.all_tasks))]
    releases = [equal[0].releases[0], equal[-1].releases[-1]] if equal else []
    return {
        "task_release": " to ".join(dict.fromkeys(releases)) or None,
        "tasks_hash": compute_short_hash(ascii(rows)) if rows else None,
        "contract_hash": compute_short_hash(ascii([row[:2] for row in rows])) if rows else None,
    }
