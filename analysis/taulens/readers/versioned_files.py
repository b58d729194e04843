"""Decode the JSON files that taulens writes, which state their format and its version."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from taulens.core.errors import InputError
from taulens.readers.decompression import read_decompressed
from taulens.readers.python_json import decode_json


class _Header(Struct):
    format: Any = None
    version: Any = None


def read_versioned_file[T](path: Path, file_type: type[T], format: str, version: int) -> T:
    try:
        content = read_decompressed(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None
    header = decode_json(content, _Header, path)
    if header.format != format:
        raise InputError(f"{path}: expected a file whose `format` is {format!r}.")
    if header.version != version:
        raise InputError(
            f"{path}: `version` must be {version}; got {header.version!r}. If a later release of "
            "taulens wrote it, upgrade."
        )
    return decode_json(content, file_type, path)


def read_format(path: Path) -> object:
    """Return the `format` that the file states, or None if it is no such JSON file."""
    try:
        return (
            decode_json(read_decompressed(path), _Header, path).format if path.is_file() else None
        )
    except InputError, OSError:
        return None
