"""Summarize the audit and the comparability of runs in sentences."""

import polars as pl

from taulens.analyses.audit.results import AUDIT_RESULT, COMPARABILITY_RESULT
from taulens.core.formatting import format_count, format_list
from taulens.presentation.consumers import accepts

_MAX_ERRORS = 5


@accepts(AUDIT_RESULT, requires="all")
def audit(findings: pl.DataFrame) -> list[str]:
    """Count an audit's errors and warnings.

    Args:
        findings: A result of `audit`.

    Returns:
        The counts, then a sentence for each of the first five errors.

    Examples:
        >>> tl.findings.audit(tl.audit(study))
    """
    errors, warnings = (findings.filter(severity=severity) for severity in ("error", "warning"))
    summary = (
        f"The audit finds {format_count(errors.height, 'error')} and "
        f"{format_count(warnings.height, 'warning')}"
    )
    if warnings.height:
        summary += f" ({format_list(warnings['check'].unique(maintain_order=True), 4)})"
    if accepted_count := findings.filter(status="accepted").height:
        summary += f". The study accepts {format_count(accepted_count, 'other finding')}"
    details = errors.head(_MAX_ERRORS)["check", "file", "message"].rows()
    return [f"{summary}.", *(f"{check} in {file}: {message}" for check, file, message in details)]


@accepts(COMPARABILITY_RESULT, requires="all")
def comparability(pairs: pl.DataFrame) -> list[str]:
    """Count the comparable pairs of runs.

    Args:
        pairs: A result of `comparability`.

    Returns:
        One sentence.
    """
    if pairs.is_empty():
        return ["No two runs share a task set."]
    unknown_count = pairs["comparable"].null_count()
    unknown = f" For {unknown_count:,} more, no setting differs but a run defines no tasks."
    return [
        f"Of {format_count(pairs.height, 'pair')} of runs on one task set, "
        f"{pairs['comparable'].sum():,} have the same tasks, commit and recorded settings, apart "
        f"from the agent and its arguments.{unknown * bool(unknown_count)}"
    ]
