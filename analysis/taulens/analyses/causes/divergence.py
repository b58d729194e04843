"""Find where a failing trial leaves a passing trial of the same run and task."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from taulens.analyses.causes.alignment import pair_equal_calls
from taulens.analyses.causes.conversations import iter_conversations
from taulens.analyses.causes.records import Call
from taulens.grading.domains import TRANSFER_TOOL
from taulens.grading.write_rules import WriteRules
from taulens.study.scores import TASK_KEY
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

type Marks = dict[int | None, list[str]]
"""Sentences by the turn of the failing trial, or under None if they belong to no turn."""


class _Comparison(NamedTuple):
    name: str
    """Of the passing trial."""
    pairs: list[tuple[Call, Call]]
    """The equal calls of the passing and the failing trial."""
    missing: list[Call]
    extra: list[Call]


def describe_divergences(study: Study, keys: pl.DataFrame) -> dict[tuple[str, str], Marks]:
    """Compare each failure among `keys` with the passing trial whose writes are most alike."""
    simulations = study.simulations.filter(pl.col("n_messages") > 0)
    passes = simulations.filter("passed")
    failures = simulations.filter(~pl.col("passed")).join(keys, SIMULATION_KEY, "semi")
    failures = failures.join(passes, TASK_KEY, "semi")
    passes = passes.join(failures, TASK_KEY, "semi", maintain_order="left")
    if failures.is_empty():
        return {}
    selected = pl.concat([passes.sort("trial", maintain_order=True), failures])
    passing_trials = defaultdict[tuple[str, str], list[tuple[str, list[Call]]]](list)
    marks = {}
    conversations = iter_conversations(study.filter_simulations(selected), selected)
    for index, (row, conversation, rules) in enumerate(conversations):
        calls = [call for call in conversation.calls if call.succeeded and _is_decisive(call)]
        trials = passing_trials[row["run"], row["task_id"]]
        if index < passes.height:
            trial = "" if row["trial"] is None else f" {row['trial']}"
            trials.append((f"passing trial{trial} ({row['simulation_id'][:8]})", calls))
            continue
        comparisons = (_compare_calls(name, passing, calls, rules) for name, passing in trials)
        nearest = min(comparisons, key=lambda c: len(c.missing) + len(c.extra))
        by_turn = defaultdict(list)
        for turn, sentence in _iter_sentences(nearest):
            by_turn[turn].append(sentence)
        marks[row["run"], row["simulation_id"]] = dict(by_turn)
    return marks


def _is_decisive(call: Call) -> bool:
    """Reads vary freely between trials. A tool of unknown type may be a write."""
    return call.writes is not False or bool(re.match(TRANSFER_TOOL, call.tool))


def _compare_calls(
    name: str, passing: Sequence[Call], failing: Sequence[Call], rules: WriteRules
) -> _Comparison:
    pairs = pair_equal_calls(passing, failing, rules)
    paired = {call for pair in pairs for call in pair}
    missing, extra = ([c for c in calls if c not in paired] for calls in (passing, failing))
    # A transfer's summary is free text.
    transfers = {c.tool for c in missing if c.writes is False} & {c.tool for c in extra}
    missing, extra = ([c for c in calls if c.tool not in transfers] for calls in (missing, extra))
    return _Comparison(name, pairs, missing, extra)


def _iter_sentences(comparison: _Comparison) -> Iterator[tuple[int | None, str]]:
    name, pairs, missing, extra = comparison
    if not (missing or extra):
        yield None, f"It makes the same writes as the {name}."
    alternative = None
    if extra:
        alternative = next((call for call in missing if call.tool == extra[0].tool), None)
        instead = f" It calls {_format_call(alternative)}." if alternative else ""
        yield extra[0].turn, f"The {name} does not make this call.{instead}"
    if missing and missing[0] is not alternative:
        missing_turn = missing[0].turn or 0
        shared = [failing for passing, failing in pairs if (passing.turn or 0) < missing_turn]
        last_turn = max((call.turn or 0 for call in shared), default=None)
        verb = "makes this call too, and later calls" if shared else "calls"
        yield last_turn, f"The {name} {verb} {_format_call(missing[0])}. This trial does not."


def _format_call(call: Call) -> str:
    arguments = f" {json.dumps(call.arguments, ensure_ascii=False)}" if call.arguments else ""
    return f"{call.tool}{arguments} at its turn {call.turn}"
