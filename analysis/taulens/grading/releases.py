"""Identify upstream's releases by fingerprints. None of their text ships with taulens."""

import hashlib
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Any

from taulens.grading.domains import get_task_set_name

SHORT_HASH_LENGTH = 6
"""The length of a truncated hash, in hexadecimal digits."""


@dataclass(frozen=True)
class TaskVersion:
    """One version of a domain's base tasks, and the releases that shipped it."""

    domain: str
    releases: tuple[str, ...]
    tasks: dict[str, tuple[str, str]]
    """Maps the short hash of a task id to the task's grading and wording fingerprints."""
    language: str = "en"

    @cached_property
    def all_tasks(self) -> dict[str, tuple[str, str]]:
        """`tasks`, and telecom's English tasks outside the base split, which never changed."""
        if (self.domain, self.language) != ("telecom", "en"):
            return self.tasks
        return _parse_task_fingerprints(_load_data("telecom_tasks")["tasks"]) | self.tasks

    @property
    def major_version(self) -> int:
        return 2 if self.releases[-1].startswith("v2") else 1

    @property
    def name(self) -> str:
        return " to ".join(dict.fromkeys([self.releases[0], self.releases[-1]]))


@lru_cache(4096)
def compute_short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:SHORT_HASH_LENGTH]


@lru_cache(64)
def normalize_policy_lines(policy: str) -> list[str]:
    """Return the non-blank lines of `policy`, with whitespace collapsed."""
    return [line for raw in policy.splitlines() if (line := " ".join(raw.split()))]


def get_releases() -> list[str]:
    return list(_load_data("releases")["commits"])


def find_release(commit: str | None) -> str | None:
    """Return the release that `commit` identifies: a tag, or a hash of at least seven digits."""
    revision = (commit or "").strip().lower()
    for tag, commit_hash in _load_data("releases")["commits"].items():
        is_hash_prefix = len(revision) >= 7 and commit_hash.startswith(revision)
        if is_hash_prefix or revision in (tag, tag.removeprefix("v")):
            return str(tag)
    return None


@cache
def list_task_versions(
    major_version: int | None = 1, language: str | None = None
) -> list[TaskVersion]:
    """List the versions of every domain in `language`, by default English, oldest first.

    Args:
        major_version: That of tau2, or None for all. One release of 2.0 has several versions of
            a domain, such as the English pack's and the domain directory's, which comes last.
        language: A language of tau2 2.0.
    """
    names = {1: ["releases"], 2: ["releases_2"]}.get(major_version or 0, ["releases", "releases_2"])
    return [
        TaskVersion(
            entry["domain"],
            tuple(entry["releases"]),
            _parse_task_fingerprints(entry["tasks"]),
            language or "en",
        )
        for name in names
        for entry in _load_data(name)["versions"]
        if entry.get("language", "en") == (language or "en")
    ]


def _parse_task_fingerprints(text: str) -> dict[str, tuple[str, str]]:
    records = (record.split(":") for record in text.split())
    return {id_hash: (grading_hash, text_hash) for id_hash, grading_hash, text_hash in records}


def get_base_task_hashes(domain: str) -> set[str]:
    """Return the short hashes of the base split's task ids, or none if `domain` is custom."""
    versions = [
        version for version in list_task_versions() if version.domain == get_task_set_name(domain)
    ]
    return set(versions[-1].tasks) if versions else set()


def find_split(domain: str, task_ids: Iterable[str]) -> str | None:
    """Return `train` or `test` if `task_ids` are exactly that split of an upstream domain."""
    splits = _load_data("releases")["splits"].get(get_task_set_name(domain), {})
    digest = compute_short_hash("\n".join(sorted(task_ids)))
    return next((name for name, expected in splits.items() if digest == expected), None)


def get_policy_hashes(domain: str) -> list[str] | None:
    """Return the short hashes of an English policy's lines, if every release has that one."""
    lines: str | None = _load_data("releases")["policies"].get(domain)
    return lines.split() if lines else None


def list_policy_versions(
    domain: str, language: str | None, retrieval: str | None
) -> list[tuple[str, list[str]]]:
    """List the releases and line hashes of each upstream policy that such a run can have.

    Args:
        domain: The run's domain.
        language: Its language. Without localized data, a run has the English policy.
        retrieval: The name of banking's retrieval configuration, which selects the policy.
    """
    english = get_policy_hashes(domain)
    versions = [("every release", english)] if english else []
    if english and language in (None, "en"):
        return versions
    return versions + [
        (entry["releases"], entry["lines"].split())
        for entry in _load_data("policies")["policies"]
        if entry["domain"] == domain
        and (language or "en") in entry["languages"]
        and retrieval in entry.get("retrieval", [retrieval])
    ]


@cache
def _load_data(name: str) -> dict[str, Any]:
    """Only `releases` is needed for every study, so the larger files are separate."""
    return tomllib.loads(files("taulens.grading").joinpath(f"{name}.toml").read_text("utf-8"))
