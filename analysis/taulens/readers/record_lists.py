"""Read one simulation per JSON record: bare, wrapped with its task, or as a NeMo Gym rollout."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from taulens.core.errors import InputError
from taulens.grading.outcomes import INFRA_ERROR
from taulens.grading.tasks import Task
from taulens.readers.interface import InputFile, InputFormat
from taulens.readers.json_records import Record
from taulens.readers.lenient_decoding import decode_leniently
from taulens.readers.python_json import decode_json
from taulens.readers.records import (
    Environment,
    Info,
    Integer,
    MessageOutline,
    Participant,
    Run,
    Simulation,
    bind_type_parameter,
)
from taulens.readers.reward_tables import build_rows, split_runs

_MAX_SCALAR_BYTES = 200

type _Entry = tuple[Simulation[Any], Info, Task | None, str | None]
"""A simulation with its configuration, task and domain."""


class _Config(Struct):
    domain: str | None = None
    agent: str | None = None
    llm_agent: str | None = None
    llm_args_agent: dict[str, Any] | None = None
    user: str | None = None
    llm_user: str | None = None
    llm_args_user: dict[str, Any] | None = None
    max_steps: Integer | None = None
    max_errors: Integer | None = None

    def to_info(self) -> Info:
        return Info(
            Participant(self.agent, _normalize_model(self.llm_agent), self.llm_args_agent),
            Participant(self.user, _normalize_model(self.llm_user), self.llm_args_user),
            Environment(self.domain),
            max_steps=self.max_steps,
            max_errors=self.max_errors,
        )


class _Wrapper[M: MessageOutline](Struct, rename={"rollout": "_ng_rollout_index"}):
    simulation: Simulation[M] | None = None
    result: Simulation[M] | None = None
    task: Task | None = None
    config: _Config | None = None
    domain: str | None = None
    trial: Integer | None = None
    rollout: Integer | None = None
    reward: Any = None


class _TaskContext(Struct):
    task: Task | str | int | None = None
    domain: str | None = None


@dataclass
class _Group:
    info: Info
    tasks: dict[str, list[Task]] = field(default_factory=dict)
    simulations: list[tuple[int, Simulation[Any]]] = field(default_factory=list)


def _normalize_model(name: str | None) -> str | None:
    # NeMo Gym serves the models itself, and passes tau2 a placeholder name.
    return None if name == "dummy" else name


def _has_simulations(file: InputFile) -> bool:
    return any(_is_wrapper(record) or _is_simulation(record) for record in file.records)


def _is_simulation(record: Record) -> bool:
    return (
        record.has_keys("reward_info")
        or record.has_keys("task_id", "messages")
        or record.has_keys("ticks")
    )


def _is_wrapper(record: Record) -> bool:
    values = (bytes(record.fields.get(key, b"")) for key in ("simulation", "result"))
    return any(
        text[:1] == b"{" and (b'"reward_info"' in text or b'"messages"' in text) for text in values
    )


def _is_rollout(record: Record) -> bool:
    """Return whether `record` is a NeMo Gym rollout, with or without a tau2 result."""
    return record.has_keys("_ng_rollout_index") or record.has_keys(
        "responses_create_params", "task"
    )


def _read_simulations(file: InputFile) -> list[Run]:
    """Return one run for each configuration, or for each header record."""
    groups: dict[bytes, _Group] = {}
    header = Info()
    for position, record in enumerate(file.records):
        has_result = _is_wrapper(record)
        if has_result or _is_rollout(record):
            simulation, info, task, domain = _decode_wrapper(
                record, header, file, has_result=has_result
            )
        elif _is_simulation(record):
            simulation, info, task, domain = _decode_bare_simulation(record, header, file)
        elif record.fields.keys() & {"reward", "task", "task_id"}:
            raise InputError(
                f"{record.location}: the record has a task or a reward, but no simulation."
            )
        else:
            if record.has_keys("info"):
                header = decode_json(bytes(record.fields["info"]), Info, record.location)
            continue
        if domain and not (info.environment_info and info.environment_info.domain_name):
            info = msgspec.structs.replace(info, environment_info=Environment(domain))
        group = groups.setdefault(msgspec.json.encode(info, order="sorted"), _Group(info))
        if task:
            simulation.task_id = task.id if simulation.task_id is None else simulation.task_id
            if task not in (versions := group.tasks.setdefault(str(task.id), [])):
                versions.append(task)
        group.simulations.append((position, simulation))
    return [run for group in groups.values() for run in _build_runs(group, file)]


def _decode_wrapper(record: Record, header: Info, file: InputFile, *, has_result: bool) -> _Entry:
    wrapper_type = bind_type_parameter(_Wrapper, file.message_type)
    wrapper = decode_leniently(record.data, wrapper_type, record.location, file.unread_fields)
    simulation = wrapper.simulation or wrapper.result or Simulation()
    if not has_result:
        if wrapper.reward == 1:
            simulation.reward = 1
        else:
            simulation.termination_reason = INFRA_ERROR
    if header.agent_info:
        info = header
    elif wrapper.config:
        info = wrapper.config.to_info()
    else:
        info = header if has_result else _find_only_configuration(file.records, record)
    trials = (simulation.trial, wrapper.trial, wrapper.rollout)
    simulation.trial = next((trial for trial in trials if trial is not None), None)
    return simulation, info, wrapper.task, wrapper.domain


def _decode_bare_simulation(record: Record, header: Info, file: InputFile) -> _Entry:
    simulation = decode_leniently(
        record.data,
        bind_type_parameter(Simulation, file.message_type),
        record.location,
        file.unread_fields,
        requires_messages=record.has_keys("reward_info"),
    )
    context = decode_json(record.data, _TaskContext, record.location)
    task = context.task if isinstance(context.task, Task) else None
    return simulation, header, task, context.domain


def _build_runs(group: _Group, file: InputFile) -> Iterable[Run]:
    # A task that differs between records has no single definition.
    tasks = [versions[0] for versions in group.tasks.values() if len(versions) == 1]
    run = Run(group.info, tasks, group.simulations)
    has_task_ids = all(simulation.task_id is not None for _, simulation in group.simulations)
    if group.info.agent_info or not has_task_ids:
        return [run]
    return _split_by_columns(run, file.records, file.path)


def _find_only_configuration(records: Sequence[Record], rollout: Record) -> Info:
    """Return the file's only configuration, for a failed rollout that has none."""
    encoded = {bytes(record.fields.get("config", b"null")) for record in records} - {b"null"}
    configurations = {
        msgspec.json.encode(decode_json(data, _Config, rollout.location)) for data in encoded
    }
    if len(configurations) != 1:
        raise InputError(
            f"{rollout.location}: the rollout has no result, and no config to assign it to a run."
        )
    return decode_json(encoded.pop(), _Config, rollout.location).to_info()


def _split_by_columns(run: Run, records: Sequence[Record], path: Path) -> Iterator[Run]:
    """Split a run without a header by its records' scalar fields, as for a reward table."""
    positions, simulations = zip(*run.simulations, strict=True)
    cells = [
        {
            key: decode_json(bytes(raw), object, records[position].location)
            for key, raw in records[position].fields.items()
            if len(raw) <= _MAX_SCALAR_BYTES
        }
        | {"task_id": simulation.task_id, "trial": simulation.trial}
        for position, simulation in run.simulations
    ]
    for subrun in split_runs(build_rows(cells), simulations, path):
        subrun.simulations = [
            (positions[index], simulation) for index, simulation in subrun.simulations
        ]
        task_ids = {str(simulation.task_id) for _, simulation in subrun.simulations}
        subrun.tasks = [task for task in run.tasks if str(task.id) in task_ids]
        subrun.info = msgspec.structs.replace(
            run.info,
            agent_info=subrun.info.agent_info,
            user_info=run.info.user_info or subrun.info.user_info,
        )
        yield subrun


FORMAT = InputFormat(_has_simulations, _read_simulations)
