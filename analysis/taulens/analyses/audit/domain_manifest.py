"""Check a domain directory against its `manifest.json`."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Examined, Finding, NotChecked, Outcome
from taulens.core.formatting import format_list
from taulens.grading.releases import find_release
from taulens.study.domain_snapshot import DirectorySnapshot, TaskDefinitions


@register_check(
    "manifest-mismatch", "error", Scope.DOMAIN, "The files are not those that were released."
)
def check_manifests(inputs: AuditInputs) -> Iterator[Outcome]:
    for snapshot in inputs.domains:
        path, task_count = snapshot.directory.manifest_path, len(snapshot.tasks.rows)
        if not (manifest := snapshot.directory.read_manifest()):
            yield NotChecked(snapshot.path, f"It has no {path.name}.")
            continue
        yield from _verify_hashes(snapshot, manifest.files)
        if manifest.task_count not in (None, task_count):
            message = f"It counts {manifest.task_count:,} tasks; the directory has {task_count:,}."
            yield Finding(path, message)


def _verify_hashes(snapshot: DirectorySnapshot, expected: Mapping[str, str]) -> Iterator[Outcome]:
    path, actual = snapshot.directory.manifest_path, snapshot.directory.hash_files()
    absent = []
    for name, expected_hash in expected.items():
        actual_hash = actual.get(Path(name).as_posix())
        if not actual_hash:
            absent.append(name)
        elif actual_hash == expected_hash.lower().removeprefix("sha256:"):
            yield Examined(snapshot.path / name, f"{name} verifies.")
        else:
            yield Finding(
                snapshot.path / name,
                f"{name} does not have the hash that {path.name} lists.",
                evidence=[f"listed {expected_hash}", f"found {actual_hash}"],
            )
    if absent:
        message = f"It lists {format_list(absent, 6)}, which the directory lacks."
        yield Finding(path, message, len(absent), severity="warning")
    if not expected:
        yield NotChecked(path, "It lists no hashes under `files`.")


@register_check(
    "upstream-pin", "warning", Scope.DOMAIN, "The pin does not say which tasks these are."
)
def check_upstream_pins(inputs: AuditInputs) -> Iterator[Outcome]:
    for snapshot in inputs.domains:
        manifest = snapshot.directory.read_manifest()
        if manifest and manifest.upstream_commit:
            path = snapshot.directory.manifest_path
            yield _verify_pin(path, manifest.upstream_commit, snapshot.tasks)


def _verify_pin(path: Path, commit: str, tasks: TaskDefinitions) -> Outcome:
    tag = find_release(commit)
    if not tag or not tasks.upstream_versions:
        return NotChecked(path, "The pin is no release, or the tasks are not upstream's.")
    changes = [tasks.compare(v.tasks) for v in tasks.upstream_versions if tag in v.releases]
    # If the release has no version of this domain, every task differs from it.
    changed = [i for c in changes for i in (*c.grading, *c.text)] if changes else list(tasks.rows)
    if not changed:
        return Examined(path)
    message = f"It pins {tag}, from which {len(changed):,} of its {len(tasks.rows):,} tasks differ."
    return Finding(path, message, len(changed), evidence=[format_list(changed, 30)])
