"""Identify duplicate simulations, so that each counts once however many files hold it."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from taulens.core.formatting import format_count
from taulens.core.notes import Note
from taulens.grading.claims import shorten_model_name
from taulens.store.identity import build_record_key, is_random_id
from taulens.study.settings import SETTINGS_HASH


class _Record(NamedTuple):
    row: int
    sha256: str
    position: int
    simulation_id: str
    stated_task_id: str | None
    trial: int | None
    start_time: str | None
    reward: float | None
    passed: bool | None
    reviewed: bool
    n_messages: int | None


type _Run = Mapping[str, Any]
type _RecordIndex = dict[tuple[str, str | None], _Record]
"""A run's records by simulation id and task id."""


def mark_copies(simulations: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    """Map each stored simulation to its original, which is itself unless it is a duplicate.

    Loading, pairing and the audit all use this rule. The run with the most rewards takes
    precedence, so that an earlier checkpoint or a reviewed subset cannot split it. Ties are broken
    by the presence of messages, then by the number of reviews, then by discovery order.

    Args:
        simulations: Stored simulations, with the `sha256` key of their run and their `position`.
        runs: The header of each run, with its `sha256` and `order`.

    Returns:
        `simulations` with `kept`; the original's `owner`, `owner_position` and `kept_passed`;
        `regraded`, if the rewards differ; and the run's `precedence`.
    """
    ranked = _rank_runs(simulations, runs)
    # Most studies have no duplicates, so only rows with a repeated id are examined.
    identity = ["simulation_id", "stated_task_id"]
    if not simulations["start_time"].has_nulls():
        identity.append("start_time")
    rows = _find_repeats(simulations, identity)
    records = simulations.select(pl.col(_Record._fields[1:]).gather(rows), row=rows)
    originals = _find_originals(
        [_Record(*row) for row in records.select(_Record._fields).rows()],
        ranked.rows_by_key("sha256", named=True, unique=True) if len(rows) else {},
    )
    copies = sorted((record, first) for record, first in originals.items() if record != first)
    marks = simulations.select(
        kept=pl.repeat(True, pl.len()),
        owner="sha256",
        owner_position="position",
        regraded=pl.repeat(False, pl.len()),
        kept_passed="passed",
    )
    if copies:
        values = pl.DataFrame(
            [
                (False, o.sha256, o.position, copy.reward not in (None, o.reward), o.passed)
                for copy, o in copies
            ],
            marks.schema,
            orient="row",
        )
        copy_rows = [copy.row for copy, _ in copies]
        marks = pl.DataFrame(mark.scatter(copy_rows, values[mark.name]) for mark in marks)
    precedence = pl.col("sha256").replace_strict(ranked["sha256"], ranked["precedence"])
    return simulations.with_columns(*marks, precedence=precedence)


def _rank_runs(simulations: pl.DataFrame, runs: pl.DataFrame) -> pl.DataFrame:
    id_hash, start_time = pl.col("simulation_id").hash(), pl.col("start_time")
    return (
        simulations.group_by("sha256")
        .agg(
            n_graded=id_hash.filter(pl.col("reward").is_not_null()).n_unique(),
            n_distinct=id_hash.n_unique(),
            has_messages=pl.col("n_messages").count() > 0,
            n_reviewed=pl.col("reviewed").sum(),
            has_real_times=start_time.min() != start_time.max(),
        )
        .join(runs.select("sha256", "order", "agent", "seed", settings=SETTINGS_HASH), on="sha256")
        .sort(
            "n_graded",
            "n_distinct",
            "has_messages",
            "n_reviewed",
            -pl.col("order").cast(int),
            descending=True,
        )
        .with_row_index("precedence")
    )


def _find_repeats(simulations: pl.DataFrame, columns: Sequence[str]) -> pl.Series:
    """Return the indices of rows whose `columns` have the same hash as another row's."""
    hashes = simulations[columns[0]].hash()
    for seed, column in enumerate(columns[1:], 1):
        hashes ^= simulations[column].hash(seed)
    ordered = hashes.sort()  # Sorting needs less memory than a hash table.
    return hashes.is_in(ordered.filter(ordered == ordered.shift()).implode()).arg_true()


def _find_originals(records: list[_Record], runs: Mapping[str, _Run]) -> dict[_Record, _Record]:
    by_run: dict[str, list[_Record]] = defaultdict(list)
    for record in sorted(records, key=lambda r: (r.reward is None, not r.reviewed, r.position)):
        by_run[record.sha256].append(record)
    with_messages = {_get_lookup_key(r) for r in records if runs[r.sha256]["has_messages"]}

    def get_precedence(sha256: str) -> tuple[bool, int]:
        # A table exported from merged shards is larger than each, but must displace none.
        run, shared = runs[sha256], with_messages.intersection(map(_get_lookup_key, by_run[sha256]))
        return not run["has_messages"] and len(shared) == run["n_distinct"], run["precedence"]

    originals: dict[_Record, _Record] = {}
    by_key: dict[Hashable, _Record] = {}
    runs_by_record: dict[Hashable, list[tuple[_Run, _RecordIndex]]] = defaultdict(list)
    for sha256 in sorted(by_run, key=get_precedence):
        run, run_records = runs[sha256], by_run[sha256]
        index = {_get_lookup_key(record): record for record in reversed(run_records)}
        candidates = (
            runs_by_record[_get_lookup_key(run_records[0])]
            if len(index) == run["n_distinct"]
            else []
        )
        source = next(
            (i for other, i in candidates if _is_derived_from(run, index, other, i)), None
        )
        for record in run_records:
            originals[record] = (
                originals[source[_get_lookup_key(record)]]
                if source
                else by_key.setdefault(_build_copy_key(record, run), record)
            )
        for key in () if source else index:
            runs_by_record[key].append((run, index))
    return originals


def _get_lookup_key(record: _Record) -> tuple[str, str | None]:
    return record.simulation_id, record.stated_task_id


def _build_copy_key(record: _Record, run: _Run) -> Hashable:
    """Return the record's key, in a scope that is wider the less it can recur by chance."""
    start_time = record.start_time or ""
    is_random = is_random_id(record.simulation_id)
    scope: Hashable = record.sha256
    if (is_random and start_time) or start_time.partition(".")[2].strip("0Z+:"):
        scope = None
    elif is_random or (start_time and run["has_real_times"]):
        scope = run["settings"], run["seed"]
    key = build_record_key(*_get_lookup_key(record), record.trial, record.start_time)
    return key, scope


def _is_derived_from(
    run: _Run, index: _RecordIndex, other: _Run, other_index: _RecordIndex
) -> bool:
    """Return whether `run` is an earlier checkpoint of `other`, or a table exported from it."""
    is_export = other["has_messages"] and not run["has_messages"]
    is_same_agent = run["agent"] in ("unnamed", other["agent"]) or (
        shorten_model_name(other["agent"]) in run["agent"].split("/")
    )
    if not is_export and (run["settings"], run["seed"]) != (other["settings"], other["seed"]):
        return False
    return all(
        (original := other_index.get(key)) is not None
        and record.reward == original.reward
        and record.trial in (None, original.trial)
        and record.start_time in (None, original.start_time)
        and record.n_messages in (None, original.n_messages)
        and (is_same_agent or record.start_time or is_random_id(record.simulation_id))
        for key, record in index.items()
    )


def find_redundant_runs(marked: pl.DataFrame) -> dict[str, str]:
    """Map each run that holds only duplicates to a run that holds their originals."""
    runs = marked.group_by("sha256", maintain_order=True).agg(
        pl.col("kept").any(), pl.col("owner").first(), pl.col("precedence").first()
    )
    return dict(runs.remove("kept").sort("precedence")["sha256", "owner"].rows())


def describe_copies(marked: pl.DataFrame, names: Mapping[str, str]) -> list[Note]:
    """Return a note, by run key, for each run that holds duplicates or their originals."""
    notes = []
    totals = (
        marked.remove("kept")
        .sort("precedence", maintain_order=True)
        .group_by("owner", "sha256", maintain_order=True)
        .agg(pl.len(), pl.col("regraded", "passed", "kept_passed").sum())
    )
    for owner, copy, count, regraded_count, copy_passes, owner_passes in totals.rows():
        simulations = format_count(count, "simulation")
        conflict = ""
        if regraded_count:
            conflict = (
                f" The copy has another reward for {regraded_count:,}: "
                f"it passes {copy_passes:,}, against {owner_passes:,} here."
            )
        if owner == copy:
            message = f"Counted once: {simulations} with a repeated id.{conflict}"
            notes.append(Note("repeated-simulation-id", message, owner))
        else:
            message = f"Counted once, here: {simulations} also in {names[copy]}.{conflict}"
            notes.append(Note("duplicates-counted", message, owner))
            message = f"Left out: {simulations} already counted in {names[owner]}."
            notes.append(Note("duplicates-excluded", message, copy))
    return notes
