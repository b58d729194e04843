"""Replay a part of a study. This module runs in the executor's workers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import batched
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from taulens.grading.modes import is_solo
from taulens.grading.outcomes import is_pass, normalize_ending
from taulens.grading.tasks import InitialState, Task, hash_grading, hash_task_text
from taulens.readers import formats, voice
from taulens.readers.archives import Document, iter_documents
from taulens.readers.errors import NotARunError
from taulens.readers.python_json import decode_json
from taulens.readers.records import Message, Run, Simulation
from taulens.readers.replay_files import ReplayedSimulation, ReplayedTask
from taulens.readers.secrets import Redactor, collect_strings
from taulens.readers.sources import Source
from taulens.replay import cases
from taulens.replay.client import Case, CaseResult, WorkerClient
from taulens.store.run_row import build_run_row

_REQUEST_SIZE = 500
"""A timeout repeats the rest of its request, and each request ends with a check of the database."""

type TaskKey = tuple[str, str]
"""A domain and a task's `grading_hash`."""


@dataclass
class RunPart:
    """The simulations of one stored run that a job replays."""

    key: str
    domain: str
    simulation_ids: dict[int, str]
    """By position in the file."""
    has_valid_task_ids: bool
    directory_tasks: Sequence[Task] = ()
    """The tasks to use if the file has none."""
    other_tasks: Mapping[str, Task] = field(default_factory=dict)
    """The tasks to re-grade on, by id."""


@dataclass
class Job:
    python: str
    timeout: float
    files: dict[Source, dict[int, RunPart]] = field(default_factory=dict)
    """The parts of each file, by the index of their run in it."""
    task_sets: list[tuple[str, list[Task]]] = field(default_factory=list)
    """The domain and tasks of each domain directory."""


@dataclass
class JobResult:
    tau2: dict[str, str] = field(default_factory=dict)
    tool_types: dict[str, dict[str, bool]] = field(default_factory=dict)
    simulations: dict[str, list[ReplayedSimulation]] = field(default_factory=dict)
    """By run key."""
    tasks: dict[TaskKey, ReplayedTask] = field(default_factory=dict)
    unreproduced_tasks: set[TaskKey] = field(default_factory=set)
    """Tasks with a conversation that was not reproduced, so that the environment may be another."""
    task_errors: list[str] = field(default_factory=list)


def run_job(job: Job) -> JobResult:
    result = JobResult()
    with WorkerClient(job.python, job.timeout) as client:
        for source, parts in job.files.items():
            for index, document, run in _iter_runs(source):
                if index in parts:
                    _RunReplayer(client, result, parts[index], run, document).replay_simulations()
        for domain, tasks in job.task_sets:
            _Session(client, result, _build_settings(domain)).add_task_verdicts(tasks)
        result.tau2 = client.tau2
    return result


def _iter_runs(source: Source) -> Iterator[tuple[int, Document, Run]]:
    """Read the file itself, as the cache has neither initial states nor unredacted results."""
    files, index = source.iter_contents(), 0
    with closing(iter_documents(*next(files), files)) as documents:
        for document in documents:
            try:
                runs = formats.read_runs(document, source.column_map, Message, set())
            except NotARunError:
                continue
            for run in runs:
                yield index, document, run
                index += 1


class _LanguageInfo(Struct):
    language_tasks: dict[str, Any]


class _LanguageHeader(Struct):
    info: _LanguageInfo


def _build_settings(domain: str, **values: Any) -> dict[str, Any]:
    defaults: dict[str, Any] = {"options": {}, "language_context": None, "benchmark_version": None}
    return defaults | {"domain": domain} | values


def _read_run_settings(domain: str, run: Run, document: Document) -> dict[str, Any]:
    """Return what tau2 needs to build the environment that `run` had."""
    info, values = run.info, dict[str, Any]()
    if strategy := (info.elicitation or {}).get("strategy"):
        channel = "text" if info.audio_native_config is None else "voice"
        values["options"] = {"strategy": strategy, "channel": channel}
    if info.language_tasks:
        contexts = decode_json(document.data, _LanguageHeader, document.path).info.language_tasks
        values["language_context"] = next(iter(contexts.values()))
        values["benchmark_version"] = info.benchmark and info.benchmark.benchmark_version
    return _build_settings(domain, **values)


@dataclass
class _Session:
    """Sends the cases of one environment, and records what the worker says about it."""

    client: WorkerClient
    result: JobResult
    settings: dict[str, Any]

    def evaluate_cases(self, task_cases: Sequence[tuple[Task, Case]]) -> list[CaseResult]:
        tasks = {id(task): task for task, _ in task_cases}
        indexes = {task_id: index for index, task_id in enumerate(tasks)}
        for task, case in task_cases:
            case.task = indexes[id(task)]
        response = self.client.evaluate_cases(
            self.settings, list(map(cases.encode_task, tasks.values())), [c for _, c in task_cases]
        )
        if response.tool_types:
            self.result.tool_types.setdefault(self.settings["domain"], {}).update(
                response.tool_types
            )
        return response.results

    def add_task_verdicts(self, tasks: Sequence[Task]) -> None:
        """Replay an agent that does nothing on each of `tasks` that has no verdict yet."""
        by_key = {(self.settings["domain"], hash_grading(task)): task for task in tasks}
        pending = [(key, task) for key, task in by_key.items() if key not in self.result.tasks]
        results = self.evaluate_cases([(task, Case()) for _, task in pending])
        for (key, _), outcome in zip(pending, results, strict=True):
            if outcome.error:
                self.result.task_errors.append(outcome.error)
            else:
                self.result.tasks[key] = ReplayedTask(
                    *key, outcome.db_match, all(outcome.assertions_met), outcome.failing_gold_steps
                )


class _Entry(NamedTuple):
    """A simulation that can be replayed."""

    record: ReplayedSimulation
    task: Task
    case: Case
    stored: cases.StoredOutcome
    result_turns: list[int]


class _RunReplayer:
    def __init__(
        self, client: WorkerClient, result: JobResult, part: RunPart, run: Run, document: Document
    ) -> None:
        self._result, self._part, self._run = result, part, run
        self._session = _Session(client, result, _read_run_settings(part.domain, run, document))
        self._tasks = {str(task.id): task for task in run.tasks or part.directory_tasks}
        self._redactor = Redactor()
        self._redactor.register_tasks(msgspec.json.encode(list(self._tasks.values())))
        self._header = build_run_row(run, self._redactor, document.member)
        self._records: list[ReplayedSimulation] = []

    def replay_simulations(self) -> None:
        for batch in batched(self._iter_entries(), _REQUEST_SIZE, strict=False):
            entries = sorted(batch, key=lambda entry: str(entry.task.id))
            results = self._session.evaluate_cases([(e.task, e.case) for e in entries])
            for (record, task, case, stored, turns), outcome in zip(entries, results, strict=True):
                fields = cases.build_replay_fields(outcome, stored, task, case.calls or [], turns)
                for name, value in fields.items():
                    setattr(record, name, value)
                if not (record.error or record.is_reproduced):
                    self._result.unreproduced_tasks.add((self._part.domain, hash_grading(task)))
            self._regrade_entries(entries, results)
        if any(record.error is None for record in self._records):
            self._session.add_task_verdicts(list(self._tasks.values()))
        self._result.simulations[self._part.key] = self._redact_records()

    def _iter_entries(self) -> Iterator[_Entry]:
        for position, simulation in self._run.simulations:
            if simulation_id := self._part.simulation_ids.get(position):
                record = ReplayedSimulation(position=position, simulation_id=simulation_id)
                self._records.append(record)
                entry = self._build_entry(record, simulation)
                if isinstance(entry, str):
                    record.error = entry
                else:
                    yield entry

    def _build_entry(
        self, record: ReplayedSimulation, simulation: Simulation[Message]
    ) -> _Entry | str:
        """Return the entry, or why the simulation cannot be replayed."""
        if simulation.ticks:
            simulation.messages = voice.merge_ticks(simulation.ticks) or simulation.messages
        info = simulation.reward_info
        if not simulation.messages:
            return "no messages are stored"
        if not (self._header.major_version or (info and info.db_check)):
            return "another harness wrote it, whose tools may differ from tau2's"
        has_valid_ids = self._part.has_valid_task_ids
        if not (
            task := cases.find_graded_task(simulation, self._tasks, has_valid_ids=has_valid_ids)
        ):
            return "the file does not say which task it was graded on"
        record.is_task_mismatch = task is not self._tasks.get(str(simulation.task_id))
        reward = info.reward if info else simulation.reward
        passed = is_pass(reward, normalize_ending(simulation.termination_reason))
        stored = cases.read_stored_outcome(simulation, task, passed)
        calls, turns = cases.list_executed_calls(simulation)
        case = Case(0, calls, is_solo(self._header.mode), stored.verdicts)
        return _Entry(record, task, case, stored, turns)

    def _regrade_entries(self, entries: Sequence[_Entry], results: Sequence[CaseResult]) -> None:
        def record_outcome(entry: _Entry, other: Task, outcome: CaseResult) -> None:
            record = entry.record
            record.regraded_passed = cases.compute_regraded_outcome(outcome, entry.stored, other)
            record.is_scenario_changed = _get_scenario(entry.task) != _get_scenario(other)

        pending = []
        for entry, outcome in zip(entries, results, strict=True):
            if outcome.error or not (other := self._part.other_tasks.get(str(entry.task.id))):
                continue
            if hash_grading(other) == hash_grading(entry.task):
                record_outcome(entry, other, outcome)
            else:
                pending.append((entry, other))
        task_cases = [(other, _build_regrading_case(entry.case)) for entry, other in pending]
        for pair, outcome in zip(pending, self._session.evaluate_cases(task_cases), strict=True):
            record_outcome(*pair, outcome)

    def _redact_records(self) -> list[ReplayedSimulation]:
        records, encoded = self._records, msgspec.to_builtins(self._records)
        if self._redactor.scan_texts(collect_strings(encoded, set())):
            records = msgspec.convert(self._redactor.redact(encoded), list[ReplayedSimulation])
        for record in records:
            cases.truncate_texts(record)
        return records


def _build_regrading_case(case: Case) -> Case:
    calls = [
        (requestor, tool, arguments, None) for requestor, tool, arguments, _ in case.calls or ()
    ]
    return msgspec.structs.replace(case, calls=calls)


def _get_scenario(task: Task) -> tuple[str, InitialState]:
    return hash_task_text(task), task.initial_state or InitialState()
