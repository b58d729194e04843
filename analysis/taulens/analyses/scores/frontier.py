"""The Pareto frontier of score and cost."""

import polars as pl

from taulens.analyses.run_context import select_factors
from taulens.analyses.scores.results import FRONTIER_RESULT
from taulens.analyses.scores.summary import summary
from taulens.core.results import concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.study.scores import InfraErrors
from taulens.study.study import Study

_MIN_PRICED_FRACTION = 0.9


@validate_arguments
def frontier(study: Study, *, infra_errors: InfraErrors = "fail") -> pl.DataFrame:
    """Find the runs on the Pareto frontier of pass^1 and the agent's cost per conversation.

    A run is `on_frontier` if no comparable run is as cheap and as good, and better in one of the
    two. Comparable runs are the priced runs of the same `comparison_group` in `summary`; without
    any, `on_frontier` is null. It depends on the estimates alone, not on their intervals.

    Args:
        study: The runs to analyze.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per run.

    Examples:
        >>> tl.frontier(study).filter("on_frontier").select("run", "estimate", "agent_cost")
    """
    runs = summary(study, infra_errors=infra_errors).filter(k=1)
    completed_count = pl.col("n_recorded") - pl.col("n_infra_errors")
    has_enough_prices = pl.col("n_agent_priced") >= _MIN_PRICED_FRACTION * completed_count
    verdicts = _find_undominated_runs(
        runs.drop_nulls(["estimate", "agent_cost"]).filter(has_enough_prices)
    )
    too_few_prices = (
        f"Not judged, as under {_MIN_PRICED_FRACTION:.0%} of its conversations have a price."
    )
    null_reason = (
        pl.when(pl.col("agent_cost").is_null())
        .then(pl.lit("Unpriced, so neither on nor off the frontier."))
        .when(~has_enough_prices)
        .then(pl.lit(too_few_prices))
        .when(pl.col("on_frontier").is_null())
        .then(pl.lit("No comparable priced run on the same tasks."))
    )
    return (
        runs.join(verdicts, on="run", how="left", maintain_order="left")
        .with_columns(notes=concatenate_notes(null_reason, "notes"))
        .pipe(FRONTIER_RESULT.finalize)
        .pipe(FRONTIER_RESULT.attach_factors, select_factors(study))
    )


def _find_undominated_runs(runs: pl.DataFrame) -> pl.DataFrame:
    """Return `on_frontier` and `rivalry` for each run whose comparison group has another."""
    runs = runs.select("run", "comparison_group", "estimate", "agent_cost")
    gain = (pl.col("estimate_other") - pl.col("estimate")).round(12)
    saving = pl.col("agent_cost") - pl.col("agent_cost_other")
    is_dominated = (gain >= 0) & (saving >= 0) & (gain + saving > 0)
    return (
        runs.join(runs, on="comparison_group", suffix="_other")
        .filter(pl.col("run") != pl.col("run_other"))
        .group_by("run")
        .agg(on_frontier=~is_dominated.any(), rivalry=pl.min_horizontal("run", "run_other").min())
    )
