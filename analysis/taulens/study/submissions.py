"""Leaderboard submissions, parsed when a study loads."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from taulens.grading.benchmark_records import BenchmarkPackage
from taulens.grading.releases import find_release
from taulens.readers.benchmark_packages import decode_package
from taulens.readers.sources import Source
from taulens.readers.submission import (
    DomainResult,
    Methodology,
    Verification,
    read_listed_entries,
    read_submission_file,
)
from taulens.study.deferred import Deferred

_NUMBER_WORDS = {"single": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "eight": 8}
_TRIAL_COUNT = re.compile(
    rf"(?<![\w.])([1-9]\d?|{'|'.join(_NUMBER_WORDS)})[ -]trials?\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Claim:
    """What a submission states for one domain."""

    domain: str
    scores: dict[int, Decimal]
    """pass^k in percent by k, at the printed precision."""
    cost: Decimal | None
    trajectory_file: str | None


@dataclass(frozen=True)
class Submission:
    path: Path
    model_name: str
    claims: tuple[Claim, ...]
    date: str | None
    modality: str | None
    user_simulator: str | None
    tau2_version: str | None
    trial_count: int | None
    """The format has no field for it, so it is the only count that the notes state, if any."""
    is_custom: bool
    omits_tasks: bool

    @property
    def major_version(self) -> int:
        """2 if it states tau2 2.0 or later, and else 1."""
        version = find_release(self.tau2_version) or self.tau2_version or ""
        return 2 if re.match(r"\s*v?[2-9](\.|\s*$)", version, re.IGNORECASE) else 1


@dataclass(frozen=True)
class LeaderboardEntry[S]:
    """A submission file. If it or its listing is malformed, only using that part raises."""

    path: Path
    name: str
    """The name of its directory."""
    submission: Deferred[S] = field(compare=False)
    listing: Deferred[list[str]] = field(compare=False)
    """The names in the leaderboard's `manifest.json`."""

    def is_listed(self) -> bool:
        """Return whether the leaderboard lists this entry, or has no listing."""
        names = self.listing.get()
        return not names or self.name in names


def read_submissions(paths: Iterable[Path]) -> tuple[LeaderboardEntry[Submission], ...]:
    return _read_entries(paths, _read_submission)


def read_benchmark_packages(
    sources: Iterable[Source],
) -> tuple[LeaderboardEntry[BenchmarkPackage], ...]:
    by_path = {source.path: source for source in sources}

    def read_package(path: Path) -> BenchmarkPackage:
        (_, data), *related_files = by_path[path].iter_contents()
        return decode_package(path, data, related_files)

    return _read_entries(by_path, read_package)


def _read_entries[S](
    paths: Iterable[Path], read: Callable[[Path], S]
) -> tuple[LeaderboardEntry[S], ...]:
    directories = {path: path.absolute().parent for path in paths}
    listings = {
        parent: Deferred.capture(read_listed_entries, parent)
        for parent in {directory.parent for directory in directories.values()}
    }
    return tuple(
        LeaderboardEntry(
            path,
            directory.name,
            Deferred.capture(read, path),
            listings[directory.parent],
        )
        for path, directory in directories.items()
    )


def _read_submission(path: Path) -> Submission:
    content = read_submission_file(path)
    methodology = content.methodology or Methodology()
    verification = methodology.verification or Verification()
    return Submission(
        path=path,
        model_name=content.model_name,
        claims=tuple(
            Claim(domain, scores, result.cost, (content.trajectory_files or {}).get(domain))
            for domain, result in content.results.items()
            if result and (scores := _collect_scores(result))
        ),
        date=content.submission_date,
        modality=content.modality,
        user_simulator=methodology.user_simulator,
        tau2_version=methodology.tau2_bench_version,
        trial_count=_parse_trial_count(f"{methodology.notes} {verification.details}"),
        is_custom=content.submission_type == "custom",
        omits_tasks=bool(verification.omitted_questions),
    )


def _collect_scores(result: DomainResult) -> dict[int, Decimal]:
    scores = enumerate((result.pass_1, result.pass_2, result.pass_3, result.pass_4), 1)
    return {k: score for k, score in scores if score is not None and score.is_finite()}


def _parse_trial_count(text: str) -> int | None:
    counts = {_NUMBER_WORDS.get(word.lower()) or int(word) for word in _TRIAL_COUNT.findall(text)}
    return counts.pop() if len(counts) == 1 else None
