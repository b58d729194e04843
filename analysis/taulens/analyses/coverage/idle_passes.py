"""Passes in which no tool call changed any state."""

import polars as pl

from taulens.analyses.coverage.results import IDLE_PASS_RESULT
from taulens.analyses.coverage.tools import query_called_tools
from taulens.analyses.run_context import build_run_context
from taulens.core.validation import validate_arguments
from taulens.study.scores import TASK_KEY
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY


@validate_arguments
def idle_passes(study: Study) -> pl.DataFrame:
    """Count the passes in which no call of either side changed any state.

    Args:
        study: The runs to analyze.

    Returns:
        One row per run. `n_unknown` passes called a tool of unknown type, or have no messages.
        `n_idle_earned` are idle passes of tasks that a do-nothing agent fails, such as those
        passed by a transfer.

    Examples:
        >>> tl.idle_passes(study).select("run", "n_passed", "n_idle", "n_unknown")
    """
    is_idle, do_nothing = pl.col("is_idle"), pl.col("do_nothing")
    has_known_pass = is_idle.count() > 0
    counts = (
        pl.concat(map(classify_passes, study.iter_batches(split_runs=True)))
        .join(study.signals[*TASK_KEY, "do_nothing"], on=TASK_KEY, how="left")
        .group_by("run")
        .agg(
            n_passed=pl.len(),
            n_idle=pl.when(has_known_pass).then(is_idle.sum()),
            n_unknown=is_idle.null_count(),
            n_idle_earned=pl.when(has_known_pass & ~do_nothing.has_nulls()).then(
                (is_idle & (do_nothing == "fails")).sum()
            ),
        )
    )
    has_passes = pl.col("n_passed").is_not_null()
    return (
        study.runs.select("run")
        .join(counts, on="run", how="left")
        .with_columns(pl.when(has_passes).then(pl.exclude("run")).otherwise(0))
        .pipe(IDLE_PASS_RESULT.finalize, build_run_context(study))
    )


def classify_passes(study: Study) -> pl.DataFrame:
    """List the passed simulations with `is_idle`, which is null if it cannot be determined."""
    calls = study.attach_tool_types(query_called_tools(study).filter("succeeded", dispatched=False))
    writes = calls.group_by(SIMULATION_KEY).agg(
        has_write=pl.col("writes").any(ignore_nulls=False), has_call=pl.lit(True)
    )
    is_idle = pl.when("has_call").then(~pl.col("has_write")).otherwise(pl.col("n_messages") > 0)
    passes = study.simulations.filter("passed").join(writes, on=SIMULATION_KEY, how="left")
    return passes.select(*SIMULATION_KEY, "task_id", is_idle=is_idle)
