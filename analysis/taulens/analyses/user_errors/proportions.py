"""Task-clustered proportions of the conversations that a detector assessed."""

from collections.abc import Iterator, Sequence
from functools import cache

import polars as pl

from taulens.analyses.pooling.groups import Group, partition_runs, select_strata
from taulens.core.formatting import format_list
from taulens.detection.detector import Detector, DetectorOutput
from taulens.grading.domains import get_task_set_name
from taulens.grading.modes import MODES
from taulens.stats.pooled import combine_bounds
from taulens.stats.rates import estimate_clustered_proportion
from taulens.study.factors import GroupBy, resolve_factors
from taulens.study.run_notes import SYNTHETIC
from taulens.study.scores import TASK_KEY
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY
from taulens.study.task_features import CANONICAL_TASK_ID

ESTIMATE_COLUMNS = ("estimate", "conf_low", "conf_high")

SELECTION_BIAS_NOTE = (
    "These labels describe only the labelled conversations, so there is no interval. "
    "`corrected-rate` generalises from a label file that `label-sample` drew."
)
_UNCLUSTERED_NOTE = "No interval, as repeated trials cannot be identified without their task ids."


def attach_clusters(study: Study, simulations: pl.DataFrame) -> pl.DataFrame:
    """Add `cluster`: the task or, if that is unknown in a run of one trial, the simulation."""
    task_sets = {domain: get_task_set_name(domain) for domain in study.runs["domain"].unique()}
    task = pl.col("domain").replace(task_sets) + "/" + CANONICAL_TASK_ID
    simulation = pl.when(pl.col("num_trials") == 1).then(pl.concat_str(SIMULATION_KEY))
    runs = study.runs.select("run", "domain", "mode", "user", "synthetic", "num_trials", "partial")
    return (
        simulations.select(
            *SIMULATION_KEY, "task_id", "passed", "n_user_calls", "hallucination_retries"
        )
        .join(runs, on="run", maintain_order="left")
        .join(study.tasks[*TASK_KEY, "canonical_task_id"], TASK_KEY, "left", maintain_order="left")
        .with_columns(
            pl.col("user").fill_null("not named"),
            cluster=pl.coalesce(task, simulation),
            stratum=pl.lit(""),
            stratum_count=1,
        )
    )


def build_rate_groups(study: Study, runs: pl.DataFrame, group_by: GroupBy) -> list[Group]:
    """Group `runs`, keeping one mode in each group, as errors depend on the mode."""
    factors = resolve_factors(study.runs, group_by or (), "group_by")
    groups = partition_runs(runs.to_dicts(), factors)
    for group in groups:
        mode, *other_modes = sorted({run["mode"] for run in group.runs}, key=MODES.index)
        group.runs = [run for run in group.runs if run["mode"] == mode]
        group.notes += [SYNTHETIC] * any(run["synthetic"] for run in group.runs)
        group.notes += describe_other_modes(mode, other_modes)
    select_strata(groups, factors)
    return groups


def describe_other_modes(mode: str, other_modes: Sequence[str]) -> Iterator[str]:
    if other_modes:
        yield (
            f"For {mode} mode only. Runs in {format_list(other_modes)} mode are left out; select "
            "them to see theirs."
        )


def attach_groups(simulations: pl.DataFrame, groups: Sequence[Group]) -> pl.DataFrame:
    """Keep the simulations of `groups`, each with its `group` and its task set as `stratum`."""
    members = pl.DataFrame(
        [(r["run"], g.label, get_task_set_name(r["domain"])) for g in groups for r in g.runs],
        {"run": pl.String, "group": pl.String, "stratum": pl.String},
        orient="row",
    ).with_columns(stratum_count=pl.col("stratum").n_unique().over("group"))
    return simulations.drop("stratum", "stratum_count").join(members, "run", maintain_order="left")


def attach_weights(simulations: pl.DataFrame, output: DetectorOutput) -> pl.DataFrame:
    if output.weights is None:
        return simulations.with_columns(weight=1.0)
    return simulations.join(output.weights, SIMULATION_KEY, "left", maintain_order="left")


def build_interval_note(detector: Detector, has_unassessed: pl.Expr) -> pl.Expr:
    """Return why a row of `estimate_proportions` must have no interval, or else null."""
    return pl.coalesce(
        pl.when(has_unassessed & detector.has_selection_bias).then(pl.lit(SELECTION_BIAS_NOTE)),
        pl.when("has_null_cluster").then(pl.lit(_UNCLUSTERED_NOTE)),
    )


def estimate_proportions(
    verdicts: pl.DataFrame, keys: Sequence[str], severities: Sequence[str]
) -> pl.DataFrame:
    """Return one row per `keys` and severity that has a verdict. Its strata have equal weight."""
    stratum, weight = [*keys, "stratum_count", "stratum"], pl.col("weight")
    # The weights are scaled to sum to the sample's size, which determines the interval.
    scale = pl.col("count").sum() / pl.col("sizes").sum()
    strata = (
        verdicts.unpivot(
            severities, index=[*stratum, "cluster", "weight"], variable_name="severity"
        )
        .drop_nulls("value")
        .group_by(*stratum, "severity", "cluster", maintain_order=True)
        .agg(
            hits=(pl.col("value") * weight).sum(),
            sizes=weight.sum(),
            count=pl.len(),
            affected=pl.col("value").sum(),
        )
        .group_by(*stratum, "severity", maintain_order=True)
        .agg(
            pl.col("hits", "sizes") * scale,
            n_assessed=pl.col("count").sum(),
            n_affected=pl.col("affected").sum(),
            n_tasks=pl.col("cluster").count(),
            has_null_cluster=pl.col("cluster").null_count() > 0,
        )
    )
    estimate = cache(estimate_clustered_proportion)  # Thousands of small runs have equal counts.
    bounds = [estimate(tuple(h), tuple(s)) for h, s in strata["hits", "sizes"].iter_rows()]
    groups = (
        strata.with_row_index()
        .group_by(*keys, "severity", maintain_order=True)
        .agg(
            "index",
            pl.col("n_assessed", "n_affected", "n_tasks").sum(),
            pl.col("has_null_cluster").any(),
            lacks_stratum=pl.len() < pl.col("stratum_count").first(),
        )
    )

    def combine_strata(indexes: list[int]) -> tuple[float, ...]:
        if len(indexes) == 1:
            return bounds[indexes[0]]
        weights = [1 / len(indexes)] * len(indexes)
        return tuple(map(float, combine_bounds([bounds[index] for index in indexes], weights)))

    estimates = list(map(combine_strata, groups["index"].to_list()))
    return (
        groups.drop("index")
        .hstack(pl.DataFrame(estimates, dict.fromkeys(ESTIMATE_COLUMNS, pl.Float64), orient="row"))
        .with_columns(pl.when(~pl.col("lacks_stratum")).then(pl.col(ESTIMATE_COLUMNS)))
    )
