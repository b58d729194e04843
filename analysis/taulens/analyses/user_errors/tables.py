"""Tables about errors of the simulated user."""

import polars as pl

from taulens.analyses.comparisons.tables import build_pair_table
from taulens.analyses.user_errors.rate_rows import (
    format_rate_group,
    format_total,
    get_group_column,
    pivot_severities,
)
from taulens.analyses.user_errors.results import (
    AGREEMENT_RESULT,
    CORRECTED_RATE_RESULT,
    ERROR_GAPS_RESULT,
    ERROR_IMPACT_RESULT,
    ERROR_LIST_RESULT,
    RATE_RESULTS,
)
from taulens.core.formatting import (
    format_number,
    format_p_value,
    format_percent,
    format_percentage_points,
)
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import (
    Cell,
    TextTable,
    build_boolean_cell,
    build_table,
    format_fraction,
    format_interval,
)

_SOURCE_CELLS = {"Source": "source", "Errors": "severity"}
_COUNT_CELLS: dict[str, Cell] = {
    "Affected": "n_affected",
    "Assessed": lambda row: format_fraction(row["n_assessed"], row["n_simulations"]),
}


@accepts(*RATE_RESULTS.values())
def user_errors(rates: pl.DataFrame) -> TextTable:
    """Tabulate error rates, with the severities as columns.

    Args:
        rates: A result of `tl.user_errors`, with any `by`.

    Returns:
        One row per group and source.
    """
    group_column = get_group_column(rates)
    return build_table(
        RATE_RESULTS[group_column].description,
        pivot_severities(rates),
        {
            group_column.capitalize(): lambda row: format_rate_group(row, group_column),
            "Source": "source",
        },
        {
            "Any error": lambda row: format_total(row, "total_estimate"),
            "95% interval": lambda row: format_interval(row, of="total_conf"),
            "Critical": lambda row: format_percent(row["critical_estimate"]),
            "Its 95% interval": lambda row: format_interval(row, of="critical_conf"),
            "Helped": lambda row: format_percent(row["helped_estimate"]),
            "Assessed": _COUNT_CELLS["Assessed"],
        },
    )


@accepts(ERROR_LIST_RESULT)
def each_user_error(errors: pl.DataFrame) -> TextTable:
    """Tabulate errors with their evidence.

    Args:
        errors: The result of `tl.user_errors(per_error=True)`.

    Returns:
        One row per error, which a report links to its conversation.
    """
    return build_table(
        ERROR_LIST_RESULT.description,
        errors,
        {
            "Run": format_run_name,
            "Simulation": "simulation_id",
            "Source": "source",
            "Kind": "kind",
            "Severity": "severity",
            "Turn": "turn",
            "Evidence": "evidence",
        },
        {},
        shown_by=lambda row: [(row["run"], row["simulation_id"])],
    )


@accepts(ERROR_IMPACT_RESULT)
def error_impact(scores: pl.DataFrame) -> TextTable:
    """Tabulate each pass^1 with its bounds under user errors.

    Args:
        scores: The result of `tl.error_impact`.

    Returns:
        One row per run, source and severity.
    """
    return build_table(
        ERROR_IMPACT_RESULT.description,
        scores,
        {"Run": format_run_name, **_SOURCE_CELLS},
        {
            **_COUNT_CELLS,
            "Measured": lambda row: format_percent(row["estimate"]),
            "Without": lambda row: format_percent(row["without"]),
            "Bounds": lambda row: format_interval(row, of="bound"),
        },
    )


@accepts(ERROR_GAPS_RESULT)
def error_gaps(gaps: pl.DataFrame) -> TextTable:
    """Tabulate each gap with its bounds under user errors.

    Args:
        gaps: The result of `tl.error_gaps`.

    Returns:
        One row per pair, source and severity.
    """
    return build_pair_table(
        ERROR_GAPS_RESULT.description,
        gaps,
        _SOURCE_CELLS,
        {
            **_COUNT_CELLS,
            "Gap": lambda row: format_percentage_points(row["estimate"]),
            "Holm p": lambda row: format_p_value(row["p_adjusted"]),
            "Bounds": lambda row: format_interval(row, format_percentage_points, "bound"),
            "Conclusion survives": build_boolean_cell("survives"),
        },
        family="pairs of the same kind (ablation or comparison), source and severity",
    )


@accepts(CORRECTED_RATE_RESULT)
def corrected_rate(rates: pl.DataFrame) -> TextTable:
    """Tabulate the rates that were estimated from labelled samples.

    Args:
        rates: The result of `tl.corrected_rate`.

    Returns:
        One row per sample and severity.
    """
    return build_table(
        CORRECTED_RATE_RESULT.description,
        rates,
        {"Sample": "sample", "Domains": "domains", "Errors": "severity"},
        {
            "Rate": lambda row: format_percent(row["estimate"]),
            "95% interval": format_interval,
            "Labelled": lambda row: format_fraction(row["n_labelled"], row["n_drawn"]),
            "Conversations": "n_simulations",
        },
    )


@accepts(AGREEMENT_RESULT)
def agreement(pairs: pl.DataFrame) -> TextTable:
    """Tabulate confusion counts, precision, recall and kappa.

    Args:
        pairs: The result of `tl.agreement`.

    Returns:
        One row per pair of raters and severity.
    """
    return build_table(
        AGREEMENT_RESULT.description,
        pairs,
        {"First": "first", "Second": "second", "Errors": "severity"},
        {
            "Both": "n_both",
            "First only": "n_only_first",
            "Second only": "n_only_second",
            "Neither": "n_neither",
            "Precision": lambda row: format_percent(row["precision"]),
            "Its 95% interval": lambda row: format_interval(row, of="precision"),
            "Recall": lambda row: format_percent(row["recall"]),
            "95% interval": lambda row: format_interval(row, of="recall"),
            "Kappa": lambda row: format_number(row["kappa"], 2),
        },
    )
