"""Tables of success by task feature."""

import polars as pl

from taulens.analyses.comparisons.tables import build_pair_table
from taulens.analyses.difficulty.results import (
    DIFFICULTY_RESULT,
    GROUP_DIFFICULTY_RESULT,
    HORIZON_RESULT,
    STEEPENING_RESULT,
)
from taulens.analyses.pooling.results import get_option_value, is_grouped
from taulens.analyses.pooling.tables import TESTS, describe_measure, is_score, pivot_measure
from taulens.core.formatting import format_feature_name, format_number, format_percent
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import TextTable, build_table, format_interval


def describe_feature(frame: pl.DataFrame, default: str = "task feature") -> str:
    """Name the feature in the column `by`, or return `default` if it is unknown."""
    return format_feature_name(get_option_value(frame, "by") or default)


@accepts(DIFFICULTY_RESULT, GROUP_DIFFICULTY_RESULT)
def difficulty(frame: pl.DataFrame) -> TextTable:
    """Tabulate pass^k by bin.

    Args:
        frame: A result of `difficulty`.

    Returns:
        A table with one row per run and bin, and a column for each of the first four k.

    Examples:
        >>> tl.layouts.difficulty(tl.difficulty(study, by="all_actions"))
    """
    rows, estimate_cells = pivot_measure(frame, ["run", "bin"])
    subject = "Success" if is_score(frame) else describe_measure(frame).capitalize()
    return build_table(
        f"{subject} by {describe_feature(frame)}",
        rows,
        {"Group" if is_grouped(frame) else "Run": format_run_name, "Bin": "bin"},
        {**estimate_cells, "Tasks": "n_tasks"},
    )


@accepts(HORIZON_RESULT)
def horizon(frame: pl.DataFrame) -> TextTable:
    """Tabulate the odds lost per action and the horizon.

    Args:
        frame: A result of `horizon`.

    Returns:
        A table with one row per run.
    """
    return build_table(
        f"Logistic fit of success on {describe_feature(frame, 'a count')}, without transfer tasks",
        frame,
        {"Run": format_run_name},
        {
            "Tasks": "n_tasks",
            "Odds lost for each": lambda row: format_percent(row["odds_lost"]),
            "Its 95% interval": lambda row: format_interval(row, of="odds_lost"),
            "Holm p": TESTS["Holm p"],
            "Horizon": lambda row: format_number(row["horizon"], 1),
            "95% interval": lambda row: format_interval(
                row, lambda value: format_number(value, 1), "horizon"
            ),
        },
        notes=("reason", "notes"),
        family="fitted runs",
    )


@accepts(STEEPENING_RESULT)
def steepening(frame: pl.DataFrame) -> TextTable:
    """Tabulate the slopes of both modes and their difference.

    Args:
        frame: A result of `steepening`.

    Returns:
        A table with one row per pair.
    """
    return build_pair_table(
        "Slopes in log-odds; a positive difference means that the default mode is steeper",
        frame,
        {},
        {
            "Default": lambda row: format_number(row["baseline_slope"], 2),
            "This mode": lambda row: format_number(row["slope"], 2),
            "Difference": lambda row: format_number(row["estimate"], 2),
            "95% interval": lambda row: format_interval(row, lambda value: format_number(value, 2)),
            "Tasks": "n_tasks",
            **TESTS,
        },
        notes=("reason", "confounds", "notes"),
        family="fitted pairs",
    )
