"""Build the reviewer's request for each conversation, from the redacted tables."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import polars as pl

from taulens.grading.user_errors import KINDS, RESPONSIBLE_PARTIES, SEVERITIES
from taulens.study.scores import TASK_KEY
from taulens.study.study import Study
from taulens.study.tables import RECORD_KEY, SIMULATION_KEY
from taulens.study.turns import query_turns

PROMPT_VERSION = 1
"""Raise it with any change to `instructions.md` or to the record that this module builds."""

_MAX_AGENT_RESULT_LENGTH = {True: 200, False: 2_000}
"""By whether it passed. The user never saw these results, which bear only on responsibility."""
_BYTES_PER_TOKEN = 3.5
_BATCH_SIZE = 200
_FAILED_CHECKS = (
    "select run, simulation_id, concat_ws(' ', component, name) from checks "
    "where gating and not met order by component, step"
)

type Row = Mapping[str, Any]


class Prompt(NamedTuple):
    key: tuple[str, int]
    """The simulation's `RECORD_KEY`."""
    simulation_id: str
    record: str
    """The conversation as JSON, which is the only text from the run."""
    user_turns: dict[int, str]
    """The text and calls of each turn that a finding may quote."""
    has_failed: bool

    def compute_request_id(self, model: str) -> str:
        """Identify the request in a batch, so that no other model's or prompt's reply matches."""
        content = json.dumps([self.key, model, read_instructions(), self.record])
        return f"taulens-{hashlib.sha256(content.encode()).hexdigest()[:32]}"

    def estimate_input_tokens(self) -> int:
        return round(len((read_instructions() + self.record).encode()) / _BYTES_PER_TOKEN)


@cache
def read_instructions() -> str:
    return files("taulens.review").joinpath("instructions.md").read_text("utf-8")


def build_request_body(prompt: Prompt, model: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return the body of a chat completion. A value of None in `parameters` removes its key."""
    body = {
        "model": model,
        "messages": [
            {"role": "system", "content": read_instructions()},
            {"role": "user", "content": prompt.record},
        ],
        "response_format": {
            "type": "json_schema",
            "json_schema": {
                "name": "review",
                "strict": True,
                "schema": _build_reply_schema(prompt),
            },
        },
    }
    return {key: value for key, value in (body | dict(parameters)).items() if value is not None}


def _build_reply_schema(prompt: Prompt) -> dict[str, Any]:
    def declare_object(**properties: object) -> dict[str, Any]:
        # Strict mode requires every property, and no others.
        constraints = {"required": list(properties), "additionalProperties": False}
        return {"type": "object", "properties": properties, **constraints}

    text = {"type": "string"}
    error = declare_object(
        turn={"type": "integer"},
        quote=text,
        explanation=text,
        kind=text | {"enum": list(KINDS)},
        severity=text | {"enum": list(SEVERITIES)},
    )
    return declare_object(
        analysis=text,
        errors={"type": "array", "items": error},
        responsible=text | {"enum": list(RESPONSIBLE_PARTIES) if prompt.has_failed else ["none"]},
    )


def iter_prompts(study: Study, keys: pl.DataFrame) -> Iterator[Prompt]:
    """Yield the prompt of each of `keys`, which has `SIMULATION_KEY` and `RECORD_KEY`, in order."""
    for batch_keys in keys.select(*SIMULATION_KEY, *RECORD_KEY).iter_slices(_BATCH_SIZE):
        batch = study.filter_simulations(batch_keys)
        turns = query_turns(batch).rows_by_key(SIMULATION_KEY, named=True)
        checks = batch.sql(_FAILED_CHECKS).rows_by_key(SIMULATION_KEY)
        actions = batch.gold_actions.rows_by_key(TASK_KEY, named=True)
        rows = (
            batch_keys.join(batch.simulations, SIMULATION_KEY, maintain_order="left")
            .join(batch.runs["run", "policy", "user_guidelines"], "run", maintain_order="left")
            .join(batch.tasks, TASK_KEY, "left", maintain_order="left")
        )
        for row in rows.iter_rows(named=True):
            key = row["run"], row["simulation_id"]
            gold = actions.get((row["run"], row["task_id"]), [])
            yield _build_prompt(row, turns[key], gold, [name for (name,) in checks.get(key, [])])


def _build_prompt(row: Row, turns: list[Any], gold: list[Any], failed_checks: list[str]) -> Prompt:
    has_failed = row["passed"] is False
    fields = {
        "user_guidelines": row["user_guidelines"],
        "scenario": row["instructions"],
        "scenario_persona": row["persona"],
        "scenario_scripted_quirk": row["complication"],
        "outcome": {True: "passed", False: "failed", None: "ungraded"}[row["passed"]],
        "termination_reason": row["ending"],
        "gold_actions": [f"{a['side']}: {a['name']} {a['arguments']}" for a in gold],
        "failed_checks": failed_checks or None,
        "agent_policy": row["policy"] if has_failed else None,
    }
    entries = [_build_turn(turn, _MAX_AGENT_RESULT_LENGTH[not has_failed]) for turn in turns]
    lines = [f"{_encode(k)}: {_encode(v)}," for k, v in fields.items() if v is not None]
    conversation = ",\n".join(map(_encode, entries))
    return Prompt(
        (row["sha256"], row["position"]),
        row["simulation_id"],
        "\n".join(["{", *lines, '"conversation": [', conversation, "]}"]),
        {
            entry["turn"]: "\n".join([entry.get("text", ""), *entry.get("calls", ())])
            for entry in entries
            if entry["speaker"] == "user"
        },
        has_failed,
    )


def _build_turn(turn: Row, max_result_length: int) -> dict[str, Any]:
    text, is_agent_side = turn["text"], turn["side"] == "agent"
    is_result = turn["speaker"] == "tool"
    if is_result and is_agent_side and len(text or "") > max_result_length:
        text = f"{text[:max_result_length]}… (truncated)"
    fields = {
        "speaker": f"{turn['side']}'s tool" if is_result else turn["speaker"],
        "hidden_from_user": is_agent_side and bool(turn["calls"] and text),
        "text": text,
        "calls": turn["calls"],
    }
    return {"turn": turn["turn"]} | {name: value for name, value in fields.items() if value}


def _encode(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
