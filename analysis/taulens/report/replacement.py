"""Decide whether a report with a derived name may replace the one that has that name."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath, read_recorded_hashes
from taulens.core.formatting import format_list
from taulens.readers.sources import get_search_directory
from taulens.report.manifest import Manifest, read_manifest
from taulens.store.cache import Cache, CacheError, get_cache_directory

_SOURCES_DIRECTORY = "report-sources"


def record_sources(figure_directory: Path, paths: Iterable[StrPath]) -> None:
    """Store which directories a report was made from, on this machine only.

    The manifest's cached input root is keyed by content, so it is equal for copies of a study.
    """
    content = msgspec.msgpack.encode(list(map(bytes, _resolve_directories(paths))))
    with suppress(CacheError):
        Cache(get_cache_directory()).write(
            _SOURCES_DIRECTORY, {_build_key(figure_directory): content}
        )


def check_replacement(
    report_directory: Path,
    figure_directory: Path,
    paths: Iterable[StrPath],
    inputs: Mapping[str, str],
) -> None:
    """Raise `InputError` if the existing report was made from other runs.

    Args:
        report_directory: `reports/NAME`.
        figure_directory: `figures/NAME`.
        paths: The paths of the new report.
        inputs: The hash of each input of the new report, by its name.
    """
    if not (read_recorded_hashes(report_directory) or read_recorded_hashes(figure_directory)):
        return
    manifest = None
    with suppress(InputError):
        manifest = read_manifest(report_directory)
    old_sources, new_sources = (
        _find_sources(figure_directory, manifest),
        _resolve_directories(paths),
    )
    old_inputs = manifest.inputs if manifest else {}
    has_equal_hash = not set(inputs.values()).isdisjoint(old_inputs.values())
    if not old_sources:
        may_replace = has_equal_hash or not inputs.keys().isdisjoint(old_inputs)
    elif all(directory.is_dir() for directory in old_sources):
        may_replace = old_sources <= new_sources or new_sources <= old_sources
    else:  # The inputs were moved or deleted, and names such as results.json recur everywhere.
        may_replace = has_equal_hash or not old_sources.isdisjoint(new_sources)
    if not may_replace:
        name = report_directory.name
        sources = format_list(sorted(map(str, old_sources))) or "other inputs"
        raise InputError(
            f"{report_directory} and {figure_directory} were made from "
            f"{sources}, and are unchanged. Pass --name with a new name to keep them, or --name "
            f"{name} to replace them."
        )


def _find_sources(figure_directory: Path, manifest: Manifest | None) -> set[Path]:
    with suppress(OSError, msgspec.DecodeError):
        content = (
            get_cache_directory() / _SOURCES_DIRECTORY / _build_key(figure_directory)
        ).read_bytes()
        return {
            Path(os.fsdecode(name)) for name in msgspec.msgpack.decode(content, type=list[bytes])
        }
    if not (manifest and (root := manifest.get_cached_input_root())):
        return set()
    if not root.is_dir():
        return {root}
    return _resolve_directories(root / path for path in manifest.parameters.paths)


def _resolve_directories(paths: Iterable[StrPath]) -> set[Path]:
    return {get_search_directory(path).resolve() for path in paths}


def _build_key(figure_directory: Path) -> str:
    identity = figure_directory.resolve(), read_recorded_hashes(figure_directory)
    return hashlib.sha256(ascii(identity).encode()).hexdigest()
