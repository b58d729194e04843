"""Write files and output directories atomically, without overwriting a user's work."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.hashing import compute_content_hash, matches_hash_ignoring_newlines

StrPath = str | os.PathLike[str]

_RECORD_FILE = ".taulens"
"""Holds the hash of each file that taulens wrote to an output directory."""
_BYPRODUCT = re.compile(
    r"(?:^|/)(?:\.ipynb_checkpoints/|__pycache__/|(?:\.DS_Store|Thumbs\.db|desktop\.ini"
    r"|\.git(?:ignore|attributes|keep))$)|\.(?:aux|log|out|toc|fls|fdb_latexmk|synctex(?:\.gz)?)$"
)
"""Files that Jupyter, LaTeX, git or a file manager add to a directory that they work in."""


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path, and rename it to `target` on success."""
    temporary_path = _build_temporary_path(target)
    try:
        yield temporary_path
        temporary_path.replace(target)
    except BaseException:
        with suppress(OSError):
            temporary_path.unlink()
        raise


def is_output_directory(directory: Path) -> bool:
    return os.path.exists(directory / _RECORD_FILE)


def read_recorded_hashes(directory: Path) -> dict[str, str]:
    try:
        return dict(json.loads((directory / _RECORD_FILE).read_bytes()))
    except FileNotFoundError, ValueError, TypeError:
        return {}


def list_files(directory: Path) -> list[str]:
    files = (file for file in sorted(directory.rglob("*")) if not file.is_dir())
    return [file.relative_to(directory).as_posix() for file in files if file.name != _RECORD_FILE]


def compute_file_hashes(directory: Path) -> dict[str, str]:
    return {name: compute_content_hash([directory / name]) for name in list_files(directory)}


def is_byproduct(name: str) -> bool:
    return bool(_BYPRODUCT.search(name))


@contextmanager
def replace_output_directory(target: Path) -> Iterator[Path]:
    """Yield an empty temporary directory, and rename it to `target` on success.

    Raises:
        InputError: `target` holds files that taulens did not write, or that were edited.
    """
    destination = target.resolve()
    staging, backup = _build_temporary_path(destination), _build_temporary_path(destination)
    try:
        _check_replaceable(target)
        staging.mkdir(parents=True)
        yield staging
        (staging / _RECORD_FILE).write_text(json.dumps(compute_file_hashes(staging), indent=1))
        for name in _check_replaceable(target):
            if not (staging / name).exists():
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(destination / name, staging / name)
        if destination.exists():
            destination.rename(backup)
        staging.rename(destination)
    except OSError as error:
        raise InputError(f"{target}: cannot be written ({error.strerror}).") from None
    finally:
        if backup.exists() and not destination.exists():
            backup.rename(destination)
        for directory in (staging, backup):
            shutil.rmtree(directory, ignore_errors=True)


def _build_temporary_path(target: Path) -> Path:
    """Return a hidden sibling of `target`, since a rename is atomic only in one file system."""
    return target.with_name(f".{uuid.uuid4().hex}")


def _check_replaceable(directory: Path) -> list[str]:
    """Raise if `directory` holds a user's work, and return the byproducts to carry over."""
    if directory.is_file():
        raise InputError(f"{directory} is a file, but the output must be a directory.")
    recorded, current = read_recorded_hashes(directory), compute_file_hashes(directory)
    byproducts = [name for name in current if name not in recorded and is_byproduct(name)]
    user_files = [
        name
        for name, digest in current.items()
        if recorded.get(name) != digest
        and name not in byproducts
        and not (
            name in recorded and matches_hash_ignoring_newlines([directory / name], recorded[name])
        )
    ]
    if user_files:
        raise InputError(
            f"{directory} is left as it is, because it holds files that taulens did not write or "
            f"that were edited since: {format_list(user_files)}. Move them, or choose another name "
            "or directory."
        )
    return byproducts
