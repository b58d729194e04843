"""Convert msgspec structs to Polars schemas and frames."""

import io
from collections.abc import Sequence
from functools import cache
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

import msgspec
import polars as pl

_SCALARS = {str: pl.String(), int: pl.Int64(), float: pl.Float64(), bool: pl.Boolean()}


@cache
def build_polars_schema(row: type[msgspec.Struct]) -> pl.Schema:
    return pl.Schema({name: _get_dtype(hint) for name, hint in get_type_hints(row).items()})


def _get_dtype(hint: Any) -> pl.DataType:
    if get_origin(hint) is list:
        return pl.List(_get_dtype(get_args(hint)[0]))
    if NoneType in get_args(hint):
        return _get_dtype(get_args(hint)[0])
    return _SCALARS[hint] if hint in _SCALARS else pl.Struct(build_polars_schema(hint))


def build_frame(row: type[msgspec.Struct], rows: Sequence[msgspec.Struct]) -> pl.DataFrame:
    return scan_rows(row, rows).collect() if rows else build_polars_schema(row).to_frame()


def scan_rows(row: type[msgspec.Struct], rows: Sequence[msgspec.Struct]) -> pl.LazyFrame:
    # Going through JSON keeps the whole conversion in compiled code.
    lines = msgspec.json.Encoder().encode_lines(rows)
    return pl.scan_ndjson(io.BytesIO(lines), schema=build_polars_schema(row))
