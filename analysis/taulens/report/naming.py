"""The name of a report, and its output directories."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath
from taulens.readers.tau2 import RESULTS_FILE

_DEFAULT_NAME = "study"
_MAX_SLUG_LENGTH = 80


def resolve_report_name(paths: Sequence[StrPath], name: str | None) -> str:
    """Validate `name` or, if it is None, derive one from the only path."""
    if name is not None:
        if not re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]*", name):
            raise InputError(
                f"`name` must be a directory name with no separator or leading dot; got {name!r}."
            )
        return name
    path = Path(os.path.abspath(os.path.expanduser(paths[0]))) if len(paths) == 1 else None
    if path is None or not os.path.exists(path):
        return _DEFAULT_NAME
    if path.name in (RESULTS_FILE, "study.toml"):
        path = path.parent
    return slugify_name(path.name if path.is_dir() else path.stem) or _DEFAULT_NAME


def slugify_name(value: object) -> str:
    return re.sub(r"[^\w.-]+", "-", str(value)).strip(".-")[:_MAX_SLUG_LENGTH]


def get_output_directories(workspace: StrPath, name: str) -> tuple[Path, Path]:
    """Return the directory of a report's pages, and that of its figures."""
    return Path(workspace, "reports", name), Path(workspace, "figures", name)
