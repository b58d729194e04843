"""The rate of each kind of error that any detector finds."""

from typing import Literal

import polars as pl

from taulens.analyses.detections.results import DETECTION_RATE_RESULT
from taulens.analyses.pooling.context import build_group_context
from taulens.analyses.user_errors.proportions import (
    ESTIMATE_COLUMNS,
    attach_clusters,
    attach_groups,
    attach_weights,
    build_interval_note,
    build_rate_groups,
    estimate_proportions,
)
from taulens.core.results import aggregate_notes, concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.detection.detector import Detector, DetectorOutput
from taulens.detection.registry import apply_detectors, warn_unmatched_ids
from taulens.detection.verdicts import compute_kind_verdicts
from taulens.study.factors import GroupBy
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_STRATUM_NOTE = "No overall rate, as this kind is not assessed in each of the domains."


@validate_arguments
def run_detectors(
    study: Study, *, actor: Literal["user", "agent"] | None = None, group_by: GroupBy = None
) -> pl.DataFrame:
    """Estimate the fraction of conversations with each kind of error, of the agent or the user.

    The sources are the built-in rules, your own detectors, and any reviews, labels and replays.

    Args:
        study: The runs, loaded with any `detectors`.
        actor: Whose errors to list. By default, everyone's.
        group_by: Factors whose equal values pool runs, as in `user_errors`.

    Returns:
        One row per run or group, source and kind that the source assessed in it. Intervals are
        clustered by task.

    Examples:
        >>> tl.run_detectors(study, group_by="domain").select("group", "kind", "estimate")
    """
    warn_unmatched_ids(study)
    groups = build_rate_groups(study, study.runs, group_by or "run")
    simulations = attach_groups(
        attach_clusters(study, study.simulations.remove("infra_error")), groups
    )
    rates = pl.concat(
        _estimate_kind_rates(simulations, detector, output)
        for detector, output in apply_detectors(study, actor).items()
    )
    is_complete = pl.col("group").is_in([group.label for group in groups if group.is_complete])
    rates = rates.with_columns(pl.when(is_complete).then(pl.col(ESTIMATE_COLUMNS)))
    return DETECTION_RATE_RESULT.finalize(rates, build_group_context(study, groups))


def _estimate_kind_rates(
    simulations: pl.DataFrame, detector: Detector, output: DetectorOutput
) -> pl.DataFrame:
    verdicts = (
        compute_kind_verdicts(output.assessments, output.detections)
        .join(attach_weights(simulations, output), SIMULATION_KEY, maintain_order="left")
        .join(output.run_notes, "run", maintain_order="left")
    )
    keys = ["group", "kind"]
    notes = verdicts.group_by(keys, maintain_order=True).agg(
        source_note=aggregate_notes("source_note")
    )
    return (
        notes.join(estimate_proportions(verdicts, keys, ["total"]), keys, maintain_order="left")
        .join(simulations.group_by("group").len("n_simulations"), "group", maintain_order="left")
        .with_columns(
            interval_note=build_interval_note(
                detector, pl.col("n_assessed") < pl.col("n_simulations")
            )
        )
        .with_columns(
            pl.when(pl.col("interval_note").is_null()).then(pl.col("conf_low", "conf_high")),
            source=pl.lit(detector.source),
            actor=pl.lit(detector.actor),
            notes=concatenate_notes(
                "source_note", "interval_note", pl.when("lacks_stratum").then(pl.lit(_STRATUM_NOTE))
            ),
        )
    )
