"""Decode cached blocks into frames, and encode frames as Parquet."""

import io
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from taulens.core.struct_frames import build_polars_schema
from taulens.store.blocks import Blocks, unpack_block
from taulens.store.schema import Table


def decode_table(table: Table, blocks: Blocks, keys: Iterable[str]) -> pl.DataFrame:
    """Decode the rows of the runs `keys`, in that order.

    Runs repeat their tasks, policies and ids, so equal blocks, columns and strings are decoded
    and stored once.
    """
    keys = [key for key in keys if key in blocks]
    interned_columns: dict[bytes, bytes] = {}
    unpacked_blocks = {}
    for block in {blocks[key] for key in keys}:
        row_count, columns = unpack_block(block)
        unpacked_blocks[block] = row_count, [interned_columns.setdefault(c, c) for c in columns]
    runs = [unpacked_blocks[blocks[key]] for key in keys]
    row_counts = np.array([row_count for row_count, _ in runs], dtype=np.int64)
    series = [
        _decode_column([columns[index] for _, columns in runs], row_counts, dtype).alias(name)
        for index, (name, dtype) in enumerate(build_polars_schema(table.row).items())
    ]
    key_series = pl.Series("sha256", keys, pl.String).gather(
        np.arange(len(keys)).repeat(row_counts)
    )
    return pl.DataFrame([*series, key_series])


def _decode_column(
    chunks: Sequence[bytes], row_counts: NDArray[np.int64], dtype: pl.DataType
) -> pl.Series:
    """Concatenate one JSON array per run, decoding each distinct array once."""
    values: list[object] = []
    chunk_offsets = {}
    for chunk in dict.fromkeys(chunks):
        chunk_offsets[chunk] = len(values)
        values += msgspec.json.decode(chunk)
    source_offsets = np.array([chunk_offsets[chunk] for chunk in chunks], np.int64)
    target_offsets = row_counts.cumsum() - row_counts
    indexes = np.arange(row_counts.sum()) + (source_offsets - target_offsets).repeat(row_counts)
    if dtype == pl.String:
        codes: dict[object, int] = {}
        value_codes = np.array([codes.setdefault(value, len(codes)) for value in values], np.int64)
        values, indexes = list(codes), value_codes[indexes]
    return pl.Series(values, dtype=dtype).gather(indexes)


def encode_parquet(frame: pl.DataFrame | pl.LazyFrame) -> bytes:
    buffer = io.BytesIO()
    frame.lazy().sink_parquet(buffer, compression_level=1, statistics=False, row_group_size=50_000)
    return buffer.getvalue()


def concatenate_parquet(parts: list[bytes]) -> bytes:
    return encode_parquet(pl.scan_parquet(parts)) if len(parts) > 1 else parts[0]
