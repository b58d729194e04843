"""The inputs of a study that are not runs: domain directories, submissions and packages."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath
from taulens.grading.benchmark_records import BenchmarkPackage
from taulens.grading.releases import find_release, get_releases
from taulens.readers.domain_directory import DomainDirectory
from taulens.readers.sources import Source
from taulens.study.discovery import Discovery
from taulens.study.packages import Package, read_package
from taulens.study.submissions import (
    LeaderboardEntry,
    Submission,
    read_benchmark_packages,
    read_submissions,
)


@dataclass(frozen=True)
class Artifacts:
    domains: tuple[DomainDirectory, ...]
    submissions: tuple[LeaderboardEntry[Submission], ...]
    benchmark_packages: tuple[LeaderboardEntry[BenchmarkPackage], ...]
    """The leaderboard entries of tau2 2.0. Their cells are runs too."""
    packages: tuple[Package, ...]
    references: tuple[DomainDirectory, ...]
    """The domain directories that an audit compares tasks and policies with."""
    reference_releases: tuple[str, ...]
    """The upstream tags that it compares them with."""


def read_artifacts(discovery: Discovery, package_sources: Iterable[Source]) -> Artifacts:
    releases, references = _resolve_references(discovery.references)
    return Artifacts(
        domains=tuple(discovery.domains),
        submissions=read_submissions(discovery.submissions),
        benchmark_packages=read_benchmark_packages(package_sources),
        packages=tuple(map(read_package, discovery.packages)),
        references=tuple(references),
        reference_releases=tuple(releases),
    )


def _resolve_references(names: Iterable[StrPath]) -> tuple[list[str], list[DomainDirectory]]:
    """Split `names` into release tags and domain directories. An existing path wins over a tag."""
    tags, directories = [], []
    for name in names:
        path = Path(name).expanduser()
        if not path.exists() and (tag := find_release(str(name))):
            tags.append(tag)
            continue
        if not (matches := find_domain_directories(path)):
            raise InputError(
                f"`reference` must be a domain directory or one of {', '.join(get_releases())}; "
                f"got {name}."
            )
        directories += matches
    return tags, directories


def find_domain_directories(location: StrPath) -> list[DomainDirectory]:
    """Return the domain at `location`, and those in its subdirectories."""
    path = Path(location).expanduser()
    children = filter(Path.is_dir, sorted(path.iterdir())) if path.is_dir() else ()
    candidates = map(DomainDirectory.from_path, [path, *children])
    return [domain for domain in candidates if domain.list_task_files()[0].is_file()]
