"""Choose what the tasks and policy of each run or domain directory are compared with."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import NotChecked, Outcome
from taulens.grading.releases import TaskVersion
from taulens.study.domain_snapshot import (
    DirectorySnapshot,
    DomainSnapshot,
    TaskDefinitions,
    build_run_snapshots,
)
from taulens.study.study import Study


@dataclass(frozen=True, eq=False)
class Comparison:
    """A snapshot with its baselines. Runs that would give equal outcomes share one instance."""

    snapshot: DomainSnapshot
    versions: Sequence[TaskVersion]
    references: Mapping[DomainSnapshot, str]
    """Each baseline snapshot, with its display name."""
    uses_upstream_policy: bool


def map_comparisons(
    inputs: AuditInputs,
    compare: Callable[[Comparison], Iterable[Outcome]],
    *,
    requires_baseline: bool = False,
) -> Iterator[Outcome]:
    """Yield the outcomes of `compare` for every file, with one call per distinct comparison.

    Args:
        inputs: The runs and domain directories.
        compare: Yields the outcomes of one comparison.
        requires_baseline: Whether a file without any outcome is reported as not checked.
    """
    list_outcomes = cache(lambda comparison: list(compare(comparison)))
    for path, comparison in inputs.compute_once(_list_comparisons):
        outcomes = list_outcomes(comparison)
        yield from (replace(outcome, path=path) for outcome in outcomes)
        if requires_baseline and not outcomes:
            yield NotChecked(path, "There is nothing to hold it against.")


def _list_comparisons(inputs: AuditInputs) -> list[tuple[Path, Comparison]]:
    study, snapshots = inputs.study, list[DomainSnapshot](inputs.domains)
    if study.runs.height:
        runs = inputs.runs
        paths = [runs.paths[key] for key in runs.headers["sha256"]]
        snapshots += build_run_snapshots(runs.headers, runs.tasks, "sha256", paths)
    references = list(map(DirectorySnapshot.from_directory, study.artifacts.references))
    earlier: dict[TaskDefinitions, DomainSnapshot] = {}
    distinct: dict[object, Comparison] = {}
    comparisons = []
    for snapshot in snapshots:
        # The choice of a peer can change whenever `earlier` grows.
        key = snapshot.tasks, snapshot.recorded_policy, snapshot.retrieval, len(earlier)
        if key not in distinct:
            is_directory = isinstance(snapshot, DirectorySnapshot)
            candidates = references if is_directory else [*references, *inputs.domains]
            distinct[key] = _choose_baselines(snapshot, candidates, earlier.values(), study)
        comparisons.append((snapshot.path, distinct[key]))
        earlier.setdefault(snapshot.tasks, snapshot)
    return comparisons


def _choose_baselines(
    snapshot: DomainSnapshot,
    candidates: Sequence[DomainSnapshot],
    earlier: Collection[DomainSnapshot],
    study: Study,
) -> Comparison:
    """Use the matching `candidates` or, without any, upstream and the closest of `earlier`."""
    tasks, tags = snapshot.tasks, set(study.artifacts.reference_releases)
    versions = [v for v in (tasks.list_versions(None) if tags else ()) if tags & set(v.releases)]
    # A release of 2.0 has several variants of a task set, of which a run has one.
    versions.sort(key=lambda version: -len(tasks.compare(version.all_tasks).grading))
    versions = list({version.name: version for version in versions}.values())
    references = _select_same_task_set(tasks, candidates)
    uses_upstream = not references
    if uses_upstream:
        versions = versions or tasks.nearest_versions[-1:]
        # With one peer each, n runs give n comparisons.
        peers = [
            peer
            for peer in _select_same_task_set(tasks, earlier)
            if {tasks.major_version, peer.tasks.major_version} != {1, 2}
        ]
        if peers:
            references = [max(peers, key=lambda peer: _measure_similarity(tasks, peer.tasks))]
    names = {other: study.provenance.get_relative_name(other.path) for other in references}
    return Comparison(snapshot, versions, names, uses_upstream)


def _select_same_task_set(
    tasks: TaskDefinitions, snapshots: Iterable[DomainSnapshot]
) -> list[DomainSnapshot]:
    """Translations differ by design, so only `snapshots` in the same language are selected."""
    return [
        snapshot
        for snapshot in snapshots
        if snapshot.tasks.language == tasks.language
        and tasks.is_same_task_set(snapshot.domain, snapshot.tasks.fingerprints)
    ]


def _measure_similarity(tasks: TaskDefinitions, other: TaskDefinitions) -> tuple[bool, int]:
    return other.domain == tasks.domain, len(other.rows.keys() & tasks.rows.keys())
