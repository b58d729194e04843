"""Find the files that may be runs."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath, is_output_directory
from taulens.readers import benchmark_packages, harbor_jobs, tau2, verifiers
from taulens.readers.column_map import ColumnMap
from taulens.readers.decompression import COMPRESSION_SUFFIX, read_stream

INVENTORY_DIRECTORY = "inventories"
RUN_FILE_NAME = re.compile(
    rf"\.(jsonl?|ndjson|[ct]sv|xlsx|parquet|eval){COMPRESSION_SUFFIX}$", re.IGNORECASE
)
ARCHIVE_NAME = re.compile(rf"\.(zip|tgz|tar{COMPRESSION_SUFFIX})$", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    """A results file, with its simulation or metadata files."""

    path: Path = field(compare=False)
    """The path for display, relative if the user's was."""
    files: tuple[Path, ...]
    """Absolute paths, which survive a change of working directory. The results file is first."""
    is_explicit: bool = field(compare=False)
    """Whether the user named it, as opposed to a scan or a pattern finding it."""
    column_map: ColumnMap = ()

    def iter_contents(self) -> Iterator[tuple[Path, bytes]]:
        """Yield the display path and the content of each file."""
        for file in self.files:
            relative_path = file.relative_to(self.files[0].parent, walk_up=True)
            path = self.path.parent / relative_path
            if os.pardir in relative_path.parts:
                path = Path(os.path.normpath(path))
            if not file.is_file() and file.exists():
                raise InputError(f"{path}: not a regular file. Save its content to a file first.")
            with file.open("rb") as stream:
                yield path, read_stream(stream, path)


@dataclass(frozen=True)
class Skipped:
    """A discovered path that is not part of the study."""

    path: Path
    reason: str
    unreadable: bool = False


def find_sources(location: StrPath, base: Path = Path()) -> list[Source | Skipped]:
    """List the entries of a file, a directory or a glob pattern, in a deterministic order."""
    pattern = os.path.expanduser(location)
    path = base / pattern
    if os.path.isdir(path):
        return _combine_files(list(_scan_directory(path, set())), path)
    if os.path.exists(path):
        return _combine_files([_build_source(path, is_explicit=True)], path)
    matches = sorted(base / match for match in glob.glob(pattern, root_dir=base, recursive=True))
    if not matches:
        raise InputError(f"{path}: no such file or directory.")
    visited: set[Path] = set()
    return _combine_files([item for match in matches for item in _scan_entry(match, visited)], path)


def list_source_files(path: Path) -> tuple[Path, ...]:
    """Return `Source.files` of the source whose first file is `path`."""
    if directory := harbor_jobs.find_job_directory(path):
        return _build_job_source(harbor_jobs.scan_job(directory), path).files
    return _build_source(path, is_explicit=True).files


def _combine_files(items: list[Source | Skipped], location: Path) -> list[Source | Skipped]:
    """Return one source for each run or job that consists of several of `items`."""
    directories = (harbor_jobs.find_job_directory(item.path) for item in items)
    get_absolute_path = cache(os.path.abspath)  # Each job compares every item.
    for directory in dict.fromkeys(filter(None, directories)):
        paths = [get_absolute_path(item.path) for item in items]
        items = _combine_job_files(items, paths, harbor_jobs.scan_job(directory), location)
    return _remove_related_files(items)


def _combine_job_files(
    items: list[Source | Skipped], paths: list[str], job: harbor_jobs.Job, location: Path
) -> list[Source | Skipped]:
    """Replace the items that belong to a Harbor `job` with one source, given absolute `paths`."""
    prefix = os.path.join(os.path.abspath(job.directory), "")
    indexes = {
        index
        for index, path in enumerate(paths)
        if path.startswith(prefix) and path[len(prefix) :].split(os.sep)[0] in job.entry_names
    }
    if not indexes:
        return items
    selected_paths = {paths[index] for index in indexes}
    selected_count = sum(os.path.abspath(file) in selected_paths for file in job.trial_files)
    # Each path is searched separately, so a shell's glob would give one run for each trial.
    if selected_count < len(job.trial_files) and (
        selected_count or selected_paths.isdisjoint(map(os.path.abspath, job.result_files))
    ):
        raise InputError(
            f"{location}: selects {selected_count:,} of the {len(job.trial_files):,} trials of a "
            f"Harbor job. Pass the job's directory, {job.directory}, and select tasks with "
            "--where-task or Study.filter_tasks."
        )
    combined = [item for index, item in enumerate(items) if index not in indexes]
    combined.insert(min(indexes), _build_job_source(job, location))
    return combined


def _build_job_source(job: harbor_jobs.Job, location: Path) -> Source:
    files = [*job.result_files, *job.trial_files]
    is_explicit = location in (job.directory, files[0])
    return Source(files[0], tuple(Path(os.path.abspath(file)) for file in files), is_explicit)


def _remove_related_files(items: list[Source | Skipped]) -> list[Source | Skipped]:
    """Remove the files that are read as part of another source."""
    related_files = {file for item in items if isinstance(item, Source) for file in item.files[1:]}
    return (
        [item for item in items if item.path.absolute() not in related_files]
        if related_files
        else items
    )


def get_search_directory(location: StrPath) -> Path:
    """Return the deepest directory that contains every possible match of `location`."""
    path = Path(location).expanduser()
    return next(directory for directory in (path, *path.parents) if os.path.isdir(directory))


def _build_source(path: Path, *, is_explicit: bool) -> Source:
    files = [
        path,
        *tau2.list_simulation_files(path),
        *verifiers.find_metadata_files(path),
        *benchmark_packages.find_related_files(path),
    ]
    return Source(path, tuple(file.absolute() for file in files), is_explicit)


def _scan_directory(directory: Path, visited: set[Path]) -> Iterator[Source | Skipped]:
    if directory.resolve() in visited:
        return
    visited.add(directory.resolve())
    if trial_file := harbor_jobs.find_trial_file(directory):
        yield _build_source(trial_file, is_explicit=False)
        return
    try:
        entries = sorted(entry for entry in directory.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        yield Skipped(directory, f"{error.strerror}.", unreadable=True)
        return
    for entry in entries:
        for item in _scan_entry(entry, visited):
            if isinstance(item, Source) and len(item.files) > 1:
                # "results.json" sorts before "simulations", so that directory is not scanned yet.
                visited.add(item.files[1].parent.resolve())
            yield item


def _scan_entry(path: Path, visited: set[Path]) -> Iterator[Source | Skipped]:
    reasons = tau2.NON_RUN_DIRECTORIES
    if reason := reasons.get(path.name) or reasons.get(path.parent.name):
        yield Skipped(path, reason)
    elif path.name == tau2.ARTIFACTS_DIRECTORY and any(path.parent.glob(f"{tau2.RESULTS_FILE}*")):
        yield Skipped(path, "a run's audio and logs")
    elif path.parent.name in ("reports", "figures") and is_output_directory(path):
        return
    elif path.is_dir():
        yield from _scan_directory(path, visited)
    elif RUN_FILE_NAME.search(path.name) or (
        ARCHIVE_NAME.search(path.name) and not _is_bundle(path)
    ):
        yield _build_source(path, is_explicit=False)
    else:
        yield Skipped(path, "not JSON, a table, an archive of runs or an Inspect log")


def _is_bundle(archive: Path) -> bool:
    """Return whether `archive` belongs to an episode package, which contains no runs."""
    return any((directory / INVENTORY_DIRECTORY).is_dir() for directory in archive.parents[:3])
