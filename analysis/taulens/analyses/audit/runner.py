"""Run the registered checks, and build the audit's rows from their outcomes."""

import os
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, get_args

import polars as pl

from taulens.analyses.audit import (
    claims,
    completeness,
    domain_manifest,
    domain_text,
    duplicates,
    implausible_passes,
    integrity,
    packages,
    regrading,
    replay_mismatches,
    reward_basis,
    score_feasibility,
    version_drift,
)
from taulens.analyses.audit.checks import REGISTERED_CHECKS, Check, Scope
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Examined, Finding, Outcome, Severity
from taulens.analyses.audit.results import AUDIT_RESULT
from taulens.core.errors import InputError
from taulens.core.formatting import escape_control_characters, format_list
from taulens.core.notes import join_notes
from taulens.core.validation import validate_arguments
from taulens.study.study import Study

_CHECK_MODULES = (
    completeness,
    duplicates,
    integrity,
    regrading,
    implausible_passes,
    replay_mismatches,
    reward_basis,
    version_drift,
    claims,
    score_feasibility,
    domain_manifest,
    domain_text,
    packages,
)
CHECKS = {
    check.id: check
    for module in _CHECK_MODULES
    for check in REGISTERED_CHECKS.values()
    if check.function.__module__ == module.__name__
}
"""Every check by id, in the order of the audit's rows."""

_MAX_EVIDENCE_LINES = 40
_ROW_ORDER = (*get_args(Severity), "not checked", "passed")


@validate_arguments
def audit(study: Study, *, everything: bool = False) -> pl.DataFrame:
    """Check runs, submissions, domain directories and packages.

    Args:
        study: The inputs to check. Their run files are hashed again.
        everything: Whether to append rows whose `status` is `not checked` or `passed`.

    Returns:
        One row per finding, most severe first. A finding that `study.toml` accepts is a note with
        the reason.

    Raises:
        InputError: A run has changed since it was loaded, or another input is malformed.

    Examples:
        >>> tl.audit(study).select("check", "severity", "file", "message")
    """
    study = study.restore_tasks()  # Claims and plans are about whole runs.
    _validate_acceptances(study)
    study.store.verify_hashes(study.provenance.files)
    inputs, scope = AuditInputs(study), _find_scope(study)
    sources = study.store.sources
    run_indices = {key: index for index, key in enumerate(sources)}
    labels = dict(study.runs["sha256", "run"].rows())
    labels_by_path = defaultdict(list)
    for key, label in labels.items():
        labels_by_path[sources[key].path].append(label)

    @cache
    def describe_path(path: Path) -> dict[str, str | None]:
        return {
            "path": escape_control_characters(str(path)),
            "file": study.provenance.get_relative_name(path),
            "run": labels_by_path[path][0] if len(labels_by_path[path]) == 1 else None,
        }

    rows = [
        {
            **_build_row(check, outcome, study),
            **describe_path(outcome.path),
            **({"run": labels[outcome.run_key]} if outcome.run_key in labels else {}),
            "check_index": check_index,
            "run_index": run_indices.get(outcome.run_key or ""),
        }
        for check_index, check in enumerate(CHECKS.values())
        if check.scope & scope
        for outcome in _run_check(check, inputs)
        if everything or isinstance(outcome, Finding)
    ]
    is_finding = pl.col("status").is_in(["found", "accepted"])
    level = pl.when(is_finding).then("severity").otherwise("status").cast(pl.Enum(_ROW_ORDER))
    return (
        pl.DataFrame(rows, {**AUDIT_RESULT.dtypes, "check_index": pl.Int64, "run_index": pl.Int64})
        .sort(level, "check_index", "file", "run_index", nulls_last=True, maintain_order=True)
        .pipe(AUDIT_RESULT.finalize)
    )


def _validate_acceptances(study: Study) -> None:
    for rule in study.options.config.accept:
        if rule.check not in CHECKS:
            raise InputError(
                f"{study.provenance.config_file}: `accept.check` must be one of "
                f"{', '.join(CHECKS)}; got {rule.check!r}."
            )


def _find_scope(study: Study) -> Scope:
    scope = Scope(0)
    for member, input_count in (
        (Scope.RUN, study.runs.height),
        (Scope.DOMAIN, len(study.artifacts.domains)),
        (Scope.SUBMISSION, len(study.submissions)),
        (Scope.PACKAGE, len(study.artifacts.packages)),
    ):
        if input_count:
            scope |= member
    return scope


def _run_check(check: Check, inputs: AuditInputs) -> Iterator[Outcome]:
    """Yield the outcomes of `check`. A file passes if it was examined and has no finding."""
    outcomes = list(check.function(inputs))
    failed_paths = {outcome.path for outcome in outcomes if isinstance(outcome, Finding)}
    return (o for o in outcomes if not (isinstance(o, Examined) and o.path in failed_paths))


def _build_row(check: Check, outcome: Outcome, study: Study) -> dict[str, Any]:
    row = {"check": check.id, "count": outcome.count, "message": outcome.message}
    if not isinstance(outcome, Finding):
        status = "passed" if isinstance(outcome, Examined) else "not checked"
        return row | {"severity": "note", "status": status}
    reason = _find_acceptance_reason(check, outcome.path, study)
    return row | {
        "severity": "note" if reason else outcome.severity or check.severity,
        "status": "accepted" if reason else "found",
        "accepted_because": reason,
        "meaning": outcome.meaning or check.description,
        "evidence": _format_evidence(outcome) or None,
        "simulation_ids": join_notes(*outcome.simulation_ids[:_MAX_EVIDENCE_LINES]) or None,
    }


def _format_evidence(finding: Finding) -> str:
    lines = list(finding.evidence) or [format_list(finding.simulation_ids, 5)]
    if (omitted_count := len(lines) - _MAX_EVIDENCE_LINES) > 0:
        lines[_MAX_EVIDENCE_LINES:] = [f"… {omitted_count:,} more lines"]
    return "\n".join(lines)


def _find_acceptance_reason(check: Check, path: Path, study: Study) -> str | None:
    if not (config_file := study.provenance.config_file):
        return None
    name = os.path.relpath(path, config_file.parent).replace(os.sep, "/")
    for rule in study.options.config.accept:
        pattern = (rule.path or "*").removeprefix("./").rstrip("/")
        if rule.check == check.id and (
            f"{name}/".startswith(f"{pattern}/") or fnmatchcase(name, pattern)
        ):
            return rule.reason
    return None
