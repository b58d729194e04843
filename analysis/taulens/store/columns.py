"""Derive column descriptions and empty frames from the table schemas."""

from functools import cache
from typing import Annotated, get_args, get_origin, get_type_hints

import polars as pl

from taulens.core.struct_frames import build_frame
from taulens.store.schema import Table


def build_empty_table(table: Table) -> pl.DataFrame:
    """Return a frame with the cached columns of `table` and no rows."""
    return build_frame(table.row, []).with_columns(sha256=pl.lit(None, pl.String))


@cache
def get_column_descriptions(table: Table) -> dict[str, str]:
    """Map each public column of `table` to its description, in column order."""
    return {
        name: get_args(hint)[1]
        for struct in (table.keys, table.row)
        for name, hint in get_type_hints(struct, include_extras=True).items()
        if get_origin(hint) is Annotated
    }
