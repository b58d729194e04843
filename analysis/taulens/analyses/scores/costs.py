"""The cost of a simulation."""

import polars as pl

from taulens.analyses.pooling.context import describe_pooling, finalize_groups, merge_notes
from taulens.analyses.pooling.groups import group_runs
from taulens.analyses.pooling.measures import total_values
from taulens.analyses.pooling.task_values import pool_task_values
from taulens.analyses.run_context import build_run_context
from taulens.analyses.scores.results import COST_RESULT, GROUP_COST_RESULT, JUDGE_COST_NOTE
from taulens.core.columns import ESTIMATE_NAMES
from taulens.core.validation import validate_arguments
from taulens.grading.modes import is_solo
from taulens.stats.ratio import estimate_ratio
from taulens.study.factors import GroupBy
from taulens.study.metrics import Metric
from taulens.study.study import Study


@validate_arguments
def costs(study: Study, *, group_by: GroupBy = None) -> pl.DataFrame:
    """Estimate the mean cost of a simulation in US dollars, with an interval clustered by task.

    Args:
        study: The runs to analyze.
        group_by: Factors whose equal values pool runs, as in `summary`.

    Returns:
        One row per run and side that has any price, or with `group_by` one per group and side.

    Examples:
        >>> tl.costs(study).filter(side="agent").select("run", "estimate", "n_priced")
    """
    if group_by:
        return _estimate_group_costs(study, group_by)
    runs = pl.concat(_sum_task_costs(study, side) for side in ("agent", "user"))
    estimates = pl.DataFrame(
        [estimate_ratio(*task_sums) for task_sums in runs["cost", "task_size"].rows()],
        dict.fromkeys(ESTIMATE_NAMES, pl.Float64),
        orient="row",
    )
    return (
        runs.hstack(estimates.fill_nan(None))
        .with_columns(pl.col("conf_low").clip(0), n_priced=pl.col("task_size").list.sum())
        .join(_count_simulations(study), "run", maintain_order="left")
        .pipe(COST_RESULT.finalize, build_run_context(study))
    )


def _count_simulations(study: Study) -> pl.DataFrame:
    return study.simulations.group_by("run").agg(
        n_simulations=pl.len(), notes=pl.when(pl.col("judged").any()).then(pl.lit(JUDGE_COST_NOTE))
    )


def _sum_task_costs(study: Study, side: str) -> pl.DataFrame:
    """Return each run's list of total costs per task, and of the simulations behind them."""
    return (
        study.simulations.select("run", "stated_task_id", cost=f"{side}_cost")
        .drop_nulls("cost")
        .group_by("run", "stated_task_id", maintain_order=True)
        .agg(pl.col("cost").sum(), task_size=pl.len())
        .group_by("run", maintain_order=True)
        .agg("cost", "task_size", side=pl.lit(side))
    )


def _estimate_group_costs(study: Study, group_by: GroupBy) -> pl.DataFrame:
    groups = group_runs(study, group_by, checks_grading=False)
    members = [member for group in groups for member in group.iter_members()]
    judged_runs = set(study.simulations["run"].filter(study.simulations["judged"]).unique())
    for group in groups:
        group.notes += describe_pooling(group)
        group.notes += [JUDGE_COST_NOTE] * any(run["run"] in judged_runs for run in group.runs)
        group.notes += merge_notes({run["run"]: run["notes"] for run in group.runs})
    rows = []
    for side in ("agent", "user"):
        measure = total_values(
            study, Metric("cost", "dollars", study.simulations[f"{side}_cost"]), "fail"
        )
        pooled = pool_task_values(members, measure)
        for group in (g for g in groups if side == "agent" or not is_solo(g.runs[0]["mode"])):
            row = {"group": group.label, "k": 1, "side": side, "n_tasks": 0}
            row["n_simulations"] = sum(run["n_recorded"] for run in group.runs)
            values = next((v for v in pooled[group.label][None] if v.has_every_stratum), None)
            if values:
                row |= {"n_tasks": values.task_count, "n_priced": values.simulation_count}
                row |= values.estimate_term()
            elif group.is_complete:
                row["notes"] = f"No estimate: not every run has a price for the {side}."
            rows.append(row)
    return finalize_groups(GROUP_COST_RESULT, rows, study, groups, measure)
