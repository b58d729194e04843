"""The `assessments` and `detections` tables of a study, over all sources."""

from collections.abc import Callable

import polars as pl

from taulens.detection.detector import DetectorOutput
from taulens.detection.registry import apply_detectors
from taulens.detection.results import ASSESSMENTS_RESULT, DETECTIONS_RESULT
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY


def build_assessments(study: Study) -> pl.DataFrame:
    """Return one row per simulation, rater and assessed kind of error, in the study's order."""
    assessments = _concatenate_sources(study, lambda output: output.assessments)
    return ASSESSMENTS_RESULT.finalize(
        assessments.unique(ASSESSMENTS_RESULT.keys, maintain_order=True)
    )


def build_detections(study: Study, actor: str | None = None) -> pl.DataFrame:
    """Return one row per detected error of `actor`, or of any, in the study's order."""
    return DETECTIONS_RESULT.finalize(
        _concatenate_sources(study, lambda output: output.detections, actor)
    )


def _concatenate_sources(
    study: Study, get_table: Callable[[DetectorOutput], pl.DataFrame], actor: str | None = None
) -> pl.DataFrame:
    tables = [
        get_table(output).with_columns(source=pl.lit(detector.source), actor=pl.lit(detector.actor))
        for detector, output in apply_detectors(study, actor).items()
    ]
    return study.simulations.select(*SIMULATION_KEY, "task_id").join(
        pl.concat(tables, how="diagonal"), on=SIMULATION_KEY, maintain_order="left_right"
    )
