"""Find simulations, and read their messages, gold actions, failed checks and detections."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from taulens.analyses.causes.divergence import Marks, describe_divergences
from taulens.analyses.causes.explanation import list_findings
from taulens.core.errors import InputError
from taulens.core.formatting import format_count, format_list
from taulens.detection.views import build_detections
from taulens.grading.modes import is_solo
from taulens.study.action_matching import match_gold_actions
from taulens.study.replays import select_state_differences
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY
from taulens.study.turns import query_turns

type Row = Mapping[str, Any]

_FAILED_CHECKS_QUERY = (
    "select run, simulation_id, concat_ws(' ', component, name) as failure from checks "
    "where gating and not met and component <> 'ACTION' order by component, step"
)


@dataclass(frozen=True)
class Transcript:
    run: str
    simulation_id: str
    task_id: str | None
    summary: str
    """The outcome, trial and termination reason."""
    instructions: str | None
    """The simulated user's scenario, or a solo agent's ticket."""
    actions: list[Row]
    """The gold actions, each with whether it was `met`."""
    failed_checks: list[str]
    turns: list[Row]
    flags: dict[int | None, list[str]]
    """The detections by turn, or under None if their turn is unknown or out of range."""
    causes: dict[int | None, list[str]]
    """The findings of a failure by turn, or under None if a call is missing."""
    divergences: Marks
    """Where a failure leaves a passing trial of its task."""
    differences: list[str]
    """The database fields that differ from the gold state in a replay."""
    synthetic: bool


def read_transcripts(
    study: Study, keys: pl.DataFrame, *, with_flags: bool = True
) -> list[Transcript]:
    """Read the simulations whose `run` and `simulation_id` are in `keys`, in that order."""
    if keys.is_empty():
        return []
    # Other runs with the same ids stay selected, so that their labels are not matched to these.
    selection = study.filter_simulations(
        study.simulations.select(SIMULATION_KEY).join(keys, on="simulation_id", how="semi")
    )
    turns = _group_rows(query_turns(selection))
    actions = _group_rows(match_gold_actions(selection))
    checks = _group_rows(selection.sql(_FAILED_CHECKS_QUERY))
    detections = _group_rows(build_detections(selection)) if with_flags else {}
    findings = _group_rows(list_findings(selection, "fail")) if with_flags else {}
    divergences = describe_divergences(study, keys.select(SIMULATION_KEY)) if with_flags else {}
    differences = _group_rows(select_state_differences(selection)) if with_flags else {}
    simulations = (
        keys.select(SIMULATION_KEY)
        .join(selection.simulations, on=SIMULATION_KEY, maintain_order="left")
        .join(selection.runs["run", "mode", "synthetic"], on="run", maintain_order="left")
        .join(selection.tasks, on=["run", "task_id"], how="left", maintain_order="left")
    )
    transcripts = []
    for row in simulations.to_dicts():
        key = row["run"], row["simulation_id"]
        transcripts.append(
            Transcript(
                *key,
                task_id=row["task_id"],
                summary=_summarize_outcome(row),
                instructions=row["ticket"] if is_solo(row["mode"]) else _format_scenario(row),
                actions=actions.get(key, []),
                failed_checks=[check["failure"] for check in checks.get(key, [])],
                turns=turns.get(key, []),
                flags=_format_flags(detections.get(key, []), len(turns.get(key, []))),
                causes=_format_causes(findings.get(key, [])),
                divergences=divergences.get(key, {}),
                differences=list(map(_format_difference, differences.get(key, []))),
                synthetic=row["synthetic"],
            )
        )
    return transcripts


def find_simulations(
    study: Study, simulation: str | None, task: str | int | None, trial: int | None
) -> pl.DataFrame:
    """Return the keys and trials of the simulations that the arguments of `show` select."""
    if (simulation is None) == (task is None):
        raise InputError(
            "Pass exactly one of `simulation` and `task` (--simulation, --task), or a criterion "
            f"such as `outcome`; got {simulation!r} and {task!r}."
        )
    candidates = study.simulations if trial is None else study.simulations.filter(trial=trial)
    column, value = ("task_id", str(task)) if simulation is None else ("simulation_id", simulation)
    exact_matches = candidates.filter(pl.col(column) == value)
    matches = (
        exact_matches
        if exact_matches.height
        else candidates.filter(pl.col(column).str.starts_with(value))
    )
    ids = matches[column].unique(maintain_order=True)
    # Task 4 must not select task 41.
    is_numeric_prefix = task is not None and value.isdigit() and exact_matches.is_empty()
    if len(ids) != 1 or is_numeric_prefix:
        scope = "" if trial is None else f" in trial {trial}"
        hint = f" It is a prefix of {format_count(len(ids), 'id')}: {format_list(ids)}."
        raise InputError(
            f"No conversation has the {column} {value!r}{scope}.{hint if len(ids) else ''}"
        )
    return matches.sort("trial", maintain_order=True).select(*SIMULATION_KEY, "trial")


def _group_rows(frame: pl.DataFrame) -> dict[tuple[str, str], list[Any]]:
    return frame.rows_by_key(SIMULATION_KEY, named=True)


def _format_flags(detections: Sequence[Row], turn_count: int) -> dict[int | None, list[str]]:
    flags = defaultdict(list)
    for detection in detections:
        turn = detection["turn"] if detection["turn"] in range(turn_count) else None
        label = ", ".join(filter(None, [detection["kind"], detection["severity"]]))
        flags[turn].append(
            f"{label} ({detection['source']}). {detection['evidence'] or ''}".strip()
        )
    return dict(flags)


def _format_causes(findings: Sequence[Row]) -> dict[int | None, list[str]]:
    causes = defaultdict(list)
    for finding in findings:
        subject = " ".join(filter(None, [finding["tool"], finding["argument"]]))
        values = [
            f"{name} {finding[name]}"
            for name in ("expected", "actual")
            if finding[name] not in (None, "{}")
        ]
        parts = [
            finding["cause"]
            + (f" in {subject}" if subject else "")
            + (f" ({finding['side']})" if finding["side"] else "")
            + (f": {', '.join(values)}." if values else "."),
            finding["detail"],
            "The agent never mentioned it." if finding["mentioned"] is False else None,
        ]
        causes[finding["turn"]].append(" ".join(filter(None, parts)))
    return dict(causes)


def _format_difference(row: Row) -> str:
    expected, actual = (row[name] or "absent" for name in ("expected", "actual"))
    return f"{row['path']}: expected {expected}, actual {actual}"


def _summarize_outcome(row: Row) -> str:
    parts = [
        {True: "Passed", False: "Failed", None: "Ungraded"}[row["passed"]],
        None if row["trial"] is None else f"trial {row['trial']}",
        row["ending"] and f"ended by {row['ending']}",
        row["error_type"],
        None if row["n_messages"] else "no messages stored",
    ]
    return ", ".join(filter(None, parts)) + "."


def _format_scenario(row: Row) -> str | None:
    text = row["instructions"]
    with suppress(ValueError, TypeError, AttributeError):  # Unless it is a JSON object.
        text = "\n".join(f"{key}: {value}" for key, value in json.loads(text).items() if value)
    return "\n".join(filter(None, [text, row["persona"]])) or None
