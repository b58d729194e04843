"""The detector that reports the mismatches in replay files."""

import polars as pl

from taulens.detection.detector import RUN_NOTES_SCHEMA, Detector, DetectorOutput
from taulens.study.replays import (
    IS_REPLAYED,
    RESULT_MISMATCH_TEXT,
    VERDICT_MISMATCH_TEXT,
    explode_mismatches,
    select_replays,
)
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_SOURCE_NOTE = "From a replay. A tool's error with another text is not counted."


def detect_replay_mismatches(study: Study) -> DetectorOutput:
    records = select_replays(study).filter(IS_REPLAYED)
    mismatches = {
        "verdict_mismatch": explode_mismatches(records, "verdict_mismatches").select(
            *SIMULATION_KEY, turn=pl.lit(None, pl.Int64), evidence=VERDICT_MISMATCH_TEXT
        ),
        "result_mismatch": explode_mismatches(records, "result_mismatches")
        .remove("is_error_text")
        .select(*SIMULATION_KEY, "turn", evidence=RESULT_MISMATCH_TEXT),
    }
    rater, null = pl.lit("replay"), pl.lit(None, pl.String)
    assessments = (records.select(*SIMULATION_KEY, kind=pl.lit(kind)) for kind in mismatches)
    detections = (rows.with_columns(kind=pl.lit(kind)) for kind, rows in mismatches.items())
    run_notes = [(run, _SOURCE_NOTE, None) for run in records["run"].unique(maintain_order=True)]
    return DetectorOutput(
        pl.concat(assessments).with_columns(rater=rater, labeller=null),
        pl.concat(detections).with_columns(rater=rater, severity=null),
        pl.DataFrame(run_notes, RUN_NOTES_SCHEMA, orient="row"),
    )


REPLAY_DETECTOR = Detector(
    "replay", detect_replay_mismatches, finding_prefix="A replay finds", actor="record"
)
