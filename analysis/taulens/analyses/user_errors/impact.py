"""Bounds on the effect of the simulated user's errors on a score, and on a comparison."""

from collections.abc import Iterator

import polars as pl

from taulens.analyses.comparisons.gaps import (
    adjust_p_values,
    estimate_mean_difference,
    get_significant_sign,
)
from taulens.analyses.comparisons.matching import list_test_families
from taulens.analyses.comparisons.pair_context import build_pair_context
from taulens.analyses.comparisons.pairing import PAIR, Pairing
from taulens.analyses.run_context import build_run_context
from taulens.analyses.user_errors.results import ERROR_GAPS_RESULT, ERROR_IMPACT_RESULT
from taulens.core.notes import Note, warn_note
from taulens.core.results import concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.detection.registry import apply_detectors, warn_unmatched_ids
from taulens.detection.simulations import HAS_SIMULATED_USER, select_user_simulations
from taulens.detection.verdicts import compute_verdicts
from taulens.study.scores import TASK_KEY, InfraErrors, select_scored_simulations
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY, count_run_rows

_DESCRIPTIVE_NOTE = (
    "The score without affected conversations is descriptive: errors correlate with difficulty."
)
_MIN_ASSESSED_SHARE = 0.9
_VERDICT_COLUMNS = {"total": ("total",), "critical": ("critical", "helped")}
"""For each severity, the verdicts that make a simulation affected."""


@validate_arguments
def error_impact(study: Study, *, infra_errors: InfraErrors = "fail") -> pl.DataFrame:
    """Bound each run's pass^1 over all outcomes of the simulations that have a user error.

    `bound_low` fails every affected simulation and `bound_high` passes it. They are bounds on
    these simulations, not confidence intervals. Unassessed simulations keep their outcome.

    Args:
        study: The runs to analyze, with their reviews and labels.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per run, source and severity. Here `critical` includes the errors that helped.

    Examples:
        >>> tl.error_impact(study).select("run", "severity", "estimate", "bound_low", "bound_high")
    """
    warn_unmatched_ids(study)
    return (
        pl.concat(_iter_task_bounds(study, infra_errors))
        .group_by(ERROR_IMPACT_RESULT.keys, maintain_order=True)
        .agg(
            pl.col("estimate", "without", "bound_low", "bound_high").mean(),
            pl.col("n_affected", "n_assessed", "n_simulations").sum(),
            pl.col("source_note", "count_note").first(),
            n_tasks=pl.len(),
        )
        .filter(pl.col("n_assessed") > 0)
        .with_columns(
            notes=concatenate_notes(pl.lit(_DESCRIPTIVE_NOTE), "source_note", "count_note")
        )
        .pipe(ERROR_IMPACT_RESULT.finalize, build_run_context(study, infra_errors))
    )


@validate_arguments
def error_gaps(source: Study | Pairing, *, infra_errors: InfraErrors | None = None) -> pl.DataFrame:
    """Test whether each gap in pass^1 keeps its conclusion at the bounds of `error_impact`.

    Args:
        source: A pairing, or a study, which stands for its ablations and then its comparisons.
        infra_errors: Whether infrastructure errors count as failures or are dropped. None keeps a
            pairing's rule, and is "fail" for a study.

    Returns:
        One row per pair, source and severity. `bound_low` sets the outcome of every affected
        simulation against the arm, and `bound_high` in its favor.

    Examples:
        >>> tl.error_gaps(study).select("run", "estimate", "bound_low", "bound_high", "survives")
    """
    pairings = list_test_families(source, infra_errors)
    study, infra_errors = pairings[0].study, pairings[0].infra_errors
    warn_unmatched_ids(study)
    task_bounds = list(_iter_task_bounds(study, infra_errors))
    frames = [
        ERROR_GAPS_RESULT.finalize(
            pl.concat(_estimate_gap_bounds(pairs, bounds) for bounds in task_bounds),
            build_pair_context(pairs),
            notes=pairs.notes,
        )
        for pairs in pairings
    ]
    return pl.concat(frames).unique(ERROR_GAPS_RESULT.keys, keep="first", maintain_order=True)


def _iter_task_bounds(study: Study, infra_errors: InfraErrors) -> Iterator[pl.DataFrame]:
    """Yield, for each source and severity, each task's score and its bounds."""
    passed, is_affected = pl.col("passed"), pl.col("is_affected")
    simulations = select_scored_simulations(study, infra_errors).drop_nulls("task_id")
    for detector, output in apply_detectors(study).items():
        assessments = output.assessments
        if output.weights is not None:  # A sample's errors bound nothing for the whole run.
            assessments = _select_complete_runs(assessments, study, detector.source)
        verdicts = simulations.select(*SIMULATION_KEY, "task_id", "passed").join(
            compute_verdicts(assessments, output.detections),
            on=SIMULATION_KEY,
            how="left",
            maintain_order="left",
        )
        for severity, columns in _VERDICT_COLUMNS.items():
            yield (
                verdicts.with_columns(is_affected=(pl.max_horizontal(columns) > 0).fill_null(False))
                .group_by(TASK_KEY, maintain_order=True)
                .agg(
                    estimate=passed.mean(),
                    without=passed.filter(~is_affected).mean(),
                    bound_low=(passed & ~is_affected).mean(),
                    bound_high=(passed | is_affected).mean(),
                    n_affected=is_affected.sum(),
                    n_assessed=pl.col(columns[0]).count(),
                    n_simulations=pl.len(),
                )
                .with_columns(source=pl.lit(detector.source), severity=pl.lit(severity))
                .join(output.run_notes, on="run", how="left", maintain_order="left")
            )


def _select_complete_runs(assessments: pl.DataFrame, study: Study, source: str) -> pl.DataFrame:
    assessed_count = pl.col("simulation_id").n_unique().over("run")
    is_complete = assessed_count >= _MIN_ASSESSED_SHARE * count_run_rows(
        select_user_simulations(study)
    )
    complete = assessments.filter(is_complete)
    if complete.height < assessments.height:
        message = (
            f"{source} gives no bounds for a run of which it assessed under 90%. For a sample, see "
            "`error-impact --responsibility`."
        )
        warn_note(Note("sampled-review", message))
    return complete


def _estimate_gap_bounds(pairs: Pairing, task_bounds: pl.DataFrame) -> pl.DataFrame:
    """Return one row per pair for one source and severity, which is one family of tests."""
    tasks = pairs.join_sides(task_bounds)
    user_runs = pairs.study.runs.filter(HAS_SIMULATED_USER)["run"].implode()
    arm_count, baseline_count = (
        pl.col(f"{prefix}n_simulations") * pl.col(f"{prefix}run").is_in(user_runs)
        for prefix in ("", "baseline_")
    )
    gaps = (
        tasks.with_columns(n_simulations=arm_count + baseline_count)
        .group_by(PAIR, maintain_order=True)
        .agg(
            pl.col("source", "severity").first(),
            pl.col("n_simulations").sum(),
            n_affected=(pl.col("n_affected") + pl.col("baseline_n_affected")).sum(),
            n_assessed=(pl.col("n_assessed") + pl.col("baseline_n_assessed")).sum(),
            n_tasks=pl.len(),
        )
    )
    signs = []
    for column, baseline_column, p_column in (
        ("estimate", "baseline_estimate", "p_adjusted"),
        ("bound_low", "baseline_bound_high", "bound_low_p"),
        ("bound_high", "baseline_bound_low", "bound_high_p"),
    ):
        scores = tasks.with_columns(
            score=column,
            baseline_score=baseline_column,
            n_trials="n_simulations",
            baseline_n_trials="baseline_n_simulations",
        )
        tests = adjust_p_values(estimate_mean_difference(scores, PAIR)).select(
            *PAIR, pl.col("estimate").alias(column), pl.col("p_adjusted").alias(p_column)
        )
        gaps = gaps.join(tests, on=PAIR, maintain_order="left")
        signs.append(get_significant_sign(column, p_column))
    measured_sign, low_sign, high_sign = signs
    return gaps.with_columns(
        survives=(low_sign == measured_sign) & (high_sign == measured_sign), n_tests=pl.len()
    ).filter(pl.col("n_assessed") > 0)
