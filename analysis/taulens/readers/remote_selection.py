"""Select the files of a remote directory that a study can use, to avoid downloading the rest."""

from collections.abc import Collection
from pathlib import Path

from taulens.readers import tau2
from taulens.readers.domain_directory import MANIFEST_FILE, TASKS_FILE
from taulens.readers.sources import ARCHIVE_NAME, INVENTORY_DIRECTORY, RUN_FILE_NAME

_SIDE_FILE_SUFFIXES = (".toml", ".md", ".ipynb")
"""Those of a `study.toml`, a domain's files and a report's sections."""


def select_usable_files(paths: Collection[Path]) -> list[Path]:
    """Return `paths` without audio, logs and the `artifacts/` directory of each run."""
    artifact_directories = {
        path.with_name(tau2.ARTIFACTS_DIRECTORY)
        for path in paths
        if path.name.startswith(tau2.RESULTS_FILE)
    }
    # The audit verifies the hash of every file of an episode package or a domain with a manifest.
    hashed_directories = {
        path.parent.parent for path in paths if path.parent.name == INVENTORY_DIRECTORY
    } | {
        path.parent
        for path in paths
        if path.name == MANIFEST_FILE and path.with_name(TASKS_FILE) in paths
    }
    return [
        path
        for path in paths
        if not hashed_directories.isdisjoint(path.parents)
        or (_has_usable_suffix(path) and artifact_directories.isdisjoint(path.parents))
    ]


def _has_usable_suffix(path: Path) -> bool:
    return path.suffix.lower() in _SIDE_FILE_SUFFIXES or any(
        pattern.search(path.name) for pattern in (RUN_FILE_NAME, ARCHIVE_NAME)
    )
