"""The table of a result that has no layout of its own."""

import polars as pl

from taulens.core.results import Column, Unit, identify_schema
from taulens.core.row_names import format_run_name
from taulens.presentation.text_table import Cell, TextTable, build_table
from taulens.presentation.units import format_value


def build_default_table(frame: pl.DataFrame) -> TextTable:
    """Lay out a result's displayed columns, each formatted in its declared unit."""
    schema = identify_schema(frame)
    frame = schema.complete(frame)
    columns = [c for c in schema.columns if c.is_displayed or c.name in schema.keys]
    return build_table(
        schema.description,
        frame,
        {column.name: _build_cell(column) for column in columns if column.unit is Unit.NONE},
        {column.name: _build_cell(column) for column in columns if column.unit is not Unit.NONE},
        notes=[name for name in ("confounds", "notes") if name in schema.by_name],
    )


def _build_cell(column: Column) -> Cell:
    if column.name == "run":
        return format_run_name
    return lambda row: format_value(row[column.name], column.get_unit(row))
