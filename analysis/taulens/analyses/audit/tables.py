"""Lay out the results about provenance and budgets as text tables."""

from typing import get_args

import polars as pl

from taulens.analyses.audit.outcomes import Severity
from taulens.analyses.audit.results import (
    AUDIT_RESULT,
    BUDGET_RESULT,
    COMPARABILITY_RESULT,
    DIFF_RESULT,
    IDENTITY_RESULT,
)
from taulens.core.formatting import format_count, format_list
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Row, TextTable, build_boolean_cell, build_table, pivot_k

_MAX_EVIDENCE_LINES = 8
_IS_FINDING = pl.col("status").is_in(["found", "accepted"])


@accepts(AUDIT_RESULT, requires=["status"])
def audit(findings: pl.DataFrame) -> TextTable:
    """Lay out an audit's findings.

    Args:
        findings: A result of `audit`.

    Returns:
        One row per finding, most severe first, with its evidence.
    """
    rows = (
        findings.filter(_IS_FINDING)
        .sort(pl.col("severity").cast(pl.Enum(get_args(Severity))), maintain_order=True)
        .with_columns(meaning=pl.format("{}: {}", "check", "meaning"))
    )
    return build_table(
        "Findings, worst first" if rows.height else "No findings",
        rows,
        {"Severity": "severity", "Check": "check", "File": "file", "Finding": _format_finding},
        {},
        ("meaning",),
        _list_linked_simulations,
    )


def _format_finding(row: Row) -> str:
    evidence = (row["evidence"] or "").splitlines()
    if (omitted_count := len(evidence) - _MAX_EVIDENCE_LINES) > 0:
        evidence[_MAX_EVIDENCE_LINES:] = [f"… {omitted_count:,} more lines"]
    acceptance = row["accepted_because"] and f"Accepted: {row['accepted_because']}"
    lines = [row["message"], acceptance, *(f"  {line}" for line in evidence)]
    return "\n".join(filter(None, lines))


def _list_linked_simulations(row: Row) -> list[tuple[str, str]]:
    simulation_ids = (row["simulation_ids"] or "").splitlines()[:2] if row["run"] else []
    return [(row["run"], simulation_id) for simulation_id in simulation_ids]


@accepts(AUDIT_RESULT, requires=["status", "file", "count"])
def audit_scope(findings: pl.DataFrame) -> TextTable:
    """Summarize what passed and what could not be checked.

    Args:
        findings: A result of `audit(study, everything=True)`.

    Returns:
        One row per status and message. Checks share a row only if they passed in the same files.
    """
    failed_checks = findings.filter(_IS_FINDING)["check"].to_list()
    groups = (
        findings.remove(_IS_FINDING)
        .group_by("status", "message", "check", maintain_order=True)
        .agg(pl.col("count").sum(), pl.col("file").unique().sort())
        .with_columns(
            has_findings=pl.col("check").is_in(failed_checks) & (pl.col("status") == "passed"),
            separate_check=pl.when(pl.col("message") != "").then("check"),
        )
        .group_by(
            "status", "message", "separate_check", "file", "has_findings", maintain_order=True
        )
        .agg(pl.col("count").sum(), pl.col("check").str.join(", "))
    )
    return build_table(
        "What passed, and what could not be checked",
        groups,
        {"Result": "status", "Check": "check", "Where": _format_files, "What": "message"},
        {"Count": lambda row: row["count"] if row["message"] else ""},
        (),
    )


def _format_files(row: Row) -> str:
    files = row["file"]
    text = format_count(len(files), "file") if len(files) > 1 else format_list(files)
    return f"only {text}" if row["has_findings"] else text


@accepts(IDENTITY_RESULT, requires=["git_commit"])
def identity(runs: pl.DataFrame) -> TextTable:
    """Lay out each run's hash and fingerprints.

    Args:
        runs: A result of `identity`.

    Returns:
        One row per run.
    """
    return build_table(
        "What each run is, by its fingerprints",
        runs,
        {
            "Run": format_run_name,
            "SHA-256": lambda row: row["sha256"] and row["sha256"][:12],
            "Commit": lambda row: row["release"] or (row["git_commit"] or "unknown")[:7],
            "Tasks of": "task_release",
            "Tasks": "tasks_hash",
            "Contract": "contract_hash",
            "Policy": lambda row: "upstream's" if row["policy_release"] else row["policy_hash"],
            "Guidelines": "guidelines_hash",
        },
        {},
        (),
    )


@accepts(IDENTITY_RESULT, requires=["agent"])
def settings(runs: pl.DataFrame) -> TextTable:
    """Lay out each run's models, arguments, seed and limits.

    Args:
        runs: A result of `identity`.

    Returns:
        One row per run.
    """
    return build_table(
        "How each run was made",
        runs,
        {
            "Run": format_run_name,
            "Agent": "agent",
            "Its arguments": "agent_args",
            "User": "user",
            "Arguments": "user_args",
        },
        {"Seed": "seed", "Trials": "num_trials", "Steps": "max_steps", "Errors": "max_errors"},
        (),
    )


@accepts(COMPARABILITY_RESULT)
def comparability(pairs: pl.DataFrame) -> TextTable:
    """Lay out which runs are comparable, and what differs between the others.

    Args:
        pairs: A result of `comparability`.

    Returns:
        One row per pair of runs.
    """
    return build_table(
        "Runs of the same tasks, and what differs besides the agent",
        pairs,
        {
            "Run": "run",
            "Other run": "other_run",
            "Comparable": build_boolean_cell("comparable"),
            "What differs": lambda row: "; ".join((row["reasons"] or "").splitlines()) or None,
        },
        {},
        (),
    )


@accepts(DIFF_RESULT)
def diff(differences: pl.DataFrame) -> TextTable:
    """Lay out the differences between two runs or domain directories.

    Args:
        differences: A result of `diff`.

    Returns:
        One row per difference.
    """
    columns = {"Part": "part", "Item": "item", "Change": "change", "Detail": "detail"}
    return build_table("From the first to the second", differences, columns, {}, ())


@accepts(BUDGET_RESULT)
def budgets(scores: pl.DataFrame) -> TextTable:
    """Lay out pass^k under each budget.

    Args:
        scores: A result of `budgets`.

    Returns:
        One row per run and budget, with a column for each of the first four k.
    """
    rows, estimates = pivot_k(scores, ["run", "budget"])
    resource = scores["by"].first() or "calls or seconds"
    return build_table(
        f"Scores if going over a budget of {resource!s} fails",
        rows,
        {"Run": format_run_name, "Budget": "budget"},
        {**estimates, "Tasks": "n_tasks", "Over": "n_over"},
    )
