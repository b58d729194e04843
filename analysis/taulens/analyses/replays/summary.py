"""Count what a replay reproduced in each run."""

from collections.abc import Iterator

import polars as pl

from taulens.analyses.replays.results import REPLAY_RESULT
from taulens.analyses.run_context import build_run_context
from taulens.core.notes import Note
from taulens.core.validation import validate_arguments
from taulens.study.replays import IS_FALSE_PASS, IS_REPLAYED, explode_mismatches, select_replays
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY, count_run_rows


@validate_arguments
def summarize_replays(study: Study) -> pl.DataFrame:
    """Summarize the replay files among a study's inputs. Nothing is replayed.

    Args:
        study: The runs, loaded together with a file of `replay_runs`.

    Returns:
        One row per run. Its counts of mismatches are null if nothing of it was replayed.

    Examples:
        >>> tl.summarize_replays(study).select("run", "n_replayed", "n_verdict_mismatches")
    """
    records = select_replays(study)
    replayed = records.filter(IS_REPLAYED)
    verdicts = explode_mismatches(replayed, "verdict_mismatches")
    results = explode_mismatches(replayed, "result_mismatches")
    counts = (
        replayed.group_by("run")
        .agg(
            pl.col("n_database_verdicts", "n_assertion_verdicts", "n_results").sum(),
            n_replayed=pl.len(),
            n_task_mismatches=pl.col("is_task_mismatch").sum(),
        )
        .with_columns(
            n_verdict_mismatches=count_run_rows(verdicts),
            n_false_passes=count_run_rows(verdicts.filter(IS_FALSE_PASS)),
            n_result_mismatches=count_run_rows(results),
            n_error_text_mismatches=count_run_rows(results.filter("is_error_text")),
        )
    )
    regrades = records.filter("is_regraded").select(
        *SIMULATION_KEY, "regraded_passed", "is_scenario_changed"
    )
    regraded = (
        study.simulations.drop_nulls(["passed", "task_id"])
        .join(regrades, "run", "semi", maintain_order="left")
        .join(regrades, SIMULATION_KEY, "left", maintain_order="left")
    )
    rows = (
        study.runs.select("run", n_simulations="n_recorded")
        .join(counts, "run", "left")
        .join(_compute_regraded_scores(regraded), "run", "left")
        .with_columns(pl.col("n_replayed").fill_null(0))
    )
    notes = [*_iter_replay_notes(study, records), *_iter_regrading_notes(regraded)]
    return REPLAY_RESULT.finalize(rows, build_run_context(study), notes=notes)


def _compute_regraded_scores(records: pl.DataFrame) -> pl.DataFrame:
    stored = pl.col("passed")
    fully_regraded = pl.coalesce("regraded_passed", stored)
    regraded = pl.when("is_scenario_changed").then(stored).otherwise(fully_regraded)
    return (
        records.filter(pl.col("regraded_passed").count().over("run") > 0)
        .group_by("run", "task_id", maintain_order=True)
        .agg(
            stored_score=stored.mean(),
            regraded_score=regraded.mean(),
            fully_regraded_score=fully_regraded.mean(),
            n_regraded_changes=(regraded != stored).sum(),
            n_changed_scenarios=pl.col("is_scenario_changed").any(),
        )
        .group_by("run")
        .agg(pl.col("^.*_score$").mean(), pl.col("^n_.*$").sum())
    )


def _iter_replay_notes(study: Study, records: pl.DataFrame) -> Iterator[Note]:
    uncovered = study.simulations.join(records, SIMULATION_KEY, "anti", maintain_order="left")
    for run, count in uncovered.group_by("run", maintain_order=True).len().rows():
        yield Note("not-replayed", f"In no replay file: {count:,}.", run)
    errors = records.remove(IS_REPLAYED).group_by("run", "error", maintain_order=True).len()
    for run, error, count in errors.rows():
        yield Note("not-replayed", f"Not replayed, {count:,}: {error}.", run)
    mismatches = records.filter("is_task_mismatch").group_by("run", maintain_order=True).len()
    for run, count in mismatches.rows():
        message = (
            f"Task mismatch, {count:,}: graded on other gold actions than those of the task that "
            "they name, and replayed on the actions in their stored checks."
        )
        yield Note("task-mismatch", message, run)


def _iter_regrading_notes(records: pl.DataFrame) -> Iterator[Note]:
    skipped = records.filter(pl.col("regraded_passed").is_null())
    for run, count in skipped.group_by("run", maintain_order=True).len().rows():
        yield Note("not-regraded", f"Not re-graded, and counted as stored: {count:,}.", run)
