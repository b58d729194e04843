"""Read Inspect AI's logs of its tau2 tasks, using the inspect-ai package."""

import tempfile
from pathlib import Path
from typing import Any

import msgspec
lazy from inspect_ai.log import EvalLog, EvalSample

from taulens.core.errors import InputError
from taulens.grading.outcomes import INFRA_ERROR
from taulens.grading.tasks import Task
from taulens.readers.decompression import is_zip
from taulens.readers.errors import NotARunError
from taulens.readers.interface import InputFile, InputFormat
from taulens.readers.records import (
    Environment,
    Info,
    Message,
    Participant,
    Run,
    Simulation,
    ToolCall,
)

_REWARD_BY_GRADE = {"C": 1.0, "I": 0.0, "N": 0.0, "P": 0.5}
_STOP_TOKENS = ("###STOP###", "###TRANSFER###", "###OUT-OF-SCOPE###")


def _is_eval_log(file: InputFile) -> bool:
    return is_zip(file.data) and ".eval" in file.path.suffixes


def _is_json_log(file: InputFile) -> bool:
    record = file.first_record
    return record.has_keys("eval", "plan") or record.has_keys("eval", "samples")


def _read_eval_log(file: InputFile) -> list[Run]:
    return [_build_run(_parse_log(file.data, file.path, ".eval"), file.path)]


def _read_json_log(file: InputFile) -> list[Run]:
    return [_build_run(_parse_log(file.first_record.data, file.path, ".json"), file.path)]


def _parse_log(data: bytes, path: Path, suffix: str) -> EvalLog:
    try:
        from inspect_ai.log import read_eval_log
    except ImportError:
        raise InputError(
            f"{path}: reading an Inspect AI log needs the package inspect-ai. Run `pip install "
            "inspect-ai`."
        ) from None
    try:
        # Inspect must read the bytes that were hashed, from a path without special characters.
        with tempfile.TemporaryDirectory() as directory:
            temporary_path = Path(directory, f"log{suffix}")
            temporary_path.write_bytes(data)
            return read_eval_log(temporary_path, resolve_attachments="core")
    except Exception as error:  # Inspect does not document its exception types.
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path}: Inspect cannot read this log ({cause}).") from None


def _build_run(log: EvalLog, path: Path) -> Run:
    _, is_tau2, domain = log.eval.task.partition("tau2_")
    if not is_tau2:
        raise NotARunError(f"{path}: an Inspect log of {log.eval.task}, which is not a tau2 task.")
    samples, epoch_count = log.samples or [], log.eval.config.epochs or 1
    arguments = {
        name: value
        for name, value in log.eval.task_args.items()
        if name != "shuffle" and value is not None
    }
    retrieval = arguments.pop("retrieval_config", None)
    # Inspect's tool names are global, so its banking tools have a prefix that gold actions lack.
    tool_prefix = "banking_" if domain == "banking" else ""
    user = (log.eval.model_roles or {}).get("user")
    info = Info(
        Participant(
            "inspect_evals",
            log.eval.model,
            log.eval.model_generate_config.model_dump(exclude_none=True),
        ),
        Participant("inspect_evals", getattr(user, "model", log.eval.model)),
        Environment("banking_knowledge" if domain == "banking" else domain),
        git_commit=log.eval.revision.commit if log.eval.revision else None,
        num_trials=epoch_count,
        retrieval_config=retrieval and str(retrieval),
    )
    try:
        tasks = {
            sample.id: msgspec.convert(sample.metadata["task"], Task)
            for sample in samples
            if "task" in sample.metadata
        }
        simulations = list(enumerate(_convert_sample(sample, tool_prefix) for sample in samples))
    except (msgspec.ValidationError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}: a sample does not match the schema of Inspect's tau2 tasks ({error})."
        ) from None
    planned_count = epoch_count * len(log.eval.dataset.sample_ids or ())
    return Run(
        info,
        list(tasks.values()),
        simulations,
        log.eval.created,
        n_planned=planned_count or None,
        harness_arguments=arguments,
    )


def _convert_sample(sample: EvalSample, tool_prefix: str) -> Simulation[Message]:
    # `sample.messages` is the simulated user's view. The store has the full conversation.
    trajectories = (value for key, value in sample.store.items() if key.endswith(":trajectory"))
    messages = [
        _convert_message(entry["role"], entry["message"], tool_prefix)
        for entry in next(filter(None, trajectories), ())
    ]
    termination_reason = None
    if sample.error:
        termination_reason = INFRA_ERROR
    elif sample.limit:
        termination_reason = f"{sample.limit.type}_limit"
    elif messages:
        has_stop_token = messages[-1].role == "user" and any(
            token in (messages[-1].content or "") for token in _STOP_TOKENS
        )
        termination_reason = "user_stop" if has_stop_token else "message_limit"
    value = next((score.value for score in (sample.scores or {}).values()), None)
    reward = _REWARD_BY_GRADE.get(value) if isinstance(value, str) else value
    return Simulation(
        id=sample.uuid,
        task_id=sample.id,
        trial=sample.epoch - 1,
        start_time=sample.started_at,
        end_time=sample.completed_at,
        duration=sample.total_time,
        termination_reason=termination_reason,
        reward=float(reward) if isinstance(reward, int | float) else None,
        messages=messages,
    )


def _convert_message(side: str, message: dict[str, Any], tool_prefix: str) -> Message:
    text = message["content"]
    if not isinstance(text, str):
        text = "\n".join(part["text"] for part in text if part["type"] == "text")
    if message["role"] == "tool":
        error = message.get("error")
        text = f"Error: {error['message']}" if error else text
        return Message("tool", id=message.get("tool_call_id"), content=text, error=bool(error))
    calls = [
        ToolCall(call["function"].removeprefix(tool_prefix), call["id"], call["arguments"])
        for call in message.get("tool_calls") or ()
    ]
    return Message(side, tool_calls=calls, content=text or None)


EVAL_FORMAT = InputFormat(_is_eval_log, _read_eval_log)
JSON_FORMAT = InputFormat(_is_json_log, _read_json_log)
