"""Read and decompress files, within size limits that no real run approaches."""

import gzip
import io
import mmap
import tempfile
import zlib
from compression import zstd
from pathlib import Path
from typing import IO, cast

from taulens.core.errors import InputError

LARGE_BYTES = 128 * 2**20
"""A larger file is memory-mapped, and decoded one simulation at a time."""
MAX_BYTES = 32 * 2**30

COMPRESSION_SUFFIX = r"(\.(gz|zstd?))?"
"""Regular expression for the optional suffix of a compressed file."""

_MAX_COMPRESSION_RATIO = 500
_BLOCK_BYTES = 2**22
_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ZIP_MAGIC = b"PK\x03\x04"


def is_zip(data: bytes) -> bool:
    return data[:4] == _ZIP_MAGIC


def read_stream(stream: IO[bytes], path: Path) -> bytes:
    """Return the content of `stream`, memory-mapped if it exceeds `LARGE_BYTES`."""
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    if size > MAX_BYTES:
        raise InputError(
            f"{path}: the file has {size:,} bytes; the limit is {MAX_BYTES // 2**30} GiB."
        )
    if size > LARGE_BYTES:
        return cast(bytes, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))
    return stream.read()


def open_buffer(data: bytes) -> IO[bytes]:
    """Return a seekable stream over `data`, without copying a memory-mapped file."""
    if isinstance(data, mmap.mmap):
        data.seek(0)
        return cast(IO[bytes], data)
    return io.BytesIO(data)


def check_decompressed_size(decompressed_size: int, compressed_size: int, path: Path) -> None:
    if decompressed_size > min(
        MAX_BYTES, max(2 * LARGE_BYTES, _MAX_COMPRESSION_RATIO * compressed_size)
    ):
        raise InputError(
            f"{path}: it decompresses to over {_MAX_COMPRESSION_RATIO} times its size, or over the "
            f"limit of {MAX_BYTES // 2**30} GiB. If it is a run, decompress it first."
        )


def decompress_data(data: bytes, path: Path) -> bytes:
    """Decompress gzip or Zstandard `data`, and return other data unchanged."""
    if not data[:4].startswith((_GZIP_MAGIC, _ZSTD_MAGIC)):
        return data
    compressed = open_buffer(data)
    open_decompressor = gzip.open if data[:2] == _GZIP_MAGIC else zstd.open
    with tempfile.TemporaryFile() as output, open_decompressor(compressed) as reader:
        try:
            while block := reader.read(_BLOCK_BYTES):
                output.write(block)
                check_decompressed_size(output.tell(), compressed.tell(), path)
        except (EOFError, zlib.error, gzip.BadGzipFile, zstd.ZstdError) as error:
            raise InputError(f"{path}: the file cannot be decompressed ({error}).") from None
        output.flush()
        return read_stream(output, path)


def read_decompressed(path: Path) -> bytes:
    with path.open("rb") as stream:
        return decompress_data(read_stream(stream, path), path)
