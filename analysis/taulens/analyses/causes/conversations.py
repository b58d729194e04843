"""Read the calls, gold actions and failed checks of selected simulations."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any

import msgspec
import polars as pl

from taulens.analyses.causes.records import Call, Check, Conversation
from taulens.core.queries import read_query
from taulens.grading.domains import DISPATCHERS, get_task_set_name, normalize_name
from taulens.grading.tasks import Action
from taulens.grading.write_rules import WriteRules, load_builtin_write_rules
from taulens.study.scores import TASK_KEY
from taulens.study.signals import parse_criteria
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

type Row = Mapping[str, Any]
type RulesByDomain = Mapping[str, WriteRules]
type _TypeGetter = Callable[[str], bool | None]
"""Returns whether a tool writes, or None if that is unknown."""

_FAILED_CHECKS = (
    "select run, simulation_id, component, step, name from checks "
    "where gating is not false and not met order by component, step"
)


def get_rules(study: Study, domain: str) -> WriteRules:
    sources = (study.options.write_rules, load_builtin_write_rules())
    candidates = (
        rules.get(name) for rules in sources for name in (domain, get_task_set_name(domain))
    )
    return next(filter(None, candidates), WriteRules())


def iter_conversations(
    study: Study, simulations: pl.DataFrame
) -> Iterator[tuple[Row, Conversation, WriteRules]]:
    """Yield each of `simulations`, joined with its domain and task, with what a diagnosis reads."""
    task_columns = (
        "canonical_task_id",
        "criteria",
        "grading_hash",
        "reward_basis",
        "setup_functions",
    )
    simulations = (
        simulations.select(*SIMULATION_KEY, "task_id", "trial", "ending", "n_messages")
        .join(study.runs["run", "domain"], "run", maintain_order="left")
        .join(study.tasks.select(*TASK_KEY, *task_columns), TASK_KEY, "left", maintain_order="left")
    )
    if simulations.is_empty():
        return
    rules = {name: get_rules(study, name) for name in simulations["domain"].unique()}
    tool_types = {name: _cache_tool_types(study, name) for name in rules}
    calls = _query_calls(study, simulations, rules)
    checks = study.sql(_FAILED_CHECKS).rows_by_key(SIMULATION_KEY)

    @cache
    def parse_task(domain: str, text: str | None) -> tuple[list[Call], list[str]]:
        if not (criteria := parse_criteria(text)):
            return [], []
        gold = [_build_gold_call(action, tool_types[domain]) for action in criteria.actions or ()]
        return gold, [assertion.func_name for assertion in criteria.env_assertions or ()]

    for row in simulations.iter_rows(named=True):
        key, domain = (row["run"], row["simulation_id"]), row["domain"]
        gold, assertions = parse_task(domain, row["criteria"])
        replayed = study.annotations.replays.get_task(domain, row["grading_hash"])
        conversation = Conversation(
            _build_observed_calls(calls.get(key, ()), rules[domain], tool_types[domain]),
            gold,
            [Check(*values) for values in checks.get(key, ())],
            assertions,
            row["setup_functions"] or (),
            replayed.failing_gold_steps if replayed else (),
        )
        yield row, conversation, rules[domain]


def _cache_tool_types(study: Study, domain: str) -> _TypeGetter:
    types = study.options.tool_types.get_types(domain)
    return cache(lambda tool: types.get(normalize_name(tool)))


def _query_calls(
    study: Study, simulations: pl.DataFrame, rules: RulesByDomain
) -> Mapping[tuple[str, str], list[Any]]:
    selected = [rules[domain] for domain in simulations["domain"]]
    parameters = {
        "runs": simulations["run"].to_list(),
        "simulation_ids": simulations["simulation_id"].to_list(),
        "charge_keys": [r.charge_argument and json.dumps(r.charge_argument) for r in selected],
        "compares_records": [bool(r.record_keys) for r in selected],
    }
    calls = study.sql(read_query(__name__, "calls"), parameters)
    return calls.rows_by_key(SIMULATION_KEY)


def _build_observed_calls(
    rows: Iterable[Any], rules: WriteRules, get_type: _TypeGetter
) -> list[Call]:
    calls: list[Call] = []
    read_hashes, written_hashes = set[int](), set[int]()
    for name, arguments, side, turn, has_result, result, record_hash, charge_count in rows:
        call = _build_call(name, _parse_object(arguments), side, get_type)
        call.turn, call.result, call.charge_count = turn, result, charge_count or 0
        call.succeeded = has_result and not result.startswith(rules.refusal_prefixes)
        # Of repeated overwriting calls only the last one is kept, so it must still count.
        is_repeat = record_hash in written_hashes and call.tool not in rules.overwriting_tools
        call.repeats_result = is_repeat or record_hash in read_hashes
        # A read that shows the effect of an earlier write is not the record's original state.
        if record_hash is not None and record_hash not in written_hashes:
            (read_hashes if call.writes is False else written_hashes).add(record_hash)
        calls.append(call)
    return calls


def _build_gold_call(action: Action, get_type: _TypeGetter) -> Call:
    side = "user" if action.requestor == "user" else "agent"
    call = _build_call(action.name, action.arguments, side, get_type)
    call.compare_args = None if call.is_dispatched else action.compare_args
    return call


def _build_call(tool: str, arguments: dict[str, Any], side: str, get_type: _TypeGetter) -> Call:
    inner_tool = arguments.get(DISPATCHERS.get(tool, ""))
    if not isinstance(inner_tool, str):
        return Call(tool, arguments, side, get_type(tool))
    inner_arguments = _parse_object(arguments.get("arguments"))
    return Call(inner_tool, inner_arguments, side, get_type(inner_tool), is_dispatched=True)


def _parse_object(value: object) -> dict[str, Any]:
    """Return the arguments in `value`, or none if it is no object, which every tool refuses."""
    if isinstance(value, str):
        try:
            value = msgspec.json.decode(value)
        except msgspec.DecodeError, RecursionError:
            return {}
    return value if isinstance(value, dict) else {}
