"""Find the files of a study, and classify each as a run, an auxiliary input or skipped."""

import os
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath
from taulens.core.formatting import format_count, format_list
from taulens.grading.releases import find_release
from taulens.readers.column_map import ColumnMap, parse_column_map
from taulens.readers.domain_directory import TASKS_FILE, TOOL_TYPES_FILE, DomainDirectory
from taulens.readers.errors import (
    LabelFileError,
    LlmReviewFileError,
    NotARunError,
    ReplayFileError,
    ReviewFileError,
    SubmissionError,
    TaskListError,
)
from taulens.readers.remote import download_url, is_url, redact_url
from taulens.readers.sources import (
    INVENTORY_DIRECTORY,
    Skipped,
    Source,
    find_sources,
    get_search_directory,
)
from taulens.store.cache import Cache, TableGroup, get_cache_directory
from taulens.store.eviction import DOWNLOAD_DIRECTORY
from taulens.store.ingest import ingest_sources
from taulens.study.config import STUDY_FILE, Config, RunEntry, read_config

_UNUSED_STUDY_FILE_REASON = (
    "its labels and exclusions apply only when it, or its directory, is the only path"
)


@dataclass
class Discovery:
    config: Config = field(default_factory=Config)
    config_file: Path | None = None
    hashes: dict[Source, str] = field(default_factory=dict)
    """The key of each readable run file, in the order found."""
    entries: list[tuple[RunEntry, list[Source]]] = field(default_factory=list)
    """Each entry of `study.toml` with its files, and last one for the arguments of `load`."""
    urls: dict[Path, str] = field(default_factory=dict)
    """The URL of each download, by the path of its local copy."""
    skipped: list[Skipped] = field(default_factory=list)
    scans: list[list[Source]] = field(default_factory=list)
    """The candidate files at each location."""
    column_maps: dict[tuple[Path, ...], ColumnMap] = field(default_factory=dict)
    """The column map of each source, by its files."""
    domains: list[DomainDirectory] = field(default_factory=list)
    review_files: list[Path] = field(default_factory=list)
    replay_files: list[Path] = field(default_factory=list)
    llm_review_files: list[Path] = field(default_factory=list)
    detector_files: list[Path] = field(default_factory=list)
    submissions: list[Path] = field(default_factory=list)
    packages: list[Path] = field(default_factory=list)
    references: list[StrPath] = field(default_factory=list)
    search_directories: list[Path] = field(default_factory=list)
    scanned_directories: list[Path] = field(default_factory=list)
    """The locations that are directories, in which any new file would become an input."""
    rule_files: list[Path] = field(default_factory=list)
    notebooks: list[Path] = field(default_factory=list)
    label_files: list[Path] = field(default_factory=list)
    feature_files: list[Path] = field(default_factory=list)
    tool_type_files: list[Path] = field(default_factory=list)
    """Only those that the user named."""

    def resolve_location(self, location: StrPath) -> StrPath:
        """Return a local path. A URL is downloaded, and recorded in `urls`."""
        local_path = fetch_local_copy(location)
        if is_url(location):
            self.urls[Path(local_path)] = redact_url(str(location))
        return local_path

    def record_directory(self, path: Path) -> None:
        if os.path.isdir(path):
            self.scanned_directories.append(path.resolve())

    def get_first_sources(self) -> dict[str, Source]:
        """Return the first file that has each key."""
        sources: dict[str, Source] = {}
        for source, key in self.hashes.items():
            sources.setdefault(key, source)
        return sources


def fetch_local_copy(location: StrPath) -> StrPath:
    if not is_url(location):
        return location
    return download_url(str(location), get_cache_directory() / DOWNLOAD_DIRECTORY)


def discover_inputs(
    locations: Sequence[StrPath],
    groups: Sequence[TableGroup],
    cache: Cache,
    executor: Executor | None,
    *,
    skip_unreadable: bool,
    column_map: ColumnMap,
) -> Discovery:
    """Find the inputs at `locations`, and ingest the table `groups` of the runs into `cache`."""
    discovery = Discovery()
    locations = [discovery.resolve_location(location) for location in locations]
    if len(locations) == 1 and (file := Path(locations[0], STUDY_FILE).expanduser()).is_file():
        locations = [file]
    if any(Path(location).suffix.lower() == ".toml" for location in locations):
        if len(locations) > 1:
            raise InputError(
                f"A study.toml lists its runs, so it must be the only path; got {len(locations)}."
            )
        _scan_config(discovery, Path(locations[0]).expanduser(), column_map)
    else:
        for location in locations:
            _add_scan(discovery, find_sources(location), column_map)
            discovery.search_directories.append(get_search_directory(location))
            discovery.record_directory(Path(location).expanduser())

    sources = list(dict.fromkeys(source for scan in discovery.scans for source in scan))
    _classify_outcomes(discovery, ingest_sources(sources, groups, cache, executor))
    discovery.skipped = _exclude_artifact_files(discovery)
    _check_inputs(discovery, locations, skip_unreadable=skip_unreadable)
    return discovery


def _classify_outcomes(discovery: Discovery, outcomes: Mapping[Source, str | InputError]) -> None:
    """Record each file as a run if its outcome is a key, and else by the class of its error."""
    discovery.hashes = {source: key for source, key in outcomes.items() if isinstance(key, str)}
    among_runs = {s for scan in discovery.scans if discovery.hashes.keys() & scan for s in scan}
    for source, outcome in outcomes.items():
        if isinstance(outcome, str):
            continue
        if isinstance(outcome, ReviewFileError):
            discovery.review_files.append(source.files[0])
        elif isinstance(outcome, ReplayFileError):
            discovery.replay_files.append(source.files[0])
        elif isinstance(outcome, LlmReviewFileError):
            discovery.llm_review_files.append(source.files[0])
        elif isinstance(outcome, LabelFileError) and source.is_explicit:
            discovery.label_files.append(source.path)
        elif isinstance(outcome, SubmissionError):
            discovery.submissions.append(source.path)
        elif isinstance(outcome, NotARunError) and source.path.parent.name == INVENTORY_DIRECTORY:
            if source.path.parents[1] not in discovery.packages:
                discovery.packages.append(source.path.parents[1])
        elif domain := _find_domain(source, outcome, is_among_runs=source in among_runs):
            if domain not in discovery.domains:
                discovery.domains.append(domain)
        else:
            is_unreadable = source.is_explicit or not isinstance(outcome, NotARunError)
            reason = str(outcome).removeprefix(f"{source.path}: ")
            discovery.skipped.append(Skipped(source.path, reason, unreadable=is_unreadable))


def _find_domain(
    source: Source, error: InputError, *, is_among_runs: bool
) -> DomainDirectory | None:
    # Among runs, a tasks.json must hold tasks. Elsewhere, one that does not is a corrupt domain.
    requires_tasks = is_among_runs and source.path.name == TASKS_FILE
    if not isinstance(error, TaskListError if requires_tasks else NotARunError):
        return None
    domain = DomainDirectory.find_containing(source.path)
    if source.is_explicit and (domain or isinstance(error, TaskListError)):
        return DomainDirectory.from_path(source.path)
    return domain


def _exclude_artifact_files(discovery: Discovery) -> list[Skipped]:
    """Return `skipped` without the policies, data and documents of domains and packages."""
    directories = [
        domain.directory
        for domain in discovery.domains
        if not any(source.files[0].is_relative_to(domain.directory) for source in discovery.hashes)
    ]
    directories += [package.resolve() for package in discovery.packages]
    return [
        item
        for item in discovery.skipped
        if item.unreadable or not any(map(item.path.resolve().is_relative_to, directories))
    ]


def _check_inputs(
    discovery: Discovery, locations: Sequence[StrPath], *, skip_unreadable: bool
) -> None:
    unreadable = [item for item in discovery.skipped if item.unreadable]
    if unreadable and not (skip_unreadable and discovery.hashes):
        first, *others = unreadable
        message = f"{first.path}: {first.reason}"
        if others:
            message += f" Also unreadable: {format_list(str(item.path) for item in others)}."
        if discovery.hashes:
            message += " To load the other runs, pass skip_unreadable=True or --skip-unreadable."
        raise InputError(message)
    if not (discovery.hashes or discovery.domains or discovery.submissions or discovery.packages):
        skipped_count = format_count(len(discovery.skipped), "other file")
        raise InputError(
            f"{format_list(map(str, locations))}: no tau2 runs found ({skipped_count} skipped). "
            "A run is tau2's or tau-bench's JSON, a leaderboard package, an Inspect log, the "
            "output of verifiers, AgentBeats or Harbor, or a table with the columns task_id and "
            "reward. For other headings, pass column_map or --column-map."
        )


def _add_scan(
    discovery: Discovery, items: Sequence[Source | Skipped], column_map: ColumnMap
) -> list[Source]:
    """Record the files at one location, and return those that may be runs."""
    auxiliary_files = {
        *discovery.notebooks,
        *discovery.label_files,
        *discovery.feature_files,
        *discovery.tool_type_files,
        *discovery.rule_files,
    }
    items = [i for i in items if i.path.name != TOOL_TYPES_FILE and i.path not in auxiliary_files]
    discovery.skipped += [
        Skipped(item.path, _UNUSED_STUDY_FILE_REASON) if item.path.name == STUDY_FILE else item
        for item in items
        if isinstance(item, Skipped)
    ]
    # A file that several entries match gets the column map of the first.
    sources = [
        replace(item, column_map=discovery.column_maps.setdefault(item.files, column_map))
        for item in items
        if isinstance(item, Source)
    ]
    discovery.scans.append(sources)
    return sources


def _scan_config(discovery: Discovery, path: Path, column_map: ColumnMap) -> None:
    """Record the files that the `study.toml` at `path` names."""
    discovery.config = config = read_config(path)
    discovery.config_file, base = path.absolute(), path.parent
    discovery.label_files += [base / Path(file).expanduser() for file in config.labels]
    discovery.feature_files += [base / Path(file).expanduser() for file in config.features]
    discovery.replay_files += [base / Path(file).expanduser() for file in config.replays]
    discovery.llm_review_files += [base / Path(file).expanduser() for file in config.reviews]
    discovery.rule_files += [base / Path(config.rules).expanduser()] if config.rules else []
    discovery.references += [
        find_release(name) or base / Path(name).expanduser() for name in config.reference
    ]
    discovery.notebooks += [base / s for s in config.report.sections if s.endswith(".ipynb")]
    if config.tool_types:
        discovery.tool_type_files.append(base / Path(config.tool_types).expanduser())
    exclusions = {
        item.path.resolve(): f"excluded: {exclusion.reason}"
        for exclusion in config.exclude
        for item in find_sources(exclusion.path, base=base)
    }
    for entry in config.runs or [RunEntry(".")]:
        items = [
            Skipped(item.path, exclusions[real_path]) if real_path in exclusions else item
            for item in find_sources(discovery.resolve_location(entry.path), base=base)
            if (real_path := item.path.resolve()) != path.resolve()
        ]
        discovery.record_directory(base / Path(entry.path).expanduser())
        if entry.label and entry.label in (earlier.label for earlier, _ in discovery.entries):
            raise InputError(f"{path}: two [[runs]] entries have label={entry.label!r}.")
        entry_map = (
            parse_column_map(entry.column_map) or column_map or parse_column_map(config.column_map)
        )
        discovery.entries.append((entry, _add_scan(discovery, items, entry_map)))
