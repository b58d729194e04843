"""Translate tasks and simulations into the worker's cases, and its results into file records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from taulens.grading.domains import DISPATCHERS
from taulens.grading.outcomes import PREMATURE_ENDINGS, TRUNCATION_MARKER, normalize_ending
from taulens.grading.signal import is_database_checked
from taulens.grading.tasks import Action, Criteria, InitialState, Task, hash_actions
from taulens.readers.records import Message, RewardInfo, Simulation, flatten_messages
from taulens.readers.replay_files import (
    ReplayedSimulation,
    ResultMismatch,
    StateDifference,
    VerdictMismatch,
)
from taulens.replay.client import Call, CaseResult
from taulens.store.conversation_rows import build_tool_call_rows
from taulens.store.simulation_row import get_action_checks, has_same_calls

_STATE_COMPONENTS = ("DB", "ENV_ASSERTION")
_MAX_VALUE_LENGTH = 200
_CONTEXT_LENGTH = 60


def encode_task(task: Task) -> str:
    """Return what the worker needs of `task` as JSON, which is also its cache key."""
    criteria, state = task.evaluation_criteria or Criteria(), task.initial_state or InitialState()
    is_compared = criteria.actions is not None or criteria.env_assertions is not None
    actions = [(action.requestor, action.name, action.arguments) for action in task.gold_actions]
    dispatched = (
        arguments.get(DISPATCHERS[name])
        for requestor, name, arguments in actions
        if name in DISPATCHERS and requestor == "assistant"
    )
    fields = {
        "initialization_data": state.initialization_data,
        "initialization_actions": state.initialization_actions or [],
        "history": [
            (message.role, call.name, call.arguments or {}, None)
            for message in state.message_history or ()
            for call in message.tool_calls or ()
        ],
        "actions": actions if is_compared else None,
        "assertions": criteria.env_assertions or [],
        "dispatched_tools": [name for name in dispatched if isinstance(name, str)],
        "is_database_gating": is_database_checked(criteria),
    }
    return msgspec.json.encode(fields).decode()


def find_graded_task(
    simulation: Simulation[Message], tasks: Mapping[str, Task], *, has_valid_ids: bool
) -> Task | None:
    """Return the stated task or, if the stored checks have other gold actions, one with those."""
    stated = tasks.get(str(simulation.task_id))
    actions = [check.action for check in get_action_checks(simulation)]
    if (has_valid_ids and not actions) or (
        stated and actions and has_same_calls(actions, stated.gold_actions)
    ):
        return stated
    if not (simulation.reward_info and simulation.reward_info.db_check):
        return None  # It was never graded, so the absence of checks says nothing.
    action_hash = hash_actions(actions)
    matches = [task for task in tasks.values() if hash_actions(task.gold_actions) == action_hash]
    if not matches:
        return stated and _replace_gold_actions(stated, actions)
    # Tasks with equal gold actions can start from different states.
    return (
        (stated if stated in matches else matches[0])
        if len(set(map(encode_task, matches))) == 1
        else None
    )


def _replace_gold_actions(task: Task, actions: Sequence[Action]) -> Task:
    criteria = (task.encoded_criteria or {}) | {"actions": msgspec.to_builtins(actions)}
    return msgspec.structs.replace(task, encoded_criteria=criteria)


def list_executed_calls(simulation: Simulation[Message]) -> tuple[list[Call], list[int]]:
    """Return the calls that the environment executed, and the turn of each one's result."""
    conversation = flatten_messages(simulation.messages)
    calls: list[Call] = []
    turns = []
    for row in build_tool_call_rows(0, conversation):
        message = conversation[row.turn]
        # The row's JSON has sorted keys, and a result can repeat the arguments in their order.
        arguments = (message.tool_calls or ())[row.call].arguments or {}
        if (
            row.result_turn is None
            or conversation[row.result_turn].execution_status == "rejected"
            or not isinstance(arguments, dict)
        ):
            continue
        is_complete = TRUNCATION_MARKER not in (row.result or "")
        calls.append(
            (message.role, row.name, arguments, (row.result or "") if is_complete else None)
        )
        turns.append(row.result_turn)
    return calls, turns


@dataclass(frozen=True)
class StoredOutcome:
    """What a simulation's file says about its grading."""

    passed: bool | None
    verdicts: list[bool | None]
    """That of the database, and then that of each of the task's assertions."""
    gating_components: set[str]
    passes_other_checks: bool | None
    """Whether the components that are not replayed are met. None if the file does not say."""


def read_stored_outcome(
    simulation: Simulation[Message], task: Task, passed: bool | None
) -> StoredOutcome:
    info, criteria = simulation.reward_info or RewardInfo(), task.evaluation_criteria or Criteria()
    breakdown = info.reward_breakdown or {}
    gating = {name for name in criteria.reward_basis if name in breakdown or not breakdown}
    db_match = info.db_check.db_match if info.db_check else None
    assertions = [check.met for check in info.env_assertions or ()]
    if len(assertions) != len(criteria.env_assertions or ()):
        assertions = [None] * len(criteria.env_assertions or ())
    # A pass claims every gating check, also one whose verdict has been removed from the file.
    if passed and db_match is None and "DB" in gating:
        db_match = True
    if passed and "ENV_ASSERTION" in gating:
        assertions = [met is not False for met in assertions]
    others = [reward for name, reward in breakdown.items() if name not in _STATE_COMPONENTS]
    if normalize_ending(simulation.termination_reason) in PREMATURE_ENDINGS:
        passes_other_checks: bool | None = False
    else:
        passes_other_checks = passed or (all(r == 1 for r in others) if breakdown else None)
    return StoredOutcome(passed, [db_match, *assertions], gating, passes_other_checks)


def build_replay_fields(
    result: CaseResult, stored: StoredOutcome, task: Task, calls: list[Call], turns: list[int]
) -> dict[str, Any]:
    """Return the fields of `ReplayedSimulation` that compare `result` with the stored data."""
    if result.error:
        return {"error": result.error}
    assertions = (task.evaluation_criteria or Criteria()).env_assertions or ()
    checks = [("DB", None), *(("ENV_ASSERTION", assertion.func_name) for assertion in assertions)]
    verdicts = zip(checks, stored.verdicts, [result.db_match, *result.assertions_met], strict=True)
    return {
        "n_database_verdicts": int(stored.verdicts[0] is not None),
        "n_assertion_verdicts": sum(met is not None for met in stored.verdicts[1:]),
        "n_results": result.result_count,
        "verdict_mismatches": [
            VerdictMismatch(component, name, not met, component in stored.gating_components)
            for (component, name), stored_met, met in verdicts
            if stored_met == (not met)
        ],
        "result_mismatches": [
            ResultMismatch(turns[index], calls[index][1], path, expected, actual, is_error)
            for index, path, expected, actual, is_error in result.mismatches
        ],
        "differences": [StateDifference(*difference) for difference in result.differences],
    }


def compute_regraded_outcome(result: CaseResult, stored: StoredOutcome, task: Task) -> bool | None:
    """Combine the state verdicts on `task` with the stored verdicts of the other components."""
    if result.error or stored.passed is None:
        return None
    basis = task.evaluation_criteria.reward_basis if task.evaluation_criteria else []
    verdicts = zip(_STATE_COMPONENTS, (result.db_match, all(result.assertions_met)), strict=True)
    return all(met for name, met in verdicts if name in basis) and stored.passes_other_checks


def truncate_texts(record: ReplayedSimulation) -> None:
    """Shorten the values in place, keeping the point at which each pair starts to differ."""
    for mismatch in record.result_mismatches:
        mismatch.stored, mismatch.replayed = _excerpt_pair(mismatch.stored, mismatch.replayed)
    for difference in record.differences:
        difference.expected, difference.actual = _excerpt_pair(
            difference.expected, difference.actual
        )
    record.error = _excerpt_pair(record.error, None)[0]


def _excerpt_pair(first: str | None, second: str | None) -> tuple[str | None, str | None]:
    pairs = enumerate(zip(first or "", second or "", strict=False))
    offset = next((i for i, (a, b) in pairs if a != b), min(len(first or ""), len(second or "")))
    start = offset - _CONTEXT_LENGTH if offset > _MAX_VALUE_LENGTH - _CONTEXT_LENGTH else 0
    end = start + _MAX_VALUE_LENGTH

    def excerpt_text(text: str | None) -> str | None:
        return text and "…" * (start > 0) + text[start:end] + "…" * (len(text) > end)

    return excerpt_text(first), excerpt_text(second)
