"""The detector that reports the errors in label files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from taulens.core.formatting import format_list
from taulens.detection.detector import RUN_NOTES_SCHEMA, Detector, DetectorOutput
from taulens.detection.matching import describe_unmatched_ids, match_simulations
from taulens.detection.simulations import select_user_simulations
from taulens.grading.user_errors import CLEAN
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

LABELLERS = pl.col("labeller").sort_by("rater").filter(pl.col("rater").sort().is_first_distinct())
"""The `labeller` of each distinct `rater`, in the order of their names."""


def detect_labelled_errors(study: Study, actor: str = "user") -> DetectorOutput:
    simulations = select_user_simulations(study) if actor == "user" else study.simulations
    simulation_keys = simulations.select(SIMULATION_KEY)
    stated = study.annotations.labels.filter(actor=actor)
    # A label that names a filtered-out run must not pass to another run with the same id.
    excluded_keys = study.annotations.shared_keys.join(study.runs, on="run", how="anti")
    completed = (
        stated.filter(pl.coalesce("kind", "responsible").is_not_null())
        .join(excluded_keys, on=SIMULATION_KEY, how="anti", maintain_order="left")
        .pipe(match_simulations, simulation_keys)
    )
    labels = completed.drop_nulls("kind")
    assessments = labels.select(*SIMULATION_KEY, "rater", "labeller", kind=pl.lit(None, pl.String))
    detections = labels.remove(kind=CLEAN).select(
        *SIMULATION_KEY, "rater", "kind", "severity", "turn", "evidence"
    )
    run_notes = [
        (run, describe_labellers(labellers), None)
        for run, labellers in completed.group_by("run").agg(LABELLERS).rows()
    ]
    responsibilities = completed.select(*SIMULATION_KEY, "rater", "responsible").drop_nulls()
    return DetectorOutput(
        assessments.unique(maintain_order=True),
        detections.unique(maintain_order=True),
        pl.DataFrame(run_notes, RUN_NOTES_SCHEMA, orient="row"),
        describe_unmatched_ids(stated, simulation_keys),
        responsibilities=responsibilities.unique(maintain_order=True),
    )


def describe_labellers(labellers: Sequence[str]) -> str:
    """Return the sentence that credits `labellers`, or an empty string if there are none."""
    if not labellers:
        return ""
    weighting = " Where they differ, each counts for its share." if len(labellers) > 1 else ""
    return f"Labelled by {format_list(labellers, 6)}.{weighting}"


LABEL_DETECTOR = Detector(
    "labels",
    detect_labelled_errors,
    finding_prefix="Labels mark",
    rater_template="labels by {}",
    has_selection_bias=True,
    attributes_failures=True,
)
AGENT_LABEL_DETECTOR = replace(
    LABEL_DETECTOR,
    source="agent_labels",
    detect=partial(detect_labelled_errors, actor="agent"),
    attributes_failures=False,
    actor="agent",
)
