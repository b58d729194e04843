"""The distinct task sets of a study, whether embedded in runs or read from domain directories."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from taulens.core.errors import InputError
from taulens.core.formatting import format_count, format_list
from taulens.core.notes import Note
from taulens.core.struct_frames import build_frame
from taulens.readers.domain_directory import TASKS_FILE, DomainDirectory
from taulens.store.schema import TaskRow
from taulens.store.score_rows import build_task_row
from taulens.study.run_notes import SYNTHETIC, SYNTHETIC_CODE
from taulens.study.signals import attach_signals
from taulens.study.study import Study

ALL_SPLITS = "all"
NO_TASKS_NOTE = Note("no-tasks", "Nothing can be counted: the run defines no task.")

_DEFAULT_SPLIT = "base"


@dataclass
class TaskSet:
    """Tasks of one domain, with the runs and directories that have exactly these tasks."""

    domain: str
    tasks: pl.DataFrame
    """Rows of the `tasks` table, with their signals."""
    label: str = ""
    """Unique within a study."""
    runs: list[str] = field(default_factory=list)
    directories: list[str] = field(default_factory=list)
    splits: dict[str, list[str]] = field(default_factory=dict)
    """The task ids of each split of its directory."""
    synthetic: bool = False
    language: str = "en"
    notes: list[Note] = field(default_factory=list)

    @cached_property
    def version(self) -> str:
        """A hash of the task ids and how they are graded, which ignores the instructions' text."""
        grading_hashes = sorted(self.tasks["task_id", "grading_hash"].rows())
        if self.tasks["communicate_judged"].any():
            grading_hashes.append(("judged", self.language))
        return hashlib.sha256(ascii(grading_hashes).encode()).hexdigest()[:6]


def list_task_sets(study: Study, split: str | None = None) -> list[TaskSet]:
    """List each task set once, sorted by domain.

    Args:
        study: The runs and domain directories.
        split: The split to read from each directory, or `all`. By default `base`, if it exists.
    """
    directories = study.artifacts.domains
    if split and not directories:
        raise InputError(f"`split` requires a domain directory among the paths; got {split!r}.")
    if study.runs.is_empty() and not directories:
        raise InputError("No tasks found: pass runs, or a domain directory with a tasks.json.")
    candidates = [_read_task_set(directory, study, split) for directory in directories]
    candidates += _iter_embedded_task_sets(study)
    by_version: dict[tuple[str, str], TaskSet] = {}
    for candidate in candidates:
        task_set = by_version.setdefault((candidate.domain, candidate.version), candidate)
        if task_set is not candidate:
            task_set.runs += candidate.runs
            task_set.directories += candidate.directories
    task_sets = sorted(by_version.values(), key=lambda task_set: task_set.domain)
    _assign_labels(task_sets)
    return task_sets


def _assign_labels(task_sets: list[TaskSet]) -> None:
    defined = [task_set for task_set in task_sets if task_set.tasks.height]
    version_counts = Counter((task_set.domain, task_set.language) for task_set in defined)
    is_multilingual = any(task_set.language != "en" for task_set in defined)
    for task_set in task_sets:
        details = [task_set.language] * is_multilingual
        if task_set.tasks.is_empty():
            details = ["no tasks"]
        elif version_counts[task_set.domain, task_set.language] > 1:
            details += [format_count(task_set.tasks.height, "task"), task_set.version]
        task_set.label = task_set.domain + f" ({', '.join(details)})" * bool(details)


def _iter_embedded_task_sets(study: Study) -> Iterator[TaskSet]:
    if study.runs.is_empty():
        return
    task_hashes = study.signals.group_by("run").agg(
        task_hashes=pl.struct("task_id", "grading_hash", "communicate_judged").hash().sort()
    )
    groups = (
        study.runs.select("run", "domain", "synthetic", pl.col("language").fill_null("en"))
        .join(task_hashes, on="run", how="left", maintain_order="left")
        .group_by("domain", "language", "task_hashes", maintain_order=True)
        .agg("run", pl.col("synthetic").first())
    )
    first_runs = pl.col("run").is_in(groups["run"].list.first().implode())
    tasks_by_run = study.signals.filter(first_runs).partition_by("run", as_dict=True)
    for domain, language, runs, synthetic in groups[
        "domain", "language", "run", "synthetic"
    ].rows():
        tasks = tasks_by_run.get((runs[0],), study.signals.clear()).drop("run")
        notes = [Note(SYNTHETIC_CODE, SYNTHETIC)] if synthetic else []
        if tasks.is_empty():
            notes.append(NO_TASKS_NOTE)
        yield TaskSet(domain, tasks, runs=runs, synthetic=synthetic, language=language, notes=notes)


def _read_task_set(directory: DomainDirectory, study: Study, split: str | None) -> TaskSet:
    tasks = directory.read_tasks()
    splits = directory.read_splits(tasks)
    if split not in (None, ALL_SPLITS, *splits):
        choices = format_list(map(repr, [*splits, ALL_SPLITS]), 8)
        raise InputError(f"{directory.path}: `split` must be one of {choices}; got {split!r}.")
    split = split or _DEFAULT_SPLIT
    task_ids = set(splits[split]) if split in splits else {str(task.id) for task in tasks}
    notes = []
    if len(task_ids) < len(tasks):
        message = f"The split {split}: {len(task_ids):,} of the directory's {len(tasks):,} tasks."
        notes.append(Note("task-split", message))
    tasks_file = directory.resolved_path / TASKS_FILE
    if tasks_file.is_file() and tasks_file not in directory.list_task_files():
        message = f"Read from tasks/, as tau2 does, and not from {TASKS_FILE}."
        notes.append(Note("unused-tasks-file", message))
    rows = build_frame(TaskRow, [build_task_row(t) for t in tasks if str(t.id) in task_ids])
    signals = attach_signals(
        rows.with_columns(domain=pl.lit(directory.name)),
        study.options.tool_types,
        study.annotations.replays,
    )
    return TaskSet(
        directory.name, signals, directories=[str(directory.path)], splits=splits, notes=notes
    )
