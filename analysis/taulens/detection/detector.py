"""The interface that every source of detections implements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from taulens.core.notes import Note
from taulens.study.study import Study

KIND_SEPARATOR = ", "
"""Separates the kinds of a detection that has several."""
RUN_NOTES_SCHEMA = dict.fromkeys(("run", "source_note", "count_note"), pl.String)


@dataclass(frozen=True, eq=False)
class DetectorOutput:
    """What one detector found in one study. It is cached, and must not refer to the study.

    Attributes:
        assessments: The columns of `ASSESSMENTS_RESULT`, without `task_id`, `source` and
            `actor`. A simulation that has no row is unknown, not clean.
        detections: The columns of `DETECTIONS_RESULT`, without those three.
        run_notes: One row per run that the detector covers. `source_note` describes the source,
            and also holds for pooled runs. `count_note` has counts of this run alone.
        unmatched_notes: Notes on the input rows that match no simulation.
        weights: If it assessed a sample, the `weight` of each simulation in it.
        responsibilities: For each failure and `rater`, who is `responsible`, if it says.
    """

    assessments: pl.DataFrame
    detections: pl.DataFrame
    run_notes: pl.DataFrame
    unmatched_notes: Sequence[Note] = ()
    weights: pl.DataFrame | None = None
    responsibilities: pl.DataFrame | None = None


@dataclass(frozen=True, eq=False)
class Detector:
    """One source of detections. Analyses read these attributes, and never branch on `source`.

    Attributes:
        source: Its value in the `source` column.
        detect: Computes its output. Call it through `apply_detector`, which caches the result.
        finding_prefix: The subject and verb of a finding, such as "Rules flag".
        finding_caveat: A sentence that follows each finding about its rates.
        rater_template: Formats a `rater` for a comparison with other sources.
        covers_every_run: Whether it needs no input but the runs, so that every run has a rate,
            which is null if nothing was assessed.
        has_selection_bias: Whether the simulations to assess were chosen by an unknown procedure,
            so that a rate over some of them does not generalize and has no interval.
        attributes_failures: Whether its output can have `responsibilities`.
        actor: Whose errors it detects. Only those of the `user` are in `user_errors`.
    """

    source: str
    detect: Callable[[Study], DetectorOutput]
    finding_prefix: str
    finding_caveat: str = ""
    rater_template: str = "{}"
    covers_every_run: bool = False
    has_selection_bias: bool = False
    attributes_failures: bool = False
    actor: str = "user"
