"""Reduce assessments and detections to verdicts: whether a simulation has an error."""

from collections.abc import Sequence

import polars as pl

from taulens.detection.detector import KIND_SEPARATOR
from taulens.grading.user_errors import UNDIRECTED_CRITICAL
from taulens.study.tables import SIMULATION_KEY

SEVERITY_FILTERS = {
    "total": pl.col("kind").is_not_null(),
    "critical": pl.col("severity").is_in(["critical_hindered", UNDIRECTED_CRITICAL]),
    "helped": pl.col("severity") == "critical_helped",
}
"""The detections that each rate counts. A null severity makes the last two unknown."""


def compute_rater_verdicts(
    assessments: pl.DataFrame, detections: pl.DataFrame, by: Sequence[str] = ()
) -> pl.DataFrame:
    """Return one row per simulation, rater and `by`, with a Boolean per severity filter."""
    keys = [*SIMULATION_KEY, "rater", *by]
    detected = detections.group_by(keys).agg(
        **{name: matches.any(ignore_nulls=False) for name, matches in SEVERITY_FILTERS.items()}
    )
    is_clean = pl.col("total").is_null()
    # Without any severity, the clean simulations alone would give a critical rate of 0.
    has_severities = detections.is_empty() or detections["severity"].count() > 0
    return (
        assessments.select(keys)
        .unique(maintain_order=True)
        .join(detected, on=keys, how="left", maintain_order="left")
        .with_columns(
            pl.when(is_clean & (has_severities or name == "total"))
            .then(False)
            .otherwise(name)
            .alias(name)
            for name in SEVERITY_FILTERS
        )
    )


def compute_verdicts(
    assessments: pl.DataFrame, detections: pl.DataFrame, by: Sequence[str] = ()
) -> pl.DataFrame:
    """Return one row per simulation and `by`, with the fraction of raters who found an error."""
    return (
        compute_rater_verdicts(assessments, detections, by)
        .group_by(*SIMULATION_KEY, *by, maintain_order=True)
        .agg(pl.col(SEVERITY_FILTERS).mean())
    )


def compute_kind_verdicts(assessments: pl.DataFrame, detections: pl.DataFrame) -> pl.DataFrame:
    """Return the verdicts by `kind`. An assessment for every kind counts for each detected one."""
    kind = pl.col("kind")
    detections = detections.with_columns(kind.str.split(KIND_SEPARATOR)).explode("kind")
    expanded = detections.select(kind.unique().sort()).join(
        assessments.filter(kind.is_null()).drop("kind"), how="cross", maintain_order="left_right"
    )
    assessments = pl.concat([assessments.drop_nulls("kind"), expanded], how="diagonal")
    return compute_verdicts(assessments, detections, ["kind"])
