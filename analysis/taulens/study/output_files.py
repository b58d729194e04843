"""Write a file that later commands read beside the runs, without touching any input."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from taulens.core.errors import InputError
from taulens.core.filesystem import write_atomically
from taulens.readers.versioned_files import read_format
from taulens.study.study import Study


def check_output_file(study: Study, path: Path, format: str, loaded_files: Iterable[Path]) -> None:
    """Raise unless `path` is outside the inputs, and is new or has `format`.

    Args:
        study: The inputs.
        path: The file to be written.
        format: The value of its `format` key.
        loaded_files: The files of that format among the inputs, which may be replaced.
    """
    resolved = path.resolve()
    if resolved.exists() and read_format(resolved) != format:
        raise InputError(f"{path} exists and is no {format} file. Pass another `out` (--out).")
    if resolved not in map(Path.resolve, loaded_files):
        for directory in filter(resolved.is_relative_to, study.provenance.scanned_directories):
            raise InputError(
                f"{path} would be among the inputs in {directory}, which taulens only reads. Pass "
                "an `out` (--out) outside it."
            )
    parent = next(directory for directory in resolved.parents if directory.exists())
    if not (parent.is_dir() and os.access(parent, os.W_OK)):
        raise InputError(f"{path}: cannot be written, as {parent} is no writable directory.")


def write_output_file(path: Path, content: msgspec.Struct) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path.resolve()) as temporary_path:
            temporary_path.write_bytes(msgspec.json.encode(content) + b"\n")
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from None
