"""The factors, notes and comparison group of each run, which results are joined with."""

import hashlib

import polars as pl

from taulens.core.columns import RUN_COLUMNS
from taulens.core.results import RowContext, concatenate_notes
from taulens.study.scores import TASK_KEY, InfraErrors, describe_k_limits, select_scored_simulations
from taulens.study.study import Study
from taulens.study.trials import count_task_trials

RUN_COLUMN_NAMES = tuple(column.name for column in RUN_COLUMNS)
COMPARABILITY_COLUMNS = ("mode", "language", "major_version", "scorer", "judge")
"""Scores are ranked or subtracted only if their runs agree in these."""


def build_run_context(
    study: Study,
    infra_errors: InfraErrors | None = None,
    *,
    note_k_limits: bool = False,
    note_missing_messages: bool = False,
) -> RowContext:
    """Return the factors and notes of each run, for `ResultSchema.finalize`.

    Args:
        study: The runs.
        infra_errors: If given, a note states how many infrastructure errors this rule applied to.
        note_k_limits: Whether to name the tasks that limit k. Set it for a result by k.
        note_missing_messages: Whether to count the simulations without messages. Set it for a
            result that is computed from messages.
    """
    note_frames = []
    if infra_errors:
        message = pl.format(get_infra_error_template(infra_errors), pl.len())
        failed = study.simulations.select("run", "infra_error").filter("infra_error")
        note_frames.append(failed.group_by("run").agg(infra_note=message))
    if note_k_limits:
        note_frames.append(_describe_k_limits(study, infra_errors or "fail"))
    if note_missing_messages:
        message = pl.format("No messages are stored for {} of its conversations.", pl.len())
        missing = study.simulations.filter(pl.col("n_messages").is_null(), ~pl.col("infra_error"))
        note_frames.append(missing.group_by("run").agg(message_note=message))
    runs = study.runs.select(*RUN_COLUMN_NAMES, "notes")
    for notes in note_frames:
        runs = runs.join(notes, on="run", how="left", maintain_order="left")
    note_columns = runs.columns[len(RUN_COLUMN_NAMES) :]
    return RowContext(
        ["run"],
        runs.select(*RUN_COLUMN_NAMES, notes=concatenate_notes(*note_columns)),
        select_factors(study),
    )


def select_factors(study: Study) -> pl.DataFrame:
    return study.runs.select("run", *study.factors)


def _describe_k_limits(study: Study, infra_errors: InfraErrors) -> pl.DataFrame:
    return pl.concat(
        describe_k_limits(count_task_trials(select_scored_simulations(batch, infra_errors)))
        for batch in study.iter_batches()
    )


def attach_comparison_group(
    frame: pl.DataFrame, study: Study, infra_errors: InfraErrors
) -> pl.DataFrame:
    """Add `comparison_group`, a hash that is equal for the runs that may be ranked together.

    They scored the same tasks under the same criteria, and agree in `COMPARABILITY_COLUMNS`. It
    is null for a run without valid task ids, and for one that a rerun inflates.
    """
    task = pl.concat_str("task_id", "grading_hash", separator=" ", ignore_nulls=True)
    task_lists = pl.concat(
        count_task_trials(select_scored_simulations(batch, infra_errors))
        .drop_nulls("task_id")
        .join(batch.tasks[*TASK_KEY, "grading_hash"], on=TASK_KEY, how="left")
        .group_by("run")
        .agg(tasks=task.sort().str.join("\n"))
        for batch in study.iter_batches()
    )
    runs = study.runs.remove(outcome_selection="merged").join(task_lists, on="run")
    # Derived from content, so that it holds across concatenated results of different studies.
    hashes = [
        hashlib.sha256(ascii(row).encode()).hexdigest()[:12]
        for row in runs.select("domain", "tasks", *COMPARABILITY_COLUMNS).iter_rows()
    ]
    groups = runs.select("run", comparison_group=pl.Series(hashes, dtype=pl.String))
    return frame.join(groups, on="run", how="left", maintain_order="left")


def get_infra_error_template(infra_errors: InfraErrors) -> str:
    """Return the note on a run's infrastructure errors, with a placeholder for their count."""
    rule = "counted as failures" if infra_errors == "fail" else "dropped"
    return f"Infrastructure errors {rule}: {{}}."
