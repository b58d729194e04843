"""Tabulate the causes of failures."""

import polars as pl

from taulens.analyses.causes.results import CAUSE_RESULT, FINDING_RESULT, GAP_CAUSE_RESULT
from taulens.analyses.pooling.tables import TESTS, build_estimate_cells, format_change
from taulens.core.formatting import format_percent
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Cell, Row, TextTable, build_table, format_fraction

_MAX_VALUE_LENGTH = 48


@accepts(CAUSE_RESULT)
def causes(frame: pl.DataFrame) -> TextTable:
    """Tabulate how often each cause of failure occurs.

    Args:
        frame: A result of `diagnose_failures`.

    Returns:
        A table with one row per run or group and cause.
    """
    labels: dict[str, Cell] = {"Run": format_run_name, "Cause": "cause"}
    labels |= {name.capitalize(): name for name in ("tool", "argument") if frame[name].count()}
    numbers: dict[str, Cell] = {
        "Failures": lambda row: format_fraction(row["n_simulations"], row["n_failures"]),
        **build_estimate_cells("Of all conversations"),
    }
    if frame["n_never_mentioned"].count():
        numbers["User's fix never mentioned"] = lambda row: format_fraction(
            row["n_never_mentioned"], row["n_mention_checked"]
        )
    title = "Why conversations failed. One failure can have several causes"
    return build_table(title, frame, labels, numbers)


@accepts(FINDING_RESULT)
def failure_findings(frame: pl.DataFrame) -> TextTable:
    """Tabulate each finding, with long values truncated.

    Args:
        frame: A result of `diagnose_failures` with `per_simulation`.

    Returns:
        A table with one row per finding.
    """
    labels: dict[str, Cell] = {
        "Run": format_run_name,
        "Simulation": "simulation_id",
        "Cause": "cause",
        "Side": "side",
        "Tool": "tool",
        "Argument": "argument",
        "Expected": lambda row: _truncate_value(row["expected"]),
        "Actual": lambda row: _truncate_value(row["actual"] or row["detail"]),
    }
    return build_table(
        FINDING_RESULT.description, frame, labels, {"Turn": "turn"}, shown_by=_list_conversations
    )


def _list_conversations(row: Row) -> list[tuple[str, str]]:
    return [(row["run"], row["simulation_id"])]


def _truncate_value(text: str | None) -> str | None:
    return f"{text[: _MAX_VALUE_LENGTH - 1]}…" if text and len(text) > _MAX_VALUE_LENGTH else text


@accepts(GAP_CAUSE_RESULT)
def gap_causes(frame: pl.DataFrame) -> TextTable:
    """Tabulate the part of each gap that each cause of failure accounts for.

    Args:
        frame: A result of `split_gaps_by_cause`.

    Returns:
        A table with one row per pair or group and cause.
    """
    numbers: dict[str, Cell] = {
        "Failure rate": lambda row: " → ".join(
            format_percent(row[name]) for name in ("baseline_rate", "arm_rate")
        ),
        **build_estimate_cells("Part of the gap", format_change),
        "Tasks": "n_tasks",
        **TESTS,
    }
    return build_table(
        "Each gap in pass^1 by cause, in points. A failure is divided equally among its findings",
        frame,
        {"Comparison": format_run_name, "Cause": "cause"},
        numbers,
        family="parts",
    )
