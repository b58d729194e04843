"""Export selected conversations as tau2 results, as chat records or as task ids."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import polars as pl

from taulens.analyses.transcripts.selection import Outcome, select_simulations
from taulens.core.errors import InputError
from taulens.core.formatting import format_count, format_list
from taulens.core.notes import Note, warn_note
from taulens.core.validation import validate_arguments
from taulens.grading.modes import is_solo
from taulens.study.scores import TASK_KEY
from taulens.study.settings import get_task_set_and_language
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

type Row = Mapping[str, Any]

_MESSAGES = (
    "select run, simulation_id, turn, role, content, n_tool_calls from messages "
    "where role in ('assistant', 'user') order by run, simulation_id, turn"
)
_AGENT_CALLS = "from tool_calls where side = 'agent' order by run, simulation_id, turn, call"


@validate_arguments
def export_conversations(
    study: Study,
    *,
    format: Literal["tau2", "chat", "task-ids"] = "tau2",
    outcome: Outcome | None = None,
    cause: str | None = None,
    detection: str | None = None,
    condition: str | None = None,
) -> str:
    """Return the conversations that meet every given criterion, without credentials.

    Args:
        study: The runs. Select runs and tasks with `Study.filter` and `Study.filter_tasks`.
        format: `tau2` for the results file of one run, `chat` for JSON Lines of the agent's view
            in OpenAI's format, or `task-ids` for one id per line.
        outcome: `pass`, `fail`, `error` for an infrastructure error, or `ungraded`.
        cause: A cause of failure, as `diagnose_failures` names it.
        detection: A kind of user error, or `any`.
        condition: An SQL condition on the table `simulations`.

    Returns:
        The text of the file.

    Examples:
        >>> tl.export_conversations(study.filter(run=study.runs["run"][0]), outcome="fail")
    """
    selected = select_simulations(study, outcome, cause, detection, condition)
    if format == "task-ids":
        return _encode_task_ids(study, selected)
    if format == "tau2":
        return _encode_results(study, selected)
    return "".join(f"{json.dumps(record)}\n" for record in _iter_chat_records(study, selected))


def _encode_task_ids(study: Study, selected: pl.DataFrame) -> str:
    runs = study.runs.join(selected, "run", "semi")
    task_sets = set(map(get_task_set_and_language, runs["domain", "language"].to_dicts()))
    if len(task_sets) > 1:
        names = format_list(sorted(f"{domain} ({language})" for domain, language in task_sets))
        raise InputError(f"Task ids require one domain and language; got {names}. Use --where.")
    if selected["task_id"].has_nulls():
        raise InputError("Some selected conversations have no valid task id.")
    is_translated = any(language != "en" for _, language in task_sets)
    if is_translated and study.tasks.join(runs, "run", "semi").is_empty():
        message = (
            "The run defines no tasks, so these may be canonical ids, without a language suffix."
        )
        warn_note(Note("canonical-task-ids", message))
    return "".join(f"{task_id}\n" for task_id in selected["task_id"].unique(maintain_order=True))


def _encode_results(study: Study, selected: pl.DataFrame) -> str:
    origins = study.tables.origins.filter("kept").join(
        selected, SIMULATION_KEY, "semi", maintain_order="left"
    )
    labels = origins["run"].unique(maintain_order=True)
    if origins["sha256"].n_unique() > 1 or origins["sha256"][0] not in study.runs["sha256"]:
        raise InputError(
            f"The format tau2 requires one run of one file; got {format_list(labels)}. Use --where."
        )
    if not study.simulations.filter(run=labels[0])["n_messages"].count():
        raise InputError(f"{labels[0]} holds no conversations. Use the format task-ids.")
    content = study.raw(labels[0])
    if "info" not in content:
        raise InputError(f"{labels[0]} is not stored as tau2 results. Use the format chat.")
    task_ids = set(selected["stated_task_id"])
    content.pop("simulation_index", None)
    content["tasks"] = [task for task in content.get("tasks") or () if str(task["id"]) in task_ids]
    content["simulations"] = [content["simulations"][index] for index in origins["position"]]
    return f"{json.dumps(content)}\n"


def _iter_chat_records(study: Study, selected: pl.DataFrame) -> Iterator[dict[str, Any]]:
    stored = selected.drop_nulls("n_messages")
    if stored.is_empty():
        raise InputError("None of the selected simulations has messages.")
    if count := selected.height - stored.height:
        message = f"Left out, as they have no messages: {format_count(count, 'simulation')}."
        warn_note(Note("no-messages", message))
    for batch in study.filter_simulations(stored).iter_batches():
        messages = batch.sql(_MESSAGES).rows_by_key(SIMULATION_KEY, named=True)
        calls = batch.sql(_AGENT_CALLS).rows_by_key(
            [*SIMULATION_KEY, "turn"], named=True, include_key=True
        )
        runs = batch.runs.rows_by_key("run", named=True, unique=True)
        for row in batch.simulations.join(
            batch.tasks[*TASK_KEY, "ticket"], TASK_KEY, "left", maintain_order="left"
        ).iter_rows(named=True):
            key = row["run"], row["simulation_id"]
            chat = list(_iter_system_messages(runs[row["run"]], row))
            for turn in messages[key]:
                chat += _convert_message(turn, calls.get((*key, turn["turn"]), ()))
            yield {"messages": chat}


def _iter_system_messages(run: Row, simulation: Row) -> Iterator[dict[str, Any]]:
    index = simulation["policy_index"]
    policy = run["policy"] if index is None else run["simulation_policies"][index]
    ticket = simulation["ticket"] if is_solo(run["mode"]) else None
    if text := "\n\n".join(filter(None, [policy, ticket])):
        yield {"role": "system", "content": text}


def _convert_message(message: Row, calls: Sequence[Row]) -> list[dict[str, Any]]:
    """Return what the agent saw of `message`. It never sees the user's calls or their results."""
    if message["role"] == "user":
        is_delivered = message["content"] and not message["n_tool_calls"]
        return [{"role": "user", "content": message["content"]}] if is_delivered else []
    answered = [call for call in calls if call["result_turn"] is not None]
    converted = {"role": "assistant", "content": message["content"]}
    if not answered:
        return [converted] if message["content"] else []
    ids = [f"call_{call['turn']}_{call['call']}" for call in answered]
    converted["tool_calls"] = [
        {
            "id": call_id,
            "type": "function",
            "function": {"name": call["name"], "arguments": call["arguments"] or "{}"},
        }
        for call_id, call in zip(ids, answered, strict=True)
    ]
    results = (
        {"role": "tool", "tool_call_id": call_id, "content": call["result"] or ""}
        for call_id, call in zip(ids, answered, strict=True)
    )
    return [converted, *results]
