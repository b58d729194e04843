"""Find the files of a Harbor job: its `result.json`, and one in each trial's directory."""

import os
import re
from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path

from msgspec import Raw

from taulens.core.errors import InputError
from taulens.readers.decompression import COMPRESSION_SUFFIX, read_decompressed
from taulens.readers.python_json import SchemaError, decode_json

TRIAL_KEYS = frozenset({"task_name", "trial_name", "agent_info"})
JOB_KEYS = frozenset({"n_total_trials", "stats"})

_RESULT_NAME = re.compile(rf"result\.json{COMPRESSION_SUFFIX}")
_AUXILIARY_NAMES = ("config.json", "lock.json", "job.log")


@dataclass(frozen=True)
class Job:
    """The paths of a job, all of which are below `directory`."""

    directory: Path
    result_files: list[Path]
    """The job's own result, which states the planned trial count. It may be absent."""
    trial_files: list[Path]
    entry_names: Set[str]
    """The entries of `directory` that Harbor wrote."""


def find_trial_file(directory: Path) -> Path | None:
    """Return the result file in `directory`, if that is the directory of a finished trial."""
    files = _list_result_files(directory)
    return next((file for file in files if (_read_keys(file) or set()) >= TRIAL_KEYS), None)


def find_job_directory(path: Path) -> Path | None:
    """Return the job's directory, if `path` is the result of a job or of a trial."""
    keys = (_RESULT_NAME.fullmatch(path.name) and _read_keys(path)) or set()
    if keys >= TRIAL_KEYS:
        return Path(os.path.normpath(path.parent / os.pardir))
    return path.parent if keys >= JOB_KEYS else None


def scan_job(directory: Path) -> Job:
    """List the files of the job in `directory`, which may also contain unrelated entries."""
    trial_files, entry_names = [], set(_AUXILIARY_NAMES)
    for entry in sorted(directory.glob("[!.]*/")):
        # A corrupt result is included, so that reading reports it instead of dropping the trial.
        files = [
            file
            for file in _list_result_files(entry)
            if (keys := _read_keys(file)) is None or keys >= TRIAL_KEYS
        ]
        trial_files += files[:1]
        if files or "trial_name" in (_read_keys(entry / "config.json") or ()):
            entry_names.add(entry.name)
    result_files = [
        file
        for file in _list_result_files(directory)
        if (keys := _read_keys(file)) is None or keys >= JOB_KEYS
    ]
    entry_names.update(file.name for file in result_files)
    return Job(directory, result_files[:1], trial_files, entry_names)


def _list_result_files(directory: Path) -> list[Path]:
    files = (directory / f"result.json{suffix}" for suffix in ("", ".gz", ".zst", ".zstd"))
    return list(filter(os.path.isfile, files))


def _read_keys(path: Path) -> Set[str] | None:
    """Return the top-level keys of a JSON file, or None if it is absent or invalid."""
    try:
        if not path.is_file():
            return None
        return set(decode_json(read_decompressed(path), dict[str, Raw], path))
    except SchemaError:
        return set()
    except InputError, OSError:
        return None
