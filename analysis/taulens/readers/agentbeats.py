"""Read the results that the tau2 evaluator of AgentBeats writes."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from taulens.core.formatting import format_count
from taulens.readers.errors import NotARunError
from taulens.readers.interface import InputFile, InputFormat
from taulens.readers.json_records import Record, is_json_lines
from taulens.readers.python_json import decode_json
from taulens.readers.records import Environment, Info, MessageOutline, Participant, Run, Simulation

_LIMITATIONS_NOTE = (
    "AgentBeats stores a crashed task as reward 0, so infrastructure errors cannot be told from "
    "failures. It records neither the user model nor the grading, and its tutorial's evaluator "
    "checks only actions, so the score may not be comparable with tau2's."
)
_ROUNDING_TOLERANCE = 0.051
"""Accepts a stated value that was rounded to one decimal."""


class _Result(Struct):
    domain: str
    task_rewards: dict[str, float | None]
    score: float | None = None
    max_score: float | None = None
    pass_rate: float | None = None
    """The mean reward, in percent."""
    time_used: float | None = None
    agent: str | None = None
    """Written by some forks."""


class _Assessment(Struct):
    participants: dict[str, Any] | None = None
    """The AgentBeats id of each role. It is empty for an agent that is not registered."""


def _is_result(record: Record) -> bool:
    return record.has_keys("domain", "task_rewards")


def _has_results(file: InputFile) -> bool:
    return any(map(_is_result, file.records))


def _read_results(file: InputFile) -> list[Run]:
    """Return one run for each agent and domain. Repeats of a task are its trials."""
    agent_id = _read_agent_id(file)
    groups = defaultdict[tuple[str | None, str], list[_Result]](list)
    unused_count = 0
    for record in file.records:
        result = decode_json(record.data, _Result, record.location) if _is_result(record) else None
        if result and result.task_rewards:
            groups[result.agent or agent_id, result.domain].append(result)
        else:
            unused_count += 1
    if not groups:
        raise NotARunError(f"{file.path}: AgentBeats results whose task_rewards are empty.")
    runs = [_build_run(agent, domain, results) for (agent, domain), results in groups.items()]
    for run in runs if unused_count else ():
        run.notes.append(f"Left out: {format_count(unused_count, 'result')} without task_rewards.")
    return runs


def _read_agent_id(file: InputFile) -> str | None:
    if is_json_lines(file.data):
        return None
    root_type: Any = _Assessment | list[Any]
    root = decode_json(file.data, root_type, file.path)
    agent_id = (root.participants or {}).get("agent") if isinstance(root, _Assessment) else None
    return agent_id if isinstance(agent_id, str) else None


def _build_run(agent: str | None, domain: str, results: Sequence[_Result]) -> Run:
    simulations: list[Simulation[MessageOutline]] = []
    trial_counts, notes, planned_count = Counter[str](), [_LIMITATIONS_NOTE], 0
    for index, result in enumerate(results):
        name = f"Result {index + 1} of {domain}" if len(results) > 1 else "The result"
        # Equal rewards can recur by chance, but an equal duration cannot.
        if result.time_used and result in results[:index]:
            notes.append(f"{name} is a copy of an earlier one, and is left out.")
            continue
        for task_id, reward in result.task_rewards.items():
            simulations.append(
                Simulation(task_id=task_id, trial=trial_counts[task_id], reward=reward)
            )
            trial_counts[task_id] += 1
        planned_count += int(min(max(result.max_score or 0, len(result.task_rewards)), 2**32))
        if mismatches := "; ".join(_iter_mismatches(result)):
            notes.append(f"{name} disagrees with its task_rewards, which are used: {mismatches}.")
    info = Info(
        Participant(llm=agent),
        environment_info=Environment(domain),
        num_trials=max(trial_counts.values()),
    )
    return Run(info, (), enumerate(simulations), n_planned=planned_count, notes=notes)


def _iter_mismatches(result: _Result) -> Iterator[str]:
    total_reward = sum(filter(None, result.task_rewards.values()))
    task_count = len(result.task_rewards)
    for field_name, stated, computed in (
        ("score", result.score, total_reward),
        ("max_score", result.max_score, task_count),
        ("pass_rate", result.pass_rate, 100 * total_reward / task_count),
    ):
        if stated is not None and not math.isclose(stated, computed, abs_tol=_ROUNDING_TOLERANCE):
            yield f"{field_name} is {stated:g}, not {computed:g}"


FORMAT = InputFormat(_has_results, _read_results)
