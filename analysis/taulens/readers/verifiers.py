"""Read the `results.jsonl` and `metadata.json` that the verifiers library writes."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from taulens.core.errors import InputError
from taulens.grading.modes import DUMMY_USER
from taulens.grading.outcomes import INFRA_ERROR
from taulens.grading.tasks import Task
from taulens.readers.decompression import COMPRESSION_SUFFIX
from taulens.readers.interface import InputFile, InputFormat
from taulens.readers.python_json import decode_json
from taulens.readers.records import (
    Environment,
    ErrorInfo,
    Info,
    Integer,
    Message,
    Participant,
    Run,
    Simulation,
)

METADATA_FILE = "metadata.json"

_RESULTS_NAME = re.compile(rf"results\.jsonl{COMPRESSION_SUFFIX}")
_DOMAIN_NAME = re.compile(r"airline|retail|telecom(?:-workflow)?|banking_knowledge")
_POLICY = re.compile(r"<policy>\n(.*)\n</policy>", re.DOTALL)
_DUAL_CONTROL_DOMAINS = ("telecom", "telecom-workflow", "banking_knowledge")
_USER_MODEL_ARGUMENTS = ("user_model", "user_llm")


class _Metadata(Struct):
    model: str | None = None
    env_args: dict[str, Any] | None = None
    sampling_args: dict[str, Any] | None = None
    num_examples: Integer | None = None
    rollouts_per_example: Integer | None = None


class _Rollout(Struct):
    reward: float | None = None
    prompt: Any = None
    completion: Any = None
    info: dict[str, Any] | str | None = None
    """The tau2 task or its id, as an object or as JSON text."""
    task: Any = None
    """The name of the environment or domain, not a task id."""
    task_id: str | int | None = None
    example_id: str | int | None = None
    id: str | int | None = None
    """The name of `example_id` before verifiers 0.1.6."""
    error: Any = None


def find_metadata_files(path: Path) -> list[Path]:
    """Return the `metadata.json` in the directory of `path`, if verifiers wrote both files."""
    if _RESULTS_NAME.fullmatch(path.name):
        with suppress(OSError):
            if b'"rollouts_per_example"' in (file := path.with_name(METADATA_FILE)).read_bytes():
                return [file]
    return []


def _has_rollouts(file: InputFile) -> bool:
    keys = file.first_record.fields
    return "reward" in keys and "completion" in keys and ("example_id" in keys or "prompt" in keys)


def _read_rollouts(file: InputFile) -> list[Run]:
    """Return one run for each domain."""
    metadata = next(
        (decode_json(data, _Metadata, path) for path, data in file.related_files), _Metadata()
    )
    arguments = dict(metadata.env_args or {})
    stated_domain = arguments.pop("domain", None)
    simulations, tasks = defaultdict(list), defaultdict[str | None, dict[str, Task]](dict)
    trial_counts, policies = Counter[tuple[str | None, str]](), {}
    for position, record in enumerate(file.records):
        rollout = decode_json(record.data, _Rollout, record.location)
        details = _decode_details(rollout.info)
        domain = _find_domain(rollout, details) or (stated_domain and str(stated_domain))
        candidates = (details.get("task_id"), details.get("id"), rollout.task_id)
        ids = [
            value for value in (*candidates, rollout.example_id, rollout.id) if value is not None
        ]
        if not ids:
            raise InputError(f"{record.location}: the rollout has no task_id, example_id or id.")
        task_id = str(ids[0])
        simulation = _build_simulation(rollout, file.unread_fields)
        simulation.task_id, simulation.trial = task_id, trial_counts[domain, task_id]
        trial_counts[domain, task_id] += 1
        simulations[domain].append((position, simulation))
        if policy := _POLICY.search(_get_system_prompt(rollout)):
            policies[domain] = policy[1]
        if details.get("evaluation_criteria") and task_id not in tasks[domain]:
            try:
                tasks[domain][task_id] = msgspec.convert(details | {"id": task_id}, Task)
            except msgspec.ValidationError:
                file.unread_fields.add("tasks")

    user_models = [str(arguments.pop(name)) for name in _USER_MODEL_ARGUMENTS if name in arguments]
    user = Participant(
        DUMMY_USER if arguments.pop("solo_mode", False) else None, next(iter(user_models), None)
    )
    trial_count = metadata.rollouts_per_example or max(trial_counts.values())
    planned_count = min(max(metadata.num_examples or 0, 0) * trial_count, 2**62)
    runs = [
        Run(
            Info(
                Participant(None, metadata.model, metadata.sampling_args),
                user,
                Environment(domain, policies.get(domain)),
                num_trials=trial_count,
            ),
            list(tasks[domain].values()),
            members,
            n_planned=planned_count if len(simulations) == 1 else None,
            harness_arguments=arguments,
        )
        for domain, members in simulations.items()
    ]
    if not user.implementation:
        for run in runs:
            _drop_one_sided_messages(run)
    return runs


def _decode_details(info: dict[str, Any] | str | None) -> dict[str, Any]:
    if not isinstance(info, str):
        details: dict[str, Any] = _remove_nulls(info or {})
        return details
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(info, type=dict[str, Any])
    return {}


def _remove_nulls(value: Any) -> Any:
    """Undo the padding of Arrow, which gives every object the keys of all others."""
    if isinstance(value, dict):
        return {key: _remove_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_remove_nulls, value)) if isinstance(value, list) else value


def _find_domain(rollout: _Rollout, details: Mapping[str, Any]) -> str | None:
    if isinstance(domain := details.get("domain"), str):
        return domain
    match = _DOMAIN_NAME.search(rollout.task) if isinstance(rollout.task, str) else None
    return match[0] if match else None


def _get_system_prompt(rollout: _Rollout) -> str:
    first = rollout.prompt[0] if isinstance(rollout.prompt, list) and rollout.prompt else None
    is_system = isinstance(first, dict) and first.get("role") == "system"
    return str(first.get("content")) if first and is_system else ""


def _build_simulation(rollout: _Rollout, unread_fields: set[str]) -> Simulation[Message]:
    if rollout.error and not rollout.reward:
        error_type = rollout.error.get("error") if isinstance(rollout.error, dict) else None
        return Simulation(
            termination_reason=INFRA_ERROR, info=ErrorInfo(error_type and str(error_type))
        )
    simulation: Simulation[Message] = Simulation(reward=rollout.reward)
    try:
        simulation.messages = [
            _convert_message(message)
            for message in (*(rollout.prompt or ()), *(rollout.completion or ()))
            if message["role"] != "system"
        ]
    except msgspec.DecodeError, KeyError, TypeError:
        unread_fields.add("messages")
    return simulation


def _convert_message(message: dict[str, Any]) -> Message:
    """Decode the tool calls, which verifiers stores as JSON text in OpenAI's form or flat."""
    calls = [
        msgspec.json.decode(call) if isinstance(call, str) else call
        for call in message.get("tool_calls") or ()
    ]
    nested = [call if "function" in call else {**call, "function": call} for call in calls]
    return msgspec.convert(message | {"tool_calls": nested}, Message)


def _drop_one_sided_messages(run: Run) -> None:
    """Drop messages that lack the user's tool calls, as gold actions would count as missed."""
    domain = run.info.environment_info and run.info.environment_info.domain_name
    has_user_actions = any(
        action.requestor == "user" for task in run.tasks for action in task.gold_actions
    )
    messages = [
        message for _, simulation in run.simulations for message in simulation.messages or ()
    ]
    has_user_calls = any(message.role == "user" and message.tool_calls for message in messages)
    if (has_user_actions or domain in _DUAL_CONTROL_DOMAINS) and messages and not has_user_calls:
        run.notes.append("Messages are not read, as verifiers leaves out the user's tool calls.")
        for _, simulation in run.simulations:
            simulation.messages = None


FORMAT = InputFormat(_has_rollouts, _read_rollouts)
