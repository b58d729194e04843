"""Check which version of the tasks, policy and data an input has, and how it differs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from taulens.analyses.audit.baselines import Comparison, map_comparisons
from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.differences import (
    diff_database_copies,
    diff_databases,
    diff_lines,
    diff_task,
)
from taulens.analyses.audit.distinct import map_distinct_rows
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Examined, Finding, Outcome
from taulens.analyses.audit.run_files import RunFiles
from taulens.core.formatting import format_count, format_list
from taulens.grading.modes import MODES, is_solo
from taulens.grading.releases import (
    TaskVersion,
    compute_short_hash,
    list_policy_versions,
    normalize_policy_lines,
)
from taulens.study.domain_snapshot import ChangedTasks, DirectorySnapshot, DomainSnapshot

_WORK_ORDER = r"\n\n# Callback order\n\n\{\n(  .*\n)*\}$"
"""Intake appends each task's work order to the policy, as indented JSON."""


@register_check(
    "task-release",
    "note",
    Scope.RUN | Scope.DOMAIN,
    "Scores on other versions of these tasks are not comparable.",
)
def check_task_release(inputs: AuditInputs) -> Iterator[Outcome]:
    return map_comparisons(inputs, _detect_release)


def _detect_release(comparison: Comparison) -> Iterator[Outcome]:
    path, tasks = comparison.snapshot.path, comparison.snapshot.tasks
    nearest = tasks.nearest_versions
    if not nearest or tasks.compare(nearest[-1].all_tasks).grading:
        return
    version, latest = nearest[-1], tasks.upstream_versions[-1]
    releases = TaskVersion(version.domain, (*nearest[0].releases, *version.releases), {}).name
    shared_count, task_count = tasks.count_shared(version.all_tasks), len(tasks.rows)
    subject = (
        "Its tasks"
        if shared_count == task_count
        else f"{shared_count:,} of its {task_count:,} tasks"
    )
    message = f"{subject} are graded as those of {version.domain} in {releases}."
    if latest.name != version.name and (changed := tasks.compare(latest.all_tasks).grading):
        message += f" In {latest.releases[-1]}, {len(changed):,} of them are graded differently."
        yield Finding(path, message, len(changed), evidence=[format_list(changed, 30)])
    else:
        yield Examined(path, message)


@register_check(
    "task-drift",
    "warning",
    Scope.RUN | Scope.DOMAIN,
    "Scores are not comparable where grading differs. New wording can move them too.",
)
def check_task_drift(inputs: AuditInputs) -> Iterator[Outcome]:
    return map_comparisons(inputs, _compare_tasks, requires_baseline=True)


def _compare_tasks(comparison: Comparison) -> Iterator[Outcome]:
    snapshot = comparison.snapshot
    path, tasks = snapshot.path, snapshot.tasks
    for version in comparison.versions:
        changed, shared_count = (
            tasks.compare(version.all_tasks),
            tasks.count_shared(version.all_tasks),
        )
        yield from _report_changed_tasks(path, version.name, changed, shared_count)
    for reference, name in comparison.references.items():
        if tasks.major_version == 2 and tasks.is_unchanged_2_0 and reference.tasks.is_unchanged_2_0:
            yield Examined(path)  # The English pack replaces some of the directory's tasks.
            continue
        before, after = reference.tasks.rows, tasks.rows
        changed = tasks.compare(reference.tasks.fingerprints)
        shared_count = len(before.keys() & after.keys())
        fields = [
            f"task {task_id}: {change}"
            for task_id in changed.grading
            if task_id in before
            for change in diff_task(before[task_id], after[task_id]).get("grading", ())
        ]
        yield from _report_changed_tasks(path, name, changed, shared_count, fields)
        are_directories = all(isinstance(s, DirectorySnapshot) for s in (snapshot, reference))
        if are_directories and (unshared := before.keys() ^ after.keys()):
            message = (
                f"It keeps {shared_count:,} of the {len(before):,} tasks of {name}, drops "
                f"{len(before) - shared_count:,} and adds {len(after) - shared_count:,}."
            )
            yield Finding(path, message, len(unshared), severity="note")


def _report_changed_tasks(
    path: Path, baseline: str, changed: ChangedTasks, shared_count: int, fields: Sequence[str] = ()
) -> Iterator[Outcome]:
    if any(changed):
        lists = {"Graded differently": changed.grading, "Worded differently": changed.text}
        lines = [f"{title}: {format_list(ids, 30)}" for title, ids in lists.items() if ids]
        yield Finding(
            path,
            f"Against {baseline}, {len(changed.grading):,} of "
            f"{format_count(shared_count, 'shared task')} differ in grading, and "
            f"{len(changed.text):,} more in wording alone.",
            len(changed.grading or changed.text),
            evidence=[*lines, *fields],
            severity=None if changed.grading else "note",
        )
    elif shared_count:
        yield Examined(path)


@register_check(
    "policy-drift",
    "warning",
    Scope.RUN | Scope.DOMAIN,
    "The agent followed other rules, so the scores are not comparable.",
)
def check_policy_drift(inputs: AuditInputs) -> Iterator[Outcome]:
    if inputs.study.runs.height:
        yield from _compare_simulation_policies(inputs.runs)
    yield from map_comparisons(inputs, _compare_policies, requires_baseline=True)


def _compare_simulation_policies(runs: RunFiles) -> Iterator[Outcome]:
    policies = pl.col("simulation_policies").list.eval(pl.element().str.replace(_WORK_ORDER, ""))
    # These policies quote documents: the task's, or the translations that the header lacks.
    retrieval = pl.col("retrieval").str.json_path_match("$.name")
    quotes_documents = (retrieval == "golden_retrieval") | (
        (retrieval == "full_kb") & (pl.col("language") != "en")
    )
    # A solo run's header has the non-solo policy, so its first simulation is the baseline.
    is_solo_run = pl.col("mode").is_in(list(filter(is_solo, MODES)))
    pairs = (
        runs.headers.remove(quotes_documents)
        .select(
            "sha256",
            stated=pl.when(is_solo_run).then(policies.list.first()).otherwise("policy"),
            actual=policies,
            policy_index=pl.int_ranges(policies.list.len()),
        )
        .explode("actual", "policy_index", empty_as_null=False)
        .filter(pl.col("stated") != "", pl.col("stated") != pl.col("actual"))
    )
    changes = map_distinct_rows(pairs, ["stated", "actual"], diff_lines, pl.List(pl.String))
    changed = pairs.select("sha256", "policy_index").with_columns(changes=changes)
    yield from runs.report(
        changed.filter(pl.col("changes").list.len() > 0).join(
            runs.simulations, on=["sha256", "policy_index"], maintain_order="left_right"
        ),
        "Simulations that ran on another policy than the run states: {count:,}.",
        by=["policy_index"],
        evidence=pl.col("changes").first(),
    )


def _compare_policies(comparison: Comparison) -> Iterator[Outcome]:
    snapshot = comparison.snapshot
    if not (policy := snapshot.read_policy(snapshot.domain)):
        return
    if comparison.uses_upstream_policy and (candidates := _list_upstream_policies(snapshot)):
        changes = min((_diff_line_hashes(hashes, policy) for _, hashes in candidates), key=len)
        yield _report_changed_lines(snapshot.path, "upstream's", changes)
    for reference, name in comparison.references.items():
        # A renamed domain, such as telecom-workflow, is meant to have another policy.
        is_comparable = (
            isinstance(reference, DirectorySnapshot) or reference.domain == snapshot.domain
        )
        if is_comparable and (baseline := reference.read_policy(snapshot.domain)):
            yield _report_changed_lines(snapshot.path, name, diff_lines(baseline, policy))


def _list_upstream_policies(snapshot: DomainSnapshot) -> list[tuple[str, list[str]]]:
    settings, versions = (
        (snapshot.tasks.language, snapshot.retrieval),
        snapshot.tasks.upstream_versions,
    )
    policies = list_policy_versions(snapshot.domain, *settings)
    # Telecom's tasks have several policies, so they do not identify one.
    if not policies and versions and versions[0].domain != "telecom":
        return list_policy_versions(versions[0].domain, *settings)
    return policies


def _diff_line_hashes(expected: list[str], policy: str) -> list[str]:
    lines = normalize_policy_lines(policy)
    actual = list(map(compute_short_hash, lines))
    changes = [f"+ {line}" for line, key in zip(lines, actual, strict=True) if key not in expected]
    removed_count = (Counter(expected) - Counter(actual)).total()
    changes += ["- (a line of upstream's; pass --reference to see it)"] * removed_count
    if actual != expected and not changes:
        return ["+ (upstream's lines, reordered or repeated)"]
    return changes


def _report_changed_lines(path: Path, baseline: str, changes: Sequence[str]) -> Outcome:
    if not changes:
        return Examined(path)
    added_count = sum(line.startswith("+") for line in changes)
    message = (
        f"Against {baseline}, its policy adds {format_count(added_count, 'line')} and removes "
        f"{len(changes) - added_count:,}."
    )
    return Finding(path, message, len(changes), evidence=list(dict.fromkeys(changes)))


@register_check("data-drift", "warning", Scope.DOMAIN, "The same calls can give other results.")
def check_data_drift(inputs: AuditInputs) -> Iterator[Outcome]:
    yield from map_comparisons(inputs, _compare_databases)
    for snapshot in inputs.domains:
        for subject, changes in diff_database_copies(snapshot).items():
            yield _report_changed_values(snapshot.path, subject, changes)


def _compare_databases(comparison: Comparison) -> Iterator[Outcome]:
    snapshot = comparison.snapshot
    for reference, name in comparison.references.items():
        if isinstance(snapshot, DirectorySnapshot) and isinstance(reference, DirectorySnapshot):
            for database, changes in diff_databases(reference, snapshot).items():
                subject = f"{database} against that of {name}"
                yield _report_changed_values(snapshot.path, subject, changes)


def _report_changed_values(path: Path, subject: str, changes: Sequence[str]) -> Outcome:
    if not changes:
        return Examined(path, f"The same content: {subject}.")
    message = f"{format_count(len(changes), 'value')} differ in {subject}."
    return Finding(path, message, len(changes), evidence=changes)
