"""Recognize a rerun whose tasks were selected because an earlier run failed them.

Such tasks regress to the mean, so the rerun appears to improve on the earlier run.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from taulens.core.formatting import format_count, format_p_value
from taulens.study.settings import SETTINGS_HASH
lazy from taulens.stats.rates import compute_enrichment_p

SELECTION_ALPHA = 0.001

type TaskOutcomes = dict[str, tuple[int, int, int]]
"""The numbers of passes, failures and infrastructure errors, by task id."""


@dataclass(frozen=True)
class OutcomeSelection:
    task_count: int
    failed_count: int
    earlier_task_count: int
    earlier_failed_count: int
    p_value: float

    def describe(self, rerun: str, earlier: str) -> str:
        return (
            f"{self.failed_count:,} of the {format_count(self.task_count, 'task')} of {rerun} "
            f"had failed in {earlier}, against {self.earlier_failed_count:,} of all "
            f"{self.earlier_task_count:,} (p = {format_p_value(self.p_value)})"
        )


def count_outcomes(simulations: pl.DataFrame, run_column: str) -> dict[str, TaskOutcomes]:
    """Return the outcomes of each run, by the value of `run_column`."""
    counts = (
        simulations.drop_nulls("task_id")
        .group_by(run_column, "task_id")
        .agg(
            passes=pl.col("passed").sum(),
            failures=(~pl.col("passed") & ~pl.col("infra_error")).sum(),
            errors=pl.col("infra_error").sum(),
        )
    )
    outcomes: dict[str, TaskOutcomes] = {}
    for run, task_id, passes, failures, errors in counts.rows():
        outcomes.setdefault(run, {})[task_id] = passes, failures, errors
    return outcomes


def detect_outcome_selection(
    rerun: TaskOutcomes, earlier: TaskOutcomes, *, count_errors: bool
) -> OutcomeSelection | None:
    """Test whether `rerun` is a strict subset of `earlier` with too many of its failed tasks.

    A task is taken as failed if any trial failed, and in a second test if all did.

    Args:
        rerun: The outcomes of the possible rerun. Only its task ids are used.
        earlier: The outcomes of the earlier run.
        count_errors: Whether infrastructure errors are failures. If not, the tasks that have any
            are left out, since rerunning those does not bias a score.
    """
    if not rerun.keys() < earlier.keys():
        return None
    tasks = {
        task_id: (passes, failures + errors)
        for task_id, (passes, failures, errors) in earlier.items()
        if count_errors or not errors
    }
    sample = rerun.keys() & tasks.keys()
    ever_failed = {task_id for task_id, (_, failures) in tasks.items() if failures}
    always_failed = {task_id for task_id in ever_failed if not tasks[task_id][0]}
    for failed in (ever_failed, always_failed):
        failed_count = len(sample & failed)
        p = compute_enrichment_p(len(tasks), len(failed), len(sample), failed_count)
        if p < SELECTION_ALPHA:
            return OutcomeSelection(len(sample), failed_count, len(tasks), len(failed), p)
    return None


def find_reruns(
    runs: pl.DataFrame, simulations: pl.DataFrame
) -> Iterator[tuple[str, str, OutcomeSelection]]:
    """Yield the keys of each rerun and of an earlier run with the same settings, with the test."""
    settings = runs.select("sha256", settings=SETTINGS_HASH)
    settings = settings.filter(pl.col("settings").is_duplicated())
    if settings.is_empty():
        return
    sizes = simulations.group_by("sha256").agg(task_count=pl.col("task_id").hash().n_unique())
    candidates = settings.join(sizes, on="sha256", maintain_order="left").filter(
        pl.col("task_count").n_unique().over("settings") > 1
    )
    outcomes = count_outcomes(simulations.join(candidates, on="sha256", how="semi"), "sha256")
    for group in candidates.partition_by("settings"):
        keys = [key for key in group["sha256"] if key in outcomes]
        # No subset of 12 or fewer tasks has a p-value below SELECTION_ALPHA.
        large_keys = [key for key in keys if len(outcomes[key]) > 12]
        for key in keys:
            for earlier in large_keys:
                selection = detect_outcome_selection(
                    outcomes[key], outcomes[earlier], count_errors=False
                )
                if selection:
                    yield key, earlier, selection
