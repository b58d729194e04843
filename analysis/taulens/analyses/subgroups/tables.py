"""The table of subgroups."""

import polars as pl

from taulens.analyses.pooling.tables import (
    build_estimate_cells,
    describe_change_unit,
    describe_measure,
    format_change,
)
from taulens.analyses.subgroups.results import SUBGROUP_RESULT
from taulens.core.formatting import format_list, format_p_value, format_range
from taulens.core.results import concatenate_notes
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Cell, TextTable, build_table


def select_strongest(frame: pl.DataFrame, count: int) -> pl.DataFrame:
    """Select the first `count` splits of each group by `rank`, or else in the order of `frame`."""
    order = pl.col("rank").fill_null(0).rank("ordinal").over("group")
    return frame.filter(order <= count)


@accepts(SUBGROUP_RESULT)
def subgroups(frame: pl.DataFrame, *, top: int = 3) -> TextTable:
    """Tabulate the strongest splits of each pair or group.

    Args:
        frame: A result of `find_subgroups`.
        top: How many splits to show for each.

    Returns:
        A table with one row per split.
    """
    rows = select_strongest(frame, top)
    equivalents = [
        text and f"The same split as {format_list(text.splitlines())}."
        for text in rows["equivalent_features"]
    ]
    family = None
    if frame["n_splits"].count():
        splits, searches = format_range(frame["n_splits"]), format_range(frame["n_tests"])
        others = "" if searches == "1" else f" in each of {searches} comparisons"
        family = f"p is adjusted for the search of {splits} splits{others}."
    notes = concatenate_notes(
        pl.lit(pl.Series(equivalents, dtype=pl.String)), pl.lit(family, pl.String), "notes"
    )
    numbers: dict[str, Cell] = {
        "Tasks": "n_tasks",
        **build_estimate_cells("Their gap", format_change),
        "Other tasks": "n_complement_tasks",
        "Gap on those": lambda row: format_change(row, row["complement_estimate"]),
        "Adjusted p": lambda row: format_p_value(row["p_adjusted"]),
    }
    return build_table(
        f"The task features that best separate each gap in {describe_measure(frame, 1)}"
        + describe_change_unit(frame),
        rows.with_columns(notes=notes),
        {"Comparison": format_run_name, "Feature": "feature"},
        numbers,
        notes=("confounds", "notes"),
    )
