"""The tasks and policy of a run or a domain directory, in one form for comparing them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self, override

import msgspec
import polars as pl

from taulens.grading.domains import get_task_set_name
from taulens.grading.releases import (
    SHORT_HASH_LENGTH,
    TaskVersion,
    compute_short_hash,
    list_task_versions,
)
from taulens.grading.tasks import Task
from taulens.readers.domain_directory import DomainDirectory
from taulens.store.score_rows import build_task_row

type Fingerprints = Mapping[str, tuple[str, str]]
"""The hashes of each task's grading and text, by the hash of its id."""

TASK_TEXT_COLUMNS = ("persona", "instructions", "ticket")
_TASK_COLUMNS = ("task_id", "grading_hash", "wording_hash", "criteria", *TASK_TEXT_COLUMNS)


class ChangedTasks(NamedTuple):
    """The ids of the shared tasks that differ in grading, and of those that differ only in text."""

    grading: list[str]
    text: list[str]


@dataclass(frozen=True, eq=False)
class TaskDefinitions:
    """A domain's task rows by id. Runs with equal tasks share one instance."""

    domain: str
    rows: Mapping[str, Mapping[str, Any]]
    major_version: int | None = None
    language: str = "en"

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return {
            compute_short_hash(task_id): (
                row["grading_hash"][:SHORT_HASH_LENGTH],
                row["wording_hash"][:SHORT_HASH_LENGTH],
            )
            for task_id, row in self.rows.items()
        }

    @cached_property
    def upstream_versions(self) -> list[TaskVersion]:
        """The versions of this task set in its major version and language, oldest first."""
        return self.list_versions(self.major_version)

    @property
    def is_unchanged_2_0(self) -> bool:
        """Whether it is one of the variants that tau2 2.0 has of a task set."""
        return any(
            version.major_version == 2 and not any(self.compare(version.all_tasks))
            for version in self.nearest_versions
        )

    def list_versions(self, major_version: int | None) -> list[TaskVersion]:
        versions = list_task_versions(major_version, self.language)
        domains = {v.domain for v in versions if self.is_same_task_set(v.domain, v.tasks)}
        return [version for version in versions if version.domain in domains]

    @cached_property
    def nearest_versions(self) -> list[TaskVersion]:
        """The versions from which the fewest tasks differ, in grading and then in text."""
        versions = [v for v in self.upstream_versions if self.count_shared(v.all_tasks)]
        distances = [tuple(map(len, self.compare(version.all_tasks))) for version in versions]
        return [v for v, d in zip(versions, distances, strict=True) if d == min(distances)]

    def is_same_task_set(self, domain: str, other: Fingerprints) -> bool:
        """Return whether the domains' names match, or most shared tasks are graded equally."""
        if get_task_set_name(domain) == get_task_set_name(self.domain):
            return True
        shared = self.fingerprints.keys() & other.keys()
        equal_count = sum(self.fingerprints[key][0] == other[key][0] for key in shared)
        return 2 * equal_count > len(shared) and equal_count > 2

    def count_shared(self, other: Fingerprints) -> int:
        return len(self.fingerprints.keys() & other.keys())

    def compare(self, other: Fingerprints) -> ChangedTasks:
        changed = ChangedTasks([], [])
        for task_id, row in self.rows.items():
            if hashes := other.get(compute_short_hash(task_id)):
                if not row["grading_hash"].startswith(hashes[0]):
                    changed.grading.append(task_id)
                elif not row["wording_hash"].startswith(hashes[1]):
                    changed.text.append(task_id)
        return changed


@dataclass(frozen=True, eq=False)
class DomainSnapshot:
    """The domain as a run embeds it."""

    path: Path
    tasks: TaskDefinitions
    recorded_policy: str | None
    retrieval: str | None
    """The name of banking's retrieval configuration."""

    @property
    def domain(self) -> str:
        return self.tasks.domain

    def read_policy(self, domain: str) -> str | None:
        """Return the policy, as a run of `domain` would record it."""
        return self.recorded_policy


@dataclass(frozen=True, eq=False)
class DirectorySnapshot(DomainSnapshot):
    """The domain as a directory defines it."""

    directory: DomainDirectory
    parsed_tasks: list[Task]

    @classmethod
    def from_directory(cls, directory: DomainDirectory) -> Self:
        tasks = directory.read_tasks()
        rows = {str(task.id): msgspec.structs.asdict(build_task_row(task)) for task in tasks}
        return cls(
            directory.path, TaskDefinitions(directory.name, rows), None, None, directory, tasks
        )

    @override
    def read_policy(self, domain: str) -> str | None:
        return self.directory.read_policy(domain)


def build_run_snapshots(
    runs: pl.DataFrame, tasks: pl.DataFrame, key: str, paths: Sequence[Path]
) -> list[DomainSnapshot]:
    """Return the snapshot of each row of `runs`.

    Args:
        runs: Has the columns `domain`, `policy`, `major_version`, `language` and `retrieval`.
        tasks: The runs' task rows.
        key: The column that joins `runs` and `tasks`.
        paths: The file of each run.
    """
    signatures = tasks.group_by(key).agg(signature=pl.struct(_TASK_COLUMNS).hash())
    runs = (
        runs.select(
            key,
            "domain",
            "policy",
            "major_version",
            pl.col("language").fill_null("en"),
            pl.col("retrieval").str.json_path_match("$.name"),
        )
        .join(signatures, on=key, how="left", maintain_order="left")
        .with_columns(
            first_run=pl.col(key).first().over("domain", "major_version", "language", "signature")
        )
    )
    distinct_runs = runs.filter(pl.col(key) == pl.col("first_run"))
    rows: dict[str, dict[str, Mapping[str, Any]]] = {run: {} for run in distinct_runs[key]}
    distinct_tasks = tasks.join(distinct_runs, on=key, how="semi", maintain_order="left")
    for row in distinct_tasks.select(key, *_TASK_COLUMNS).iter_rows(named=True):
        rows[row[key]][row["task_id"]] = row
    definitions = {
        run: TaskDefinitions(domain, rows[run], major_version, language)
        for run, domain, major_version, language in distinct_runs[
            key, "domain", "major_version", "language"
        ].rows()
    }
    # Interning holds one copy of a policy that many runs share.
    policies: dict[str | None, str | None] = {}
    return [
        DomainSnapshot(path, definitions[first_run], policies.setdefault(policy, policy), retrieval)
        for path, (first_run, policy, retrieval) in zip(
            paths, runs["first_run", "policy", "retrieval"].iter_rows(), strict=True
        )
    ]
