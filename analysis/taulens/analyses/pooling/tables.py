"""Format the values of a result by group, whose unit depends on its metric."""

from collections.abc import Callable
from functools import partial

import polars as pl

from taulens.analyses.pooling.results import METRIC_UNITS, get_option_value
from taulens.core.columns import PASS_K
from taulens.core.formatting import format_p_value, format_percentage_points
from taulens.core.results import Unit
from taulens.grading.benchmarks import CROSSED_METRIC
from taulens.presentation.text_table import Cell, Row, format_interval, pivot_k
from taulens.presentation.units import format_value
from taulens.study.metrics import describe_metric

type Formatter = Callable[[Row, float | None], str]

TESTS: dict[str, Cell] = {
    "p": lambda row: format_p_value(row["p_value"]),
    "Holm p": lambda row: format_p_value(row["p_adjusted"]),
}
"""The cells of the unadjusted and the adjusted p-value."""


def format_level(row: Row, value: float | None) -> str:
    """Format a score or a mean in the unit of `row`. A result by run holds scores."""
    return format_value(value, METRIC_UNITS.get(row.get("unit", ""), Unit.FRACTION))


def format_change(row: Row, value: float | None) -> str:
    """Format a signed difference: in percentage points, or in the unit of the metric."""
    if row.get("unit") not in METRIC_UNITS:
        return format_percentage_points(value)
    return ("+" if value and value > 0 else "") + format_level(row, value)


def format_bounds(row: Row, formatter: Formatter = format_level, prefix: str = "") -> str:
    return format_interval(row, partial(formatter, row), f"{prefix}conf")


def format_estimate(row: Row, formatter: Formatter = format_level, prefix: str = "") -> str:
    """Format an estimate with its interval, for a sentence."""
    unit = " points" if formatter is format_change and row["unit"] == "fraction" else ""
    value = formatter(row, row[f"{prefix}estimate"])
    return f"{value}{unit} (95% interval {format_bounds(row, formatter, prefix)})"


def build_estimate_cells(heading: str, formatter: Formatter = format_level) -> dict[str, Cell]:
    return {
        heading: lambda row: formatter(row, row["estimate"]),
        "95% interval": partial(format_bounds, formatter=formatter),
    }


def is_score(frame: pl.DataFrame) -> bool:
    return "metric" not in frame.columns or get_option_value(frame, "metric") in (PASS_K, None)


def describe_measure(frame: pl.DataFrame, k: object = "k") -> str:
    """Name what `frame` estimates, such as "pass^1" or "mean duration in seconds"."""
    if is_score(frame):
        return f"pass^{k}"
    metric: str = get_option_value(frame, "metric")
    return "mean " * (metric != CROSSED_METRIC) + describe_metric(metric)


def describe_change_unit(frame: pl.DataFrame) -> str:
    """Return the suffix of a title about differences, which is empty unless they are in points."""
    return ", in percentage points" * (get_option_value(frame, "unit") in ("fraction", None))


def pivot_measure(frame: pl.DataFrame, keys: list[str]) -> tuple[pl.DataFrame, dict[str, Cell]]:
    """Return the rows and cells of `pivot_k` for scores, or of the mean of a metric."""
    return pivot_k(frame, keys) if is_score(frame) else (frame, build_estimate_cells("Mean"))
