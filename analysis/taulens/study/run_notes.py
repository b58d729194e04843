"""Build the `notes` table: what was left out of each run, or weakens it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import polars as pl

from taulens.core.formatting import escape_control_characters, format_count, format_list
from taulens.core.notes import Note
from taulens.readers.sources import Skipped
from taulens.study.tables import LONG_TEXT_COLUMNS
from taulens.study.trials import encode_task_keys

SYNTHETIC = "Synthetic data: generated, not measured."
SYNTHETIC_CODE = "synthetic-data"

_COUNT_NOTES = {
    "n_ungraded": Note("ungraded", "Ungraded, so left out of the score: {simulations}."),
    "n_fractional": Note(
        "fractional-reward",
        "Counted as failures, since only a reward of 1 passes: {simulations} "
        "with a reward that is neither 0 nor 1.",
    ),
    "n_repeated_trials": Note(
        "repeated-trial", "Counted as extra trials: {simulations} with a repeated trial number."
    ),
    "n_unknown_tasks": Note("undefined-tasks", "Simulated, but not defined in the file: {tasks}."),
    "n_index_mismatches": Note(
        "index-mismatch", "In only one of the run's index and its files: {simulations}."
    ),
}
"""The note, with a template as its message, for each count that is not zero."""


def attach_run_counts(
    runs: pl.DataFrame, tasks: pl.DataFrame, simulations: pl.DataFrame
) -> pl.DataFrame:
    """Add to each run `partial` and the counts that its notes state."""
    trial = pl.struct(pl.col("stated_task_id").hash(), "trial")
    recorded = simulations.group_by("run").agg(
        n_recorded=pl.len(),
        n_ungraded=pl.col("passed").null_count(),
        n_fractional=(~pl.col("passed") & (pl.col("reward") != 0)).sum(),
        n_repeated_trials=(
            ~trial.is_first_distinct()
            & pl.col("trial").is_not_null()
            & pl.col("stated_task_id").is_not_null()
        ).sum(),
        n_misgraded=(~pl.col("graded_as_task")).sum(),
        n_unnamed=pl.col("stated_task_id").null_count(),
        n_checked=pl.col("graded_as_task").count(),
    )
    deviations = _count_plan_deviations(runs, tasks, simulations)
    counts = [*recorded.columns[1:], *deviations.columns[1:]]
    return (
        runs.join(recorded, on="run", how="left", maintain_order="left")
        .join(deviations, on="run", how="left", maintain_order="left")
        .with_columns(pl.col(counts).fill_null(0).cast(pl.Int64))
        .with_columns(
            n_missing=pl.max_horizontal(
                pl.when("task_ids_valid", pl.col("n_planned").is_not_null()).then("n_missing"),
                pl.col("n_planned") - pl.col("n_recorded"),
                0,
            )
        )
        .with_columns(
            partial=pl.col("n_missing") > 0,
            n_unknown_tasks=pl.col("n_unknown_tasks") * ~pl.col("is_package_cell"),
        )
    )


def _count_plan_deviations(
    runs: pl.DataFrame, tasks: pl.DataFrame, simulations: pl.DataFrame
) -> pl.DataFrame:
    """Count each run's missing trials, and its simulated tasks that it does not define."""
    # Stacking both tables and grouping once needs less memory than a full join.
    rows = pl.concat(
        [
            tasks.lazy().select(*encode_task_keys(), is_definition=True),
            simulations.lazy().select(*encode_task_keys("stated_task_id"), is_definition=False),
        ]
    )
    is_definition = pl.col("is_definition")
    return (
        rows.drop_nulls("task_id")
        .group_by("run", "task_id")
        .agg(n_definitions=is_definition.sum(), n_trials=(~is_definition).sum())
        .join(runs.lazy().select(pl.col("run").cast(pl.Categorical), "num_trials"), on="run")
        .group_by("run")
        .agg(
            n_missing=(
                (pl.col("num_trials") - pl.col("n_trials")).clip(0) * pl.col("n_definitions")
            ).sum(),
            n_unknown_tasks=(pl.col("n_definitions") == 0).sum(),
        )
        .cast({"run": pl.String})
        .collect()
    )


def describe_unreadable_files(skipped: Iterable[Skipped]) -> list[Note]:
    names = format_list(item.path.name for item in skipped if item.unreadable)
    message = f"Left out of the study as unreadable: {names}."
    return [Note("unreadable-files", message)] if names else []


def build_notes_table(runs: pl.DataFrame, notes: Iterable[Note]) -> pl.DataFrame:
    """Return the `run`, `code` and `message` of each distinct note, in the order of `runs`.

    Args:
        runs: The labelled runs, with the columns of `attach_run_counts` and `mark_subsets`.
        notes: The notes of earlier steps, whose `run` is a run key, or None for every run.
    """
    notes_by_key = defaultdict(list)
    for note in notes:
        notes_by_key[note.run].append(note)
    rows = dict.fromkeys(
        (run["run"], note.code, escape_control_characters(note.message))
        for run in runs.drop(LONG_TEXT_COLUMNS).iter_rows(named=True)
        for note in (*_iter_run_notes(run), *notes_by_key[run["sha256"]], *notes_by_key[None])
    )
    schema = dict.fromkeys(("run", "code", "message"), pl.String)
    return pl.DataFrame(list(rows), schema, orient="row")


def _iter_run_notes(run: Mapping[str, Any]) -> Iterator[Note]:
    if run["synthetic"]:
        yield Note(SYNTHETIC_CODE, SYNTHETIC)
    if not run["n_recorded"]:
        yield Note("no-simulations", "No score: the run holds no simulations.")
    if run["partial"]:
        planned = format_count(run["n_planned"], "planned simulation")
        recorded_count = run["n_planned"] - run["n_missing"]
        yield Note("partial-run", f"Partial run: {recorded_count:,} of {planned}.")
    if run["subset_note"]:
        yield Note("task-subset", run["subset_note"])
    yield from (Note("input-format", message) for message in run["reader_notes"])
    if run["unread"]:
        fields = ", ".join(run["unread"])
        yield Note("unread-fields", f"Not read, as their types are not tau2's: {fields}.")
    yield from _iter_task_id_notes(run)
    for column, note in _COUNT_NOTES.items():
        if count := run[column]:
            message = note.message.format(
                simulations=format_count(count, "simulation"), tasks=format_count(count, "task")
            )
            yield Note(note.code, message)


def _iter_task_id_notes(run: Mapping[str, Any]) -> Iterator[Note]:
    if run["n_unnamed"]:
        yield Note(
            "missing-task-ids",
            f"No task ids on {format_count(run['n_unnamed'], 'simulation')}. "
            "The score is the share that pass; no per-task result is computed.",
        )
    elif not run["task_ids_valid"]:
        yield Note(
            "wrong-task-ids",
            f"Wrong task ids: {run['n_misgraded']:,} of the {run['n_checked']:,} simulations that "
            "can be checked were graded against other gold actions than their task's. "
            "The overall pass^1 stands; no per-task result is computed.",
        )
    elif run["n_misgraded"]:
        yield Note(
            "gold-action-mismatch",
            "Graded against other gold actions than the file's task: "
            f"{format_count(run['n_misgraded'], 'simulation')}. "
            "Their tasks are scored but never paired.",
        )
