"""Apply a Python function to a large frame that has few distinct rows."""

from collections.abc import Callable, Sequence

import polars as pl


def map_distinct_rows(
    frame: pl.DataFrame,
    columns: Sequence[str],
    function: Callable[..., object],
    dtype: pl.DataType | type[pl.DataType] = pl.String,
) -> pl.Series:
    """Return `function(*row)` for each row of `columns`, with one call per distinct row."""
    if frame.is_empty():
        return pl.Series(dtype=dtype)
    first_indices = frame.select(
        pl.col(columns), _index=pl.int_range(pl.len(), dtype=pl.Int64)
    ).select(pl.col("_index").min().over(columns))["_index"]
    arguments = frame.select(pl.col(columns).gather(first_indices.unique().sort()))
    values = pl.Series([function(*row) for row in arguments.iter_rows()], dtype=dtype)
    return values.gather(first_indices.rank("dense") - 1)
