"""Write editable copies of the built-in notebooks that load a user's runs."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import nbformat

from taulens.core.errors import InputError, NotebookError
from taulens.report.notebooks import read_notebook
from taulens.report.parameters import has_parameter_value, replace_parameter_defaults


def copy_notebooks(
    sources: Iterable[Path], directory: Path, parameters: Mapping[str, Any]
) -> list[Path]:
    """Copy each of `sources` that `directory` lacks, with `parameters` as its defaults.

    Returns:
        The existing copies whose `paths` differ from those in `parameters`.
    """
    mismatched_copies = []
    try:
        directory.mkdir(parents=True, exist_ok=True)
        for source in sources:
            copy = directory / source.name
            if not copy.exists():
                notebook = read_notebook(source)
                replace_parameter_defaults(notebook, parameters)
                copy.write_bytes(nbformat.writes(notebook).encode())
            elif not _has_paths(copy, parameters["paths"]):
                mismatched_copies.append(copy)
    except OSError as error:
        raise InputError(f"{directory}: cannot be written ({error.strerror}).") from None
    return mismatched_copies


def _has_paths(copy: Path, paths: list[str]) -> bool:
    try:
        return has_parameter_value(read_notebook(copy), "paths", paths)
    except NotebookError:  # A corrupt copy must not prevent JupyterLab from starting.
        return False
