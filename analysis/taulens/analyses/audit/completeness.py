"""Check that a run holds a graded simulation for every planned trial."""

from collections.abc import Iterator

import polars as pl

from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Finding, Outcome
from taulens.analyses.audit.run_files import SIMULATION_KEY
from taulens.core.formatting import format_count, format_list
from taulens.study.run_notes import attach_run_counts
from taulens.study.trials import count_task_trials


@register_check(
    "incomplete-run", "warning", Scope.RUN, "The score covers only part of what was planned."
)
def check_completeness(inputs: AuditInputs) -> Iterator[Outcome]:
    runs = inputs.runs
    headers, tasks, simulations = (
        frame.with_columns(run="sha256")
        for frame in (
            runs.headers,
            runs.tasks,
            runs.simulations.unique(SIMULATION_KEY, keep="first", maintain_order=True),
        )
    )
    counts = attach_run_counts(headers, tasks, simulations)
    is_empty = pl.col("n_recorded") == 0
    planned = counts.filter(pl.col("n_planned").is_not_null() | is_empty)
    yield from runs.mark_coverage(planned, "The file does not say what was planned.")

    incomplete = planned.filter(pl.col("partial") | is_empty)
    short_tasks = _list_short_tasks(incomplete, tasks, simulations)
    for key, planned_count, missing_count in incomplete.select(
        "sha256", pl.col("n_planned").fill_null(0), "n_missing"
    ).rows():
        total = format_count(planned_count, "planned simulation")
        task_ids = short_tasks.get(key)
        yield Finding(
            runs.paths[key],
            f"It holds {planned_count - missing_count:,} of {total}.",
            missing_count,
            key,
            evidence=[f"Tasks short of trials: {format_list(task_ids, 8)}"] if task_ids else [],
        )


def _list_short_tasks(
    runs: pl.DataFrame, tasks: pl.DataFrame, simulations: pl.DataFrame
) -> dict[str, list[str]]:
    """Return the ids of the tasks that have fewer trials than planned, by run."""
    plans = runs.filter("task_ids_valid").select("run", "num_trials")
    trials = count_task_trials(simulations.join(plans, on="run", how="semi"), "stated_task_id")
    return dict(
        tasks.select("run", "task_id")
        .join(plans, on="run", maintain_order="left")
        .join(trials, on=["run", "task_id"], how="left", maintain_order="left")
        .filter(pl.col("n_trials").fill_null(0) < pl.col("num_trials"))
        .group_by("run")
        .agg(pl.col("task_id").unique(maintain_order=True))
        .rows()
    )


@register_check(
    "unscored-simulations", "warning", Scope.RUN, "The score depends on how these are counted."
)
def check_grades(inputs: AuditInputs) -> Iterator[Outcome]:
    runs = inputs.runs
    yield from runs.mark_examined(runs.headers)
    ungraded = runs.join_headers(
        runs.simulations.filter(pl.col("infra_error") | pl.col("passed").is_null()),
        "is_package_cell",
    )
    # A package's board defines how its errors count.
    is_declared = pl.col("is_package_cell") & pl.col("infra_error")
    yield from runs.report(
        ungraded.remove(is_declared),
        "Simulations without a grade: {count:,}, of which {n_errors:,} are infrastructure errors.",
        n_errors=pl.col("infra_error").sum(),
    )
    yield from runs.report(
        ungraded.filter(is_declared),
        "Infrastructure errors in one cell: {count:,}.",
        severity="note",
        meaning="The 2.0 leaderboard drops them, and `summary` by default counts them as failures.",
    )
