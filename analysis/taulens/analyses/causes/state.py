"""Add to the findings what a replay says about the final database."""

import polars as pl

from taulens.analyses.causes.records import Cause
from taulens.study.replays import select_state_differences
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY


def attach_state_differences(findings: pl.DataFrame, study: Study) -> pl.DataFrame:
    """Add `differing_fields`, and explain an unexplained failure by the first of them."""
    if not study.annotations.replays.files:
        return findings.with_columns(differing_fields=pl.lit(None, pl.String))
    states = (
        select_state_differences(study)
        .group_by(SIMULATION_KEY)
        .agg(
            pl.col("path", "expected", "actual").first().name.prefix("state_"),
            differing_fields=pl.col("path").str.join("\n"),
        )
    )
    is_explained = (pl.col("cause") == Cause.UNEXPLAINED) & pl.col("state_path").is_not_null()
    values = {
        "cause": pl.lit(Cause.WRONG_STATE.value),
        "expected": pl.col("state_expected"),
        "actual": pl.col("state_actual"),
        "detail": pl.format("In the replay, the database differs at {}.", "state_path"),
    }
    return (
        findings.join(states, SIMULATION_KEY, "left", maintain_order="left")
        .with_columns(
            pl.when(is_explained).then(value).otherwise(name).alias(name)
            for name, value in values.items()
        )
        .drop(pl.selectors.starts_with("state_"))
    )
