"""The manifest: a report's parameters, and the hashes of its inputs and outputs."""

import hashlib
import os
import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from taulens.readers.python_json import decode_json
from taulens.readers.tables import read_bytes
from taulens.store.cache import Cache, CacheError, get_cache_directory

MANIFEST_FILE = "manifest.json"

_INPUT_ROOTS_DIRECTORY = "inputs"
_LIBRARIES = (
    "taulens",
    "duckdb",
    "fonttools",
    "jinja2",
    "markdown-it-py",
    "matplotlib",
    "msgspec",
    "nbformat",
    "numpy",
    "papermill",
    "pillow",
    "polars",
    "scipy",
)


class ReportParameters(Struct, kw_only=True):
    """The arguments that reproduce a report. Paths are relative to the inputs' common directory."""

    name: str
    paths: list[str]
    loading: dict[str, Any]
    """Keywords of `load`."""
    infra_errors: Literal["fail", "drop"]
    venue: str
    sections: list[str]
    custom_parameters: dict[str, Any] = msgspec.field(name="own")
    """The parameters of the user's notebooks."""


class Manifest(Struct, kw_only=True):
    format_version: Literal[1] = 1
    synthetic: bool
    parameters: ReportParameters
    inputs: dict[str, str]
    notebooks: dict[str, str]
    outputs: dict[str, str]
    versions: dict[str, str]

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"

    def set_cached_input_root(self, root: Path) -> None:
        """Store the inputs' directory in the cache, as a manifest holds no absolute path."""
        with suppress(CacheError):
            cache = Cache(get_cache_directory())
            cache.write(_INPUT_ROOTS_DIRECTORY, {self._build_cache_key(): bytes(root)})

    def get_cached_input_root(self) -> Path | None:
        file = get_cache_directory() / _INPUT_ROOTS_DIRECTORY / self._build_cache_key()
        try:
            return Path(os.fsdecode(file.read_bytes()))
        except OSError:
            return None

    def _build_cache_key(self) -> str:
        return hashlib.sha256(ascii(self.inputs).encode()).hexdigest()


def read_manifest(report_directory: Path) -> Manifest:
    file = report_directory / MANIFEST_FILE
    return decode_json(read_bytes(file), Manifest, file)


@cache
def get_library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
