"""Divide a study into jobs, run them, and combine their results into a replay file."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from itertools import batched

from taulens.core.errors import InputError, TaulensError
from taulens.core.executors import create_executor, get_process_count, iter_with_progress
from taulens.core.filesystem import StrPath
from taulens.core.formatting import format_list
from taulens.core.notes import Note, warn_note
from taulens.grading.domains import get_task_set_name
from taulens.grading.tasks import Task
from taulens.readers.domain_directory import DomainDirectory
from taulens.readers.replay_files import (
    REPLAY_FORMAT,
    REPLAY_VERSION,
    ReplayedRun,
    ReplayedSimulation,
    ReplayFile,
)
from taulens.replay.jobs import Job, JobResult, RunPart, run_job
from taulens.store.cache import get_run_index
from taulens.study.artifacts import find_domain_directories
from taulens.study.study import Study

_MIN_JOB_SIZE = 400
"""Importing tau2 and loading a database take as long as replaying this many simulations."""
_MAX_JOB_SIZE = 6_000
_MAX_REASONS = 3

type _TasksByDomain = Mapping[str, Mapping[str, Task]]


def replay_study(study: Study, python: str, timeout: float, tasks: Sequence[StrPath]) -> ReplayFile:
    """Replay every stored simulation of `study`, duplicates included, and each task."""
    study.store.verify_hashes(study.provenance.files)
    parts = list(_iter_run_parts(study, _read_other_tasks(study, tasks)))
    jobs = _build_jobs(study, parts, Job(python, timeout))
    executor = study.store.executor
    context = nullcontext(executor) if executor else create_executor(len(jobs), uses_processes=True)
    with context as workers:
        futures = [workers.submit(run_job, job) for job in jobs]
        try:
            for future in iter_with_progress(futures, "Replaying", cancel=executor is not None):
                future.result()
        except BrokenExecutor:
            raise TaulensError(
                "A process of the replay was terminated, as by a lack of memory."
            ) from None
    return _combine_results([future.result() for future in futures], parts)


def _read_other_tasks(study: Study, paths: Sequence[StrPath]) -> _TasksByDomain:
    """Return the tasks to re-grade on, by the name of their task set and their id."""
    names = set(map(get_task_set_name, study.runs["domain"]))
    directories: dict[str, DomainDirectory] = {}
    for path in paths:
        if not (candidates := find_domain_directories(path)):
            raise InputError(f"`tasks` must be a domain directory or a tasks.json; got {path}.")
        matches = {n: d for d in candidates if (n := get_task_set_name(d.name)) in names}
        if not matches:
            raise InputError(
                f"{path}: the directory of the tasks must be named after the domain of a run, "
                f"{format_list(sorted(names))}; got {format_list(d.name for d in candidates)}."
            )
        directories |= matches
    return {name: {str(t.id): t for t in d.read_tasks()} for name, d in directories.items()}


def _iter_run_parts(study: Study, other_tasks: _TasksByDomain) -> Iterator[RunPart]:
    """Yield one part per stored run. Equal domains are adjacent, to share their database."""
    directories = {get_task_set_name(d.name): d for d in study.artifacts.domains}
    read_tasks = cache(DomainDirectory.read_tasks)
    uses_directory = set(study.notes.filter(code="tasks-from-directory")["run"])
    origins = study.tables.origins.join(study.runs["run", "domain"], "run").sort("domain", "sha256")
    for rows in origins.partition_by("sha256"):
        run, key, domain = rows["run", "sha256", "domain"].row(0)
        name = get_task_set_name(domain)
        task_ids = set(study.tasks.filter(run=run)["task_id"])
        tasks = read_tasks(directories[name]) if run in uses_directory else ()
        yield RunPart(
            key,
            domain,
            dict(rows.sort("position")["position", "simulation_id"].rows()),
            study.store.headers.filter(sha256=key)["task_ids_valid"].item(),
            [task for task in tasks if str(task.id) in task_ids],
            {id: task for id, task in other_tasks.get(name, {}).items() if id in task_ids},
        )


def _build_jobs(study: Study, parts: Sequence[RunPart], template: Job) -> list[Job]:
    """Give each job an equal share of every domain, as their costs differ."""
    total = sum(len(part.simulation_ids) for part in parts)
    process_count = get_process_count()
    rounds = math.ceil(total / (process_count * _MAX_JOB_SIZE))
    job_count = max(min(process_count * rounds, total // _MIN_JOB_SIZE), 1)
    jobs = [replace(template, files={}, task_sets=[]) for _ in range(job_count)]
    sizes = [0] * job_count
    for part in parts:
        # Every job that gets a piece of a file reads all of it.
        piece_count = math.ceil(len(part.simulation_ids) * job_count / total)
        piece_size = math.ceil(len(part.simulation_ids) / piece_count)
        pieces = batched(part.simulation_ids.items(), piece_size, strict=False)
        indexes = sorted(range(job_count), key=sizes.__getitem__)
        for index, piece in zip(indexes, pieces, strict=False):
            runs = jobs[index].files.setdefault(study.store.sources[part.key], {})
            runs[get_run_index(part.key)] = replace(part, simulation_ids=dict(piece))
            sizes[index] += len(piece)
    jobs[-1].task_sets = [(d.name, d.read_tasks()) for d in study.artifacts.domains]
    return jobs


def _combine_results(results: Sequence[JobResult], parts: Sequence[RunPart]) -> ReplayFile:
    simulations = defaultdict[str, list[ReplayedSimulation]](list)
    tool_types = defaultdict[str, dict[str, bool]](dict)
    for result in results:
        for key, records in result.simulations.items():
            simulations[key] += records
        for domain, types in result.tool_types.items():
            tool_types[domain] |= types
    tasks = {key: task for result in results for key, task in result.tasks.items()}
    errors = [record.error for records in simulations.values() for record in records]
    if not tasks and all(errors):
        reasons = dict.fromkeys(
            filter(None, [*errors, *(e for r in results for e in r.task_errors)])
        )
        reason = "; ".join(list(reasons)[:_MAX_REASONS]) or "no simulation is stored"
        raise InputError(f"Nothing was replayed: {reason}.")
    task_errors = Counter(error for result in results for error in result.task_errors)
    for error, count in sorted(task_errors.items())[:_MAX_REASONS]:
        warn_note(Note("not-replayed", f"Tasks without a do-nothing verdict, {count:,}: {error}."))
    unreproduced = {key for result in results for key in result.unreproduced_tasks}
    return ReplayFile(
        REPLAY_FORMAT,
        REPLAY_VERSION,
        next(result.tau2 for result in results if result.tau2),
        {domain: dict(sorted(types.items())) for domain, types in sorted(tool_types.items())},
        [tasks[key] for key in sorted(tasks.keys() - unreproduced)],
        [
            ReplayedRun(
                part.key,
                bool(part.other_tasks),
                sorted(simulations[part.key], key=lambda record: record.position),
            )
            for part in parts
        ],
    )
