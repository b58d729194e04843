"""Map each stored run to its file, and to the names by which notes and tables refer to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from taulens.core.formatting import escape_control_characters
from taulens.readers.sources import Skipped, Source
from taulens.store.cache import get_file_key
from taulens.study.discovery import Discovery
from taulens.study.provenance import find_common_directory, list_relative_names


@dataclass(frozen=True)
class RunIndex:
    """The files of a study, and the runs in them.

    Attributes:
        files: The key of each file, duplicates included.
        file_names: The path of each file, relative to their common directory.
        sources: The first file that holds each run, by run key.
        members: The path of each run in its archive, with a leading slash, or else "".
        urls: The URL of each download, by the path of its local copy.
        skipped: The readable files that are not in `files`.
    """

    files: dict[Source, str]
    file_names: dict[Source, str]
    sources: dict[str, Source]
    members: dict[str, str]
    urls: Mapping[Path, str]
    skipped: list[Skipped]

    @cached_property
    def names(self) -> dict[str, str]:
        """The relative path of each run, by run key."""
        return {
            key: self.file_names[source] + self.members[key] for key, source in self.sources.items()
        }

    def get_path(self, key: str) -> Path:
        return Path(f"{self.sources[key].path}{self.members[key]}")

    def get_full_path(self, key: str) -> str:
        """Return the run's absolute path or its URL, followed by its path in an archive."""
        return self._format_path(self.sources[key].files[0], "/") + self.members[key]

    def attach_paths(self, headers: pl.DataFrame) -> pl.DataFrame:
        """Select the indexed runs from `headers`, and add their `path`, `name` and `order`."""
        paths = [self._format_path(s.path) + self.members[key] for key, s in self.sources.items()]
        return headers.filter(pl.col("sha256").is_in(list(self.sources))).with_columns(
            path=pl.Series(map(escape_control_characters, paths), dtype=pl.String),
            name=pl.Series(map(escape_control_characters, self.names.values()), dtype=pl.String),
            order=pl.int_range(pl.len()),
        )

    def _format_path(self, path: Path, separator: str = " ") -> str:
        for local_copy, url in self.urls.items():
            if path.is_relative_to(local_copy):
                return (
                    url
                    if path == local_copy
                    else f"{url.rstrip(separator)}{separator}{path.relative_to(local_copy)}"
                )
        return str(path)


def build_run_index(discovery: Discovery, headers: pl.DataFrame) -> RunIndex:
    """Index the runs in `headers`, except synthetic runs that were found among real ones."""
    first_sources = discovery.get_first_sources()
    skipped = [
        Skipped(first_sources.pop(key).path, "synthetic, beside real runs")
        for key in _find_incidental_synthetic_files(discovery, headers)
    ]
    files = {source: key for source, key in discovery.hashes.items() if key in first_sources}
    paths = [source.files[0] for source in files]
    file_names = list_relative_names(paths, find_common_directory(path.parent for path in paths))
    members = {
        key: f"/{member}" if member else ""
        for key, member in headers["sha256", "member"].rows()
        if get_file_key(key) in first_sources
    }
    sources = {key: first_sources[get_file_key(key)] for key in members}
    return RunIndex(
        files, dict(zip(files, file_names, strict=True)), sources, members, discovery.urls, skipped
    )


def _find_incidental_synthetic_files(discovery: Discovery, headers: pl.DataFrame) -> list[str]:
    """Return the keys of the synthetic files that only occur in scans that also hold real runs."""
    is_synthetic: dict[str, bool] = {}
    for key, synthetic in headers["sha256", "synthetic"].rows():
        is_synthetic[get_file_key(key)] = synthetic and is_synthetic.get(get_file_key(key), True)
    requested: set[str] = set()
    for scan in discovery.scans:
        keys = {discovery.hashes[source] for source in scan if source in discovery.hashes}
        if all(map(is_synthetic.get, keys)):
            requested |= keys
    return [key for key, synthetic in is_synthetic.items() if synthetic and key not in requested]
