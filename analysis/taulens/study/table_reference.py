"""Describe the columns of the tables and views that SQL queries can use."""

from collections.abc import Iterator

import polars as pl

from taulens.core.errors import InputError
from taulens.core.results import Column, ResultSchema
from taulens.core.struct_frames import build_polars_schema
from taulens.core.validation import validate_arguments
from taulens.store.columns import get_column_descriptions
from taulens.store.schema import TABLES
from taulens.study.views import VIEWS

TABLES_RESULT = ResultSchema(
    "tables",
    "Tables and columns",
    keys=("table", "column"),
    columns=(
        Column("table", pl.String, "The name of the table or view."),
        Column("one_row_per", pl.String, "What one of its rows represents."),
        Column("column", pl.String, "The column's name."),
        Column("type", pl.String, "The column's type."),
        Column("meaning", pl.String, "The column's description."),
    ),
)


@validate_arguments
def tables(only: str | None = None) -> pl.DataFrame:
    """List the columns of a study's tables and views, with their types and descriptions.

    Args:
        only: The name of one table or view. By default, all are listed.

    Returns:
        One row per column, with `table`, `one_row_per`, `column`, `type` and `meaning`.

    Examples:
        >>> tl.tables("simulations")
    """
    names = [*(table.name for table in TABLES), *VIEWS]
    if only not in (None, *names):
        raise InputError(f"There is no table {only!r}. The tables are {', '.join(names)}.")
    rows = [
        (name, grain, column.name, _format_dtype(column.dtype), column.description)
        for name, grain, column in _iter_columns([only] if only else names)
    ]
    return TABLES_RESULT.finalize(pl.DataFrame(rows, TABLES_RESULT.dtypes, orient="row"))


def _iter_columns(names: list[str]) -> Iterator[tuple[str, str, Column]]:
    for table in (table for table in TABLES if table.name in names):
        dtypes = {**build_polars_schema(table.keys), **build_polars_schema(table.row)}
        for name, description in get_column_descriptions(table).items():
            yield table.name, table.grain, Column(name, dtypes[name], description)
    for name in filter(VIEWS.__contains__, names):
        for column in VIEWS[name].resolve_schema().columns:
            yield name, VIEWS[name].one_row_per, column


def _format_dtype(dtype: pl.DataType | type[pl.DataType]) -> str:
    if isinstance(dtype, pl.List):
        return f"{dtype.inner.base_type()}[]".lower()
    return str(dtype.base_type()).lower()
