"""The content of a tau2 2.0 leaderboard package. Field names are upstream's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from taulens.grading.benchmarks import Cell

type TrialKey = tuple[Cell, str, int]
"""A cell, a canonical task id and a trial index."""

_Index = Annotated[int, Meta(ge=0, le=2**31)]


class CellRecord(Struct, kw_only=True):
    language: str
    domain: str

    @property
    def cell(self) -> Cell:
        return self.language, self.domain


class FrameCell(CellRecord):
    canonical_task_ids: list[str]


class Frame(Struct):
    benchmark_version: str
    revision: str
    mode: str
    trials: Annotated[list[_Index], Meta(min_length=1, max_length=1000)]
    cells: list[FrameCell]


class Trial(CellRecord):
    canonical_task_id: str
    trial: _Index
    status: Literal["scored", "error", "unscored"]
    reward: Annotated[float, Meta(ge=0, le=1)] | None = None
    condition_fingerprint: str | None = None

    @property
    def key(self) -> TrialKey:
        return self.cell, self.canonical_task_id, self.trial

    @property
    def scored_reward(self) -> float | None:
        return self.reward if self.status == "scored" else None


class Totals(Struct, kw_only=True):
    """What a package states about a cell, a language, a domain or all of them."""

    expected_trials: int
    scored_trials: int
    error_trials: int
    unscored_trials: int
    missing_trials: int
    complete: bool
    score: float | None = None
    observed_score: float | None = None


class CellTotals(Totals):
    language: str
    domain: str


class Summary(Totals):
    cells: list[CellTotals] = []
    by_language: dict[str, Totals] = {}
    by_domain: dict[str, Totals] = {}


class Selection(Struct):
    cells: list[FrameCell]


class BenchmarkSubmission(Struct):
    schema_version: Literal["benchmark-submission-v1"]
    frame: Frame
    trials: list[Trial]
    summary: Summary
    selection: Selection | None = None
    requested: Summary | None = None
    """The summary of `selection`."""


class Metadata(Struct):
    model_name: str | None = None
    submission_date: str | None = None
    submission_type: str | None = None


class CrossedTask(Struct):
    canonical_task_id: str
    passes: tuple[bool | None, bool | None, bool | None]
    """By condition, with the regular one first. None is an infrastructure error."""

    @property
    def passed(self) -> bool | None:
        return None if None in self.passes else all(self.passes)


class CrossedCell(CellRecord):
    tasks: list[CrossedTask]
    scored_tasks: int
    passed_all: int
    score: float | None = None


class CrossedResults(Struct):
    cells: list[CrossedCell]
    scored_tasks: int
    passed_all: int
    score: float | None = None


@dataclass(frozen=True)
class BenchmarkPackage:
    path: Path
    submission: BenchmarkSubmission
    metadata: Metadata
    crossed: CrossedResults | None

    @property
    def model_name(self) -> str | None:
        return self.metadata.model_name or None

    def list_planned_trials(self) -> list[TrialKey]:
        frame = self.submission.frame
        return [
            (record.cell, task_id, index)
            for record in frame.cells
            for task_id in record.canonical_task_ids
            for index in frame.trials
        ]
