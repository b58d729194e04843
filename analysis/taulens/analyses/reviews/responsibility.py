"""Who is responsible for the failures, and the pass rate without those of the simulated user."""

import polars as pl

from taulens.analyses.pooling.context import build_group_context
from taulens.analyses.reviews.results import RESPONSIBILITY_RESULT
from taulens.analyses.user_errors.proportions import (
    attach_clusters,
    attach_groups,
    attach_weights,
    build_interval_note,
    build_rate_groups,
    estimate_proportions,
)
from taulens.core.formatting import format_list
from taulens.core.notes import Note, warn_note
from taulens.core.results import aggregate_notes, concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.detection.detector import Detector, DetectorOutput
from taulens.detection.registry import DETECTORS, apply_detector, warn_unmatched_ids
from taulens.detection.simulations import HAS_SIMULATED_USER, select_user_simulations
from taulens.grading.user_errors import RESPONSIBLE_PARTIES
from taulens.study.factors import GroupBy, resolve_factors
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_PARTIES = pl.DataFrame({"responsible": RESPONSIBLE_PARTIES})
_ADJUSTMENT_NOTE = (
    "The adjusted pass rate leaves out the user's failures, as if those conversations were like "
    "the rest. Its interval covers only the user's share. Infrastructure errors are left out."
)
_NO_SOURCE = Note(
    "no-responsibility",
    "No failure of these runs is attributed. That takes a file of `taulens review`, or labels "
    "with the column `responsible`.",
)


@validate_arguments
def attribute_failures(study: Study, *, group_by: GroupBy = None) -> pl.DataFrame:
    """Estimate the shares of the agent, the simulated user and the task in each domain's failures.

    Args:
        study: The runs, loaded with a file of `review_conversations` or with labels.
        group_by: Further factors to divide each domain by, such as `agent`.

    Returns:
        One row per domain, source and responsible party. Each row also has the group's pass rate,
        and that without the failures of the simulated user.

    Examples:
        >>> tl.attribute_failures(study).select("group", "responsible", "estimate")
    """
    warn_unmatched_ids(study)
    factors = ["domain", *resolve_factors(study.runs, group_by or (), "group_by")]
    runs = study.runs.filter(HAS_SIMULATED_USER)
    groups = build_rate_groups(study, runs, list(dict.fromkeys(factors)))
    graded = select_user_simulations(study).drop_nulls("passed")
    simulations = attach_groups(attach_clusters(study, graded), groups)
    outputs = {d: apply_detector(study, d) for d in DETECTORS.values() if d.attributes_failures}
    frames = [
        _estimate_shares(simulations, detector, output, output.responsibilities)
        for detector, output in outputs.items()
        if output.responsibilities is not None and output.responsibilities.height
    ]
    if not frames:
        empty = RESPONSIBILITY_RESULT.dtypes.to_frame()
        return RESPONSIBILITY_RESULT.finalize(empty, notes=[_NO_SOURCE])
    shares = pl.concat(frames)
    if missing := [group.label for group in groups if group.label not in shares["group"]]:
        warn_note(Note("no-responsibility", f"No failure is attributed in {format_list(missing)}."))
    return RESPONSIBILITY_RESULT.finalize(shares, build_group_context(study, groups))


def _estimate_shares(
    simulations: pl.DataFrame, detector: Detector, output: DetectorOutput, verdicts: pl.DataFrame
) -> pl.DataFrame:
    covered = attach_weights(simulations, output).join(
        output.run_notes, "run", maintain_order="left"
    )
    totals = covered.group_by("group").agg(
        pass_rate=pl.col("passed").mean(),
        n_failures=(~pl.col("passed")).sum(),
        n_reviewed=(~pl.col("passed") & pl.col("weight").is_not_null()).sum(),
        source_note=aggregate_notes("source_note"),
    )
    shares = (
        verdicts.rename({"responsible": "verdict"})
        .join(_PARTIES, how="cross", maintain_order="left_right")
        .group_by(*SIMULATION_KEY, "responsible", maintain_order=True)
        .agg(total=(pl.col("verdict") == pl.col("responsible")).mean())
        .join(covered.remove("passed"), SIMULATION_KEY, maintain_order="left")
        .pipe(estimate_proportions, ["group", "responsible"], ["total"])
        .join(totals, "group")
        .with_columns(
            interval_note=build_interval_note(detector, pl.col("n_assessed") < pl.col("n_failures"))
        )
        .with_columns(
            pl.when(pl.col("interval_note").is_null()).then(pl.col("conf_low", "conf_high"))
        )
    )

    unattributed_count = pl.col("n_reviewed") - pl.col("n_assessed")
    unattributed_note = pl.when((unattributed_count > 0) & (output.weights is not None)).then(
        pl.format(
            "Left out, as the review names no party or no error of the user: {}.",
            unattributed_count,
        )
    )

    def adjust_pass_rate(column: str) -> pl.Expr:
        user_share = pl.col(column).filter(pl.col("responsible") == "user").first().over("group")
        pass_rate = pl.col("pass_rate")
        return (pass_rate / (1 - (1 - pass_rate) * user_share)).fill_nan(None)

    return shares.sort(
        "group", pl.col("responsible").cast(pl.Enum(RESPONSIBLE_PARTIES))
    ).with_columns(
        adjusted_pass_rate=adjust_pass_rate("estimate"),
        adjusted_pass_rate_low=adjust_pass_rate("conf_low"),
        adjusted_pass_rate_high=adjust_pass_rate("conf_high"),
        source=pl.lit(detector.source),
        notes=concatenate_notes(
            "source_note", "interval_note", unattributed_note, pl.lit(_ADJUSTMENT_NOTE)
        ),
    )
