"""Tables about trends."""

import polars as pl

from taulens.analyses.pooling.results import get_option_value
from taulens.analyses.pooling.tables import (
    TESTS,
    build_estimate_cells,
    describe_change_unit,
    describe_measure,
    format_bounds,
    format_change,
    format_level,
    is_score,
)
from taulens.analyses.trends.results import CURVE_RESULT, TREND_RESULT
from taulens.core.formatting import format_feature_name, format_list, format_range
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Cell, Row, TextTable, build_boolean_cell, build_table
from taulens.study.factors import format_factor_value


def describe_over(frame: pl.DataFrame) -> str:
    return format_feature_name(get_option_value(frame, "over") or "checkpoint")


def format_span(row: Row) -> str:
    return format_range([row["first"], row["last"]], format_factor_value)


@accepts(TREND_RESULT)
def trend(frame: pl.DataFrame) -> TextTable:
    """Tabulate each curve's fitted change and its best checkpoint.

    Args:
        frame: A result of `estimate_trend`.

    Returns:
        A table with one row per curve.
    """
    numbers: dict[str, Cell] = {
        describe_over(frame).capitalize(): format_span,
        **build_estimate_cells("Change", format_change),
        "Tasks": "n_tasks",
        "Holm p" if (frame["n_tests"] > 1).any() else "p": TESTS["Holm p"],
    }
    if is_score(frame):
        numbers |= {
            "Highest at": lambda row: (
                None if row["best"] is None else format_factor_value(row["best"])
            ),
            "Its score": lambda row: format_level(row, row["best_estimate"]),
            "Adjusted for selection": lambda row: format_bounds(row, prefix="best_"),
            "Could be best": _format_candidates,
        }
    measure = describe_measure(frame, format_range(frame["k"]))
    title = f"Fitted change in {measure} from first to last{describe_change_unit(frame)}"
    return build_table(title, frame, {"Curve": format_run_name}, numbers, family="curves")


def _format_candidates(row: Row) -> str | None:
    candidates = (row["could_be_best"] or "").splitlines()
    if len(candidates) == row["n_checkpoints"]:
        return f"all {len(candidates)}"
    return format_list(candidates, 5) or None


@accepts(CURVE_RESULT)
def curve(frame: pl.DataFrame) -> TextTable:
    """Tabulate the estimate at each checkpoint.

    Args:
        frame: A result of `estimate_trend(per_checkpoint=True)`.

    Returns:
        A table with one row per curve and checkpoint.
    """
    measure, over = describe_measure(frame, format_range(frame["k"])), describe_over(frame)
    numbers: dict[str, Cell] = {
        over.capitalize(): lambda row: format_factor_value(row["position"]),
        **build_estimate_cells(measure if is_score(frame) else "Mean"),
        "Tasks": "n_tasks",
    }
    if is_score(frame):
        numbers["Could be best"] = build_boolean_cell("could_be_best")
    labels: dict[str, Cell] = {"Curve": format_run_name, "Domains": "domains"}
    return build_table(f"By {over}: {measure}", frame, labels, numbers)
