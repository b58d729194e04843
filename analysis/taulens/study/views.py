"""Declare the SQL views that are computed from a study when a query first refers to them."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

import polars as pl

from taulens.core.results import ResultSchema
from taulens.study.replays import select_state_differences
from taulens.study.results import STATE_DIFFERENCES_RESULT, TASK_SIGNALS_RESULT

if TYPE_CHECKING:
    from taulens.study.study import Study


@dataclass(frozen=True)
class View:
    """A computed view. It names its code, which may be in a higher layer, without importing it.

    Attributes:
        one_row_per: What a row stands for, as in `taulens.tables()`.
        builder: `module:function` of a function from a `Study` to a frame. It may call `Study.sql`.
        schema: `module:NAME` of the `ResultSchema` of that frame.
    """

    one_row_per: str
    builder: str
    schema: str

    def compute(self, study: Study) -> pl.DataFrame:
        frame: pl.DataFrame = resolve_name(self.builder)(study)
        return frame

    def resolve_schema(self) -> ResultSchema:
        schema: ResultSchema = resolve_name(self.schema)
        return schema


VIEWS = {
    "notes": View(
        "note on a run",
        "taulens.study.views:get_notes",
        "taulens.study.results:NOTES_RESULT",
    ),
    "task_scores": View(
        "task of a run, and k",
        "taulens.study.scores:task_scores",
        "taulens.study.results:TASK_SCORES_RESULT",
    ),
    "task_signals": View(
        "task of a run",
        "taulens.study.views:build_task_signals",
        "taulens.study.results:TASK_SIGNALS_RESULT",
    ),
    "task_features": View(
        "task that a run attempted",
        "taulens.study.task_features:build_task_features",
        "taulens.study.task_features:TASK_FEATURES_RESULT",
    ),
    "state_differences": View(
        "database field that differs from the gold state in a replayed failure",
        "taulens.study.views:build_state_differences",
        "taulens.study.results:STATE_DIFFERENCES_RESULT",
    ),
    "assessments": View(
        "simulation, rater and kind of error assessed",
        "taulens.detection.views:build_assessments",
        "taulens.detection.results:ASSESSMENTS_RESULT",
    ),
    "detections": View(
        "detected error",
        "taulens.detection.views:build_detections",
        "taulens.detection.results:DETECTIONS_RESULT",
    ),
}


def get_notes(study: Study) -> pl.DataFrame:
    return study.notes


def build_task_signals(study: Study) -> pl.DataFrame:
    # A file can define a task twice, which would repeat the rows that a query joins to this view.
    signals = study.signals.unique(["run", "task_id"], keep="first", maintain_order=True)
    return TASK_SIGNALS_RESULT.finalize(signals)


def build_state_differences(study: Study) -> pl.DataFrame:
    return STATE_DIFFERENCES_RESULT.finalize(select_state_differences(study))
