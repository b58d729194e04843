"""The signal that each task shows in the outcomes of the runs."""

import polars as pl

from taulens.analyses.coverage.idle_passes import classify_passes
from taulens.analyses.coverage.results import TASK_SIGNAL_RESULT
from taulens.core.notes import Note
from taulens.core.queries import read_query
from taulens.core.results import concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.grading.domains import get_task_set_name
from taulens.study.run_notes import SYNTHETIC
from taulens.study.scores import TASK_KEY, InfraErrors, select_scored_simulations
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_KEYS = TASK_SIGNAL_RESULT.keys
_EXCLUSION_MESSAGE = "Left out for wrong task ids"
_PATTERN = (
    pl.when(n_simulations=1)
    .then(pl.lit("once"))
    .when(n_passed=0)
    .then(pl.lit("never"))
    .when(pl.col("n_passed") == pl.col("n_simulations"))
    .then(pl.lit("always"))
    .when("is_flaky")
    .then(pl.lit("flaky"))
    .otherwise(pl.lit("split"))
)


@validate_arguments
def task_signal(study: Study, *, infra_errors: InfraErrors = "fail") -> pl.DataFrame:
    """Describe each task by its outcomes in all runs with the same criteria for it, in any mode.

    Args:
        study: The runs to analyze.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per domain, task and version of its criteria. `pattern` is `always` or `never`
        passed, `flaky` (within some run), `split` (runs differ, none is flaky) or `once` (one
        simulation). `spread` is the best run's pass rate minus the worst's. `discrimination`
        correlates the runs' pass rates with their results on their other tasks. `same_failure` is
        set if several agents all fail the same checks, which suggests that the task is faulty.

    Examples:
        >>> tl.task_signal(study).sort("discrimination", nulls_last=True).head()
    """
    task_set_names = {domain: get_task_set_name(domain) for domain in study.runs["domain"].unique()}
    runs = study.runs.with_columns(pl.col("domain").replace(task_set_names))
    simulations = _select_simulations(study, runs, infra_errors)
    excluded_runs = runs.filter(~pl.col("task_ids_valid"))
    exclusions = excluded_runs.group_by("domain").agg(
        exclusion=pl.format(f"{_EXCLUSION_MESSAGE}: {{}}.", pl.col("run").str.join(", "))
    )
    task_id = pl.col("task_id")
    tasks = (
        _count_outcomes(simulations)
        .join(_compare_runs(simulations), on=_KEYS, nulls_equal=True)
        .join(exclusions, on="domain", how="left")
        # Short ids are usually numbers, which padding sorts by value.
        .sort("domain", task_id.str.len_chars() > 3, task_id.str.zfill(3), "grading_hash")
        .with_columns(
            pattern=_PATTERN,
            notes=concatenate_notes(pl.when("synthetic").then(pl.lit(SYNTHETIC)), "exclusion"),
        )
    )
    unreported_runs = excluded_runs.join(tasks, "domain", "anti", maintain_order="left")["run"]
    notes = [Note("invalid-task-ids", f"{_EXCLUSION_MESSAGE}.", run) for run in unreported_runs]
    return TASK_SIGNAL_RESULT.finalize(tasks, notes=notes)


def _select_simulations(
    study: Study, runs: pl.DataFrame, infra_errors: InfraErrors
) -> pl.DataFrame:
    passes, failures = [], []
    for batch in study.iter_batches(split_runs=True):
        passes.append(classify_passes(batch).drop("task_id"))
        failures.append(batch.sql(read_query(__name__, "failed_checks")))
    return (
        select_scored_simulations(study, infra_errors)
        .drop_nulls("task_id")
        .filter(pl.col("graded_as_task").fill_null(True))
        .join(runs["run", "agent", "domain", "synthetic"], on="run", maintain_order="left")
        .join(study.signals[*TASK_KEY, "grading_hash", "do_nothing"], on=TASK_KEY, how="left")
        .join(pl.concat(passes), on=SIMULATION_KEY, how="left")
        .join(pl.concat(failures), on=SIMULATION_KEY, how="left")
    )


def _count_outcomes(simulations: pl.DataFrame) -> pl.DataFrame:
    passed, failure, is_idle = pl.col("passed"), pl.col("failure"), pl.col("is_idle")
    agent_count = pl.col("agent").n_unique()
    has_same_failure = (
        ~passed.any()
        & (agent_count > 1)
        & (pl.col("agent").filter(failure.is_not_null()).n_unique() == agent_count)
        & (failure.drop_nulls().n_unique() == 1)
    )
    return simulations.group_by(_KEYS).agg(
        pl.col("do_nothing", "synthetic").max(),
        n_agents=agent_count,
        n_simulations=pl.len(),
        n_passed=passed.sum(),
        n_idle_passes=pl.when(~is_idle.filter(passed).has_nulls()).then(is_idle.sum()),
        same_failure=pl.when(has_same_failure).then(failure.max()),
    )


def _compare_runs(simulations: pl.DataFrame) -> pl.DataFrame:
    rate, residual = pl.col("rate"), pl.col("residual")
    # Runs may have different tasks, so a run's ability is its mean residual on its other tasks.
    ability = (residual.sum().over("run") - residual) / (pl.len().over("run") - 1)
    correlation = pl.corr(rate, pl.col("ability").round(12)).fill_nan(None)
    return (
        simulations.group_by("run", *_KEYS)
        .agg(rate=pl.col("passed").mean())
        .sort("run", *_KEYS)
        .with_columns(residual=rate - rate.mean().over(_KEYS))
        .with_columns(ability=ability)
        .group_by(_KEYS)
        .agg(
            n_runs=pl.len(),
            is_flaky=rate.is_between(0, 1, closed="none").any(),
            spread=pl.when(pl.len() > 1).then(rate.max() - rate.min()),
            discrimination=pl.when(pl.len() > 2).then(correlation),
        )
    )
