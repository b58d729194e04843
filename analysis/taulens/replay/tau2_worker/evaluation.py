"""Replay calls, and compare the resulting state with a task's gold state, as tau2's grader does."""

import json
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from tau2.data_model.message import ToolCall
from tau2.data_model.tasks import EnvAssertion

from .differences import iter_differences
from .environments import Json, build_environment, get_tool_types, parse_function_call, set_up_task
from .isolation import describe_error, raise_blocked_operations
from .snapshots import (
    Snapshot,
    get_shared_tables,
    hide_equal_records,
    list_databases,
    share_large_tables,
    share_records,
)

_MAX_DIFFERENCES = 100
_MAX_CACHED_TASKS = 256
_RETRIEVAL_DOMAIN = "banking_knowledge"
"""Its environment is built without retrieval tools, so their results cannot be compared."""

type _StateHash = tuple[str | None, str | None]
type _CaseCallback = Callable[[int | None], None]
"""Receives the index of each case before it starts, or None before work for all cases."""


class _PreparedTask(NamedTuple):
    task: Json
    create_environment: Callable[[], Any]
    gold_environment: Any
    gold_hash: _StateHash | None
    """None if it depends on the other environment, through the records that are hidden."""
    failing_gold_steps: list[int]


class _Evaluator:
    """Evaluates the cases of one environment."""

    def __init__(self, settings: Json) -> None:
        self._settings = settings
        with raise_blocked_operations():
            self._template = build_environment(settings)
        self.tool_types = get_tool_types(self._template)
        self._grader_skips_reads = hasattr(self._template.tools, "tool_mutates_state")
        self._original_state = self._encode_template()
        share_large_tables(self._template)
        self._snapshot: Snapshot | None = None
        with suppress(Exception):  # It holds an object that cannot be pickled, such as a lock.
            self._snapshot = Snapshot(self._template)
        self._prepare_task = lru_cache(_MAX_CACHED_TASKS)(self._build_task)

    def evaluate_cases(self, request: Json, start_case: _CaseCallback) -> list[Json]:
        results = []
        for index, case in enumerate(request["cases"]):
            start_case(index)
            try:
                with raise_blocked_operations():
                    result = self._evaluate_case(case, request["tasks"][case["task"]])
            except Exception as error:
                result = {"error": describe_error(error)}
            results.append(result)
        start_case(None)
        if self._snapshot and self._encode_template() != self._original_state:
            # A tool changed a shared record, so each case needs an environment built from scratch.
            self._snapshot = None
            self._prepare_task.cache_clear()
            return self.evaluate_cases(request, start_case)
        return results

    def _encode_template(self) -> list[str]:
        databases = list_databases(self._template)
        return [db.model_dump_json(warnings=False, fallback=repr) for db in databases]

    def _build_task(self, encoded_task: str) -> _PreparedTask:
        task = json.loads(encoded_task)

        def create_environment() -> Any:
            snapshot = self._snapshot
            new = snapshot.restore_copy() if snapshot else build_environment(self._settings)
            set_up_task(new, task)
            return new

        with raise_blocked_operations():
            gold = create_environment()
            create = Snapshot(gold).restore_copy if self._snapshot else create_environment
            for call in task["history"]:
                self._execute_call(gold, call)
            failing_steps = []
            for step, (requestor, name, arguments) in enumerate(task["actions"] or ()):
                try:
                    with share_records(self.tool_types.get(name) is False):
                        gold.make_tool_call(name, requestor=requestor, **deepcopy(arguments))
                except Exception:  # tau2 skips such an action.
                    failing_steps.append(step)
        gold_hash = None if get_shared_tables(gold) else _hash_state(gold)
        return _PreparedTask(task, create, gold, gold_hash, failing_steps)

    def _evaluate_case(self, case: Json, encoded_task: str) -> Json:
        prepared = self._prepare_task(encoded_task)
        calls = prepared.task["history"] if case["calls"] is None else case["calls"]
        outcome = self._replay_calls(prepared, calls, is_solo=case["is_solo"])
        verdicts = [outcome["db_match"], *outcome["assertions_met"]]
        pairs = zip(case["stored_verdicts"], verdicts, strict=False)
        if self._grader_skips_reads and any(stored == (not met) for stored, met in pairs):
            # A read tool may have changed the state, which the grader would not have seen.
            writes = [call for call in calls if self.tool_types.get(call[1])]
            regraded = self._replay_calls(prepared, writes, is_solo=case["is_solo"])
            outcome |= {key: regraded[key] for key in ("db_match", "assertions_met", "differences")}
        return outcome

    def _replay_calls(self, prepared: _PreparedTask, calls: list[Any], *, is_solo: bool) -> Json:
        environment = prepared.create_environment()
        environment.solo_mode = is_solo
        mismatches, result_count = [], 0
        for index, call in enumerate(calls):
            name, stored_result = call[1], call[3]
            if name not in self.tool_types and self._settings["domain"] == _RETRIEVAL_DOMAIN:
                continue
            result = self._execute_call(environment, call)
            if stored_result is not None:
                result_count += 1
                if difference := _compare_results(stored_result, result):
                    is_error_text = stored_result.startswith("Error") and result.startswith("Error")
                    mismatches.append((index, *difference, is_error_text))
        environment.sync_tools()
        db_match, differences = _compare_states(prepared, environment)
        assertions_met = [
            environment.run_env_assertion(
                parse_function_call(EnvAssertion, assertion), raise_assertion_error=False
            )
            for assertion in prepared.task["assertions"]
        ]
        return {
            "db_match": db_match,
            "assertions_met": assertions_met,
            "differences": differences,
            "failing_gold_steps": prepared.failing_gold_steps,
            "result_count": result_count,
            "mismatches": mismatches,
        }

    def _execute_call(self, environment: Any, call: list[Any]) -> str:
        requestor, name, arguments, _ = call
        message = ToolCall(
            id="", name=name, arguments=_copy_arguments(arguments), requestor=requestor
        )
        with share_records(self.tool_types.get(name) is False):
            return str(environment.get_response(message).content)


def _copy_arguments(arguments: Json) -> Json:
    """A tool may keep or change its arguments, and a call may be executed again."""
    return {k: deepcopy(v) if isinstance(v, (list, dict)) else v for k, v in arguments.items()}


def _hash_state(environment: Any) -> _StateHash:
    """Use tau2's own methods, which a domain can override to ignore fields."""
    agent, user = environment.tools, environment.user_tools
    if agent and user and agent.db is user.db and type(agent).get_db_hash is type(user).get_db_hash:
        return environment.get_db_hash(), None  # Banking's sides share one database.
    return environment.get_db_hash(), environment.get_user_db_hash()


def _compare_states(prepared: _PreparedTask, environment: Any) -> tuple[bool, list[Any]]:
    """Return the database verdict and, if it fails the task, the fields that differ."""
    task, gold = prepared.task, prepared.gold_environment
    if task["actions"] is None:
        return True, []
    with hide_equal_records(gold, environment):
        db_match = (prepared.gold_hash or _hash_state(gold)) == _hash_state(environment)
        if db_match or not task["is_database_gating"]:
            return db_match, []
        pairs = zip(list_databases(gold), list_databases(environment), ("", "user"), strict=False)
        differences = (
            difference
            for expected, actual, path in pairs
            for difference in iter_differences(expected.model_dump(), actual.model_dump(), path)
        )
        return False, list(islice(differences, _MAX_DIFFERENCES))


def _compare_results(stored: str, replayed: str) -> tuple[str, str | None, str | None] | None:
    """Return the first difference. As in tau2, results that are equal as JSON values match."""
    if stored == replayed:
        return None
    try:
        values = json.loads(stored), json.loads(replayed)
    except (ValueError, RecursionError):
        return "", stored, replayed
    return None if values[0] == values[1] else next(iter_differences(*values), None)


@lru_cache(maxsize=2)
def _get_evaluator(encoded_settings: str) -> _Evaluator:
    return _Evaluator(json.loads(encoded_settings))


def evaluate_request(request: Json, start_case: _CaseCallback) -> Json:
    start_case(None)
    try:
        evaluator = _get_evaluator(json.dumps(request["environment"]))
    except Exception as error:
        failure = {"error": describe_error(error)}
        return {"tool_types": {}, "results": [failure] * len(request["cases"])}
    results = evaluator.evaluate_cases(request, start_case)
    return {"tool_types": evaluator.tool_types, "results": results}
