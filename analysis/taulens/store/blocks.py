"""Serialize one run's rows of a table in columnar form, without importing Polars."""

from collections.abc import Sequence
from compression import zstd

import msgspec

Blocks = dict[str, bytes]
"""A table's packed rows, by run key."""

_BLOCK_DECODER = msgspec.msgpack.Decoder(tuple[int, list[bytes]])


def pack_rows(rows: Sequence[msgspec.Struct]) -> bytes:
    # Each column is encoded as JSON, which turns NaN and infinity into null.
    columns = map(msgspec.json.encode, zip(*map(msgspec.structs.astuple, rows), strict=True))
    return zstd.compress(msgspec.msgpack.encode((len(rows), list(columns))), 1)


def unpack_block(block: bytes) -> tuple[int, list[bytes]]:
    """Return the row count, and each column as a JSON array."""
    return _BLOCK_DECODER.decode(zstd.decompress(block))
