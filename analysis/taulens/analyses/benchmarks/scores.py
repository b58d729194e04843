"""The cell, language, domain and overall scores of each benchmark entry."""

import polars as pl

from taulens.analyses.benchmarks.results import BENCHMARK_RESULT, LEVEL_FACTORS
from taulens.analyses.scores.group_scores import estimate_group_scores
from taulens.core.errors import InputError
from taulens.core.results import concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.grading.benchmarks import CROSSED_BENCHMARKS, CROSSED_METRIC
from taulens.study.scores import InfraErrors, select_scored_simulations
from taulens.study.study import Study

_CROSSED_NOTE = (
    f"Its leaderboard ranks by crossed Pass^3 instead, which is the metric {CROSSED_METRIC}."
)


@validate_arguments
def estimate_benchmark_scores(
    study: Study, *, metric: str | None = None, infra_errors: InfraErrors = "drop"
) -> pl.DataFrame:
    """Score the matrices and leaderboard packages of tau2 2.0 as upstream does: a mean of cells.

    The translations of a task are one sampling unit. Runs outside a benchmark are not used.

    Args:
        study: At least one cell of a benchmark.
        metric: A number per simulation to average in place of pass^k, such as `crossed_pass_3`.
        infra_errors: The 2.0 benchmarks define their scores with errors dropped.

    Returns:
        For each benchmark and entry, one row per k for all cells, for each language, for each
        domain and for each cell.

    Examples:
        >>> tl.estimate_benchmark_scores(package).filter(level="overall", k=1)
    """
    versions = study.runs["benchmark_version"].drop_nulls().unique().sort()
    if versions.is_empty():
        raise InputError(
            "No run is a cell of a tau2 2.0 benchmark. For others, use `summary` with `group_by`."
        )
    frames = []
    for version in versions:
        cells = _select_scored_cells(study.filter(benchmark_version=version), infra_errors)
        entry_factors = ["agent_variant", *["user"] * _has_several_users(cells)]
        for level, factors in LEVEL_FACTORS.items():
            scores = estimate_group_scores(cells, [*entry_factors, *factors], metric, infra_errors)
            user = [pl.format("(user {})", "user")] * (len(entry_factors) - 1)
            frames.append(
                scores.with_columns(
                    benchmark_version=pl.lit(version),
                    entry=pl.concat_str("agent_variant", *user, separator=" ", ignore_nulls=True),
                    level=pl.lit(level),
                    infra_errors=pl.lit(infra_errors),
                    group=pl.format("{}/{}", pl.lit(version), "group")
                    if len(versions) > 1
                    else "group",
                )
            )
    frame = pl.concat(frames)
    if metric is None:
        is_crossed = pl.col("benchmark_version").is_in(CROSSED_BENCHMARKS)
        note = pl.when(is_crossed).then(pl.lit(_CROSSED_NOTE))
        frame = frame.with_columns(notes=concatenate_notes(note, "notes"))
    factor_columns = frame.drop(BENCHMARK_RESULT.by_name)
    return BENCHMARK_RESULT.finalize(frame).hstack(factor_columns)


def _select_scored_cells(study: Study, infra_errors: InfraErrors) -> Study:
    """Remove the cells without a score, as upstream's `observed_score` does, if any has one."""
    labels = (
        select_scored_simulations(study, infra_errors)["run"].unique().cast(pl.String).to_list()
    )
    return study.filter(run=labels) if labels else study


def _has_several_users(study: Study) -> bool:
    return bool(study.runs.select(pl.col("user").n_unique().over("agent_variant").max()).item() > 1)
