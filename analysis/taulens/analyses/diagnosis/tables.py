"""Tables of failures, missed items and tool calls."""

import polars as pl

from taulens.analyses.comparisons.tables import GAP_CELLS, build_pair_table
from taulens.analyses.diagnosis.results import (
    BREAKDOWN_RESULT,
    FAILURE_RESULT,
    GAP_BREAKDOWN_RESULT,
    TOOL_ERROR_RESULT,
    TOOL_USE_RESULT,
)
from taulens.analyses.pooling.tables import TESTS
from taulens.core.formatting import format_number, format_percent
from taulens.core.results import match_schemas
from taulens.core.row_names import format_item_name, format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import (
    Cell,
    TextTable,
    build_table,
    format_fraction,
    format_interval,
)


@accepts(GAP_BREAKDOWN_RESULT)
def gap_breakdown(frame: pl.DataFrame) -> TextTable:
    """Tabulate the misses and the gap of each gold action or issue.

    Args:
        frame: A result of `taulens.gap_breakdown`.

    Returns:
        A table with one row per pair and item.
    """
    return build_pair_table(
        GAP_BREAKDOWN_RESULT.description,
        frame,
        {"Item": format_item_name},
        {
            "Missed in baseline": lambda row: format_fraction(
                row["baseline_n_missed"], row["baseline_n_simulations"]
            ),
            "Missed here": lambda row: format_fraction(row["n_missed"], row["n_simulations"]),
            **GAP_CELLS,
            "Holm p": TESTS["Holm p"],
        },
        family="items of the same pair",
    )


@accepts(FAILURE_RESULT)
def failures(frame: pl.DataFrame) -> TextTable:
    """Tabulate failures by termination reason and failed check.

    Args:
        frame: A result of `taulens.failures`.

    Returns:
        A table with one row per run, ending and component.
    """
    return build_table(
        FAILURE_RESULT.description,
        frame,
        {"Run": format_run_name, "Ending": "ending", "Failed": "component"},
        {
            "Failures": lambda row: format_fraction(row["n_simulations"], row["n_failures"]),
            "Scored": "n_scored",
        },
    )


@accepts(BREAKDOWN_RESULT)
def breakdown(frame: pl.DataFrame) -> TextTable:
    """Tabulate the success rate and the misses of each gold action or issue.

    Args:
        frame: A result of `taulens.breakdown`.

    Returns:
        A table with one row per run and item.
    """
    return build_table(
        BREAKDOWN_RESULT.description,
        frame,
        {"Run": format_run_name, "Item": format_item_name},
        {
            "Success": lambda row: format_percent(row["estimate"]),
            "95% interval": format_interval,
            "Tasks": "n_tasks",
            "Missed": lambda row: format_fraction(row["n_missed"], row["n_simulations"]),
            "In failures": "n_missed_in_failures",
            "As stored": "n_missed_as_stored",
        },
    )


@accepts(TOOL_USE_RESULT, TOOL_ERROR_RESULT)
def tool_use(frame: pl.DataFrame) -> TextTable:
    """Tabulate tool calls, errors and loops.

    Args:
        frame: A result of `taulens.tool_use` or `taulens.tool_errors`.

    Returns:
        A table with one row per row of `frame`.
    """
    schema = match_schemas(frame, [TOOL_USE_RESULT, TOOL_ERROR_RESULT])[0]
    labels: dict[str, Cell] = {"Run": format_run_name, "Caller": "side"}
    if schema is TOOL_ERROR_RESULT:
        labels["Tool"] = "tool"
    return build_table(
        schema.description,
        frame,
        labels,
        {
            "Calls": lambda row: format_number(row["n_calls"]),
            "Errors": lambda row: format_number(row["n_errors"]),
            "Error rate": lambda row: format_percent(row["error_rate"]),
            "Calls in loops": lambda row: format_number(row["n_looping_calls"]),
            "Looping conversations": "n_looping_conversations",
        },
    )
