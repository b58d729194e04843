"""The replay files of a study, joined with its simulations and tasks."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import polars as pl

from taulens.core.notes import Note, warn_note
from taulens.core.struct_frames import build_frame
from taulens.grading.domains import get_task_set_name
from taulens.readers.replay_files import REPLAY_FORMAT as REPLAY_FORMAT
from taulens.readers.replay_files import (
    ReplayedSimulation,
    ReplayedTask,
    ReplayFile,
    read_replay_file,
)
from taulens.study.tables import RECORD_KEY

if TYPE_CHECKING:
    from taulens.study.study import Study

IS_REPLAYED = pl.col("error").is_null()
IS_FALSE_PASS = pl.col("stored") & pl.col("is_gating")
"""Selects the verdict mismatches that inflate a score."""
VERDICT_MISMATCH_TEXT = pl.format(
    "{} is stored as {}",
    pl.concat_str("component", "name", separator=" ", ignore_nulls=True),
    pl.when("stored").then(pl.lit("met")).otherwise(pl.lit("unmet")),
)
RESULT_MISMATCH_TEXT = pl.format(
    "{} is stored as {}, and replayed as {}",
    pl.concat_str("tool", pl.col("path").replace("", None), separator=" ", ignore_nulls=True),
    *(pl.col(name).fill_null("absent") for name in ("stored", "replayed")),
).str.replace_all(r"\s+", " ")


@dataclass(frozen=True, eq=False, repr=False)
class Replays:
    """Where several files cover one simulation or task, the last one that assessed it counts."""

    files: dict[Path, ReplayFile]

    def __or__(self, other: Self) -> Self:
        return type(self)(self.files | other.files)

    @cached_property
    def simulations(self) -> pl.DataFrame:
        """The fields of `ReplayedSimulation`, with `sha256`, `is_regraded` and the `file` name."""
        runs = [(path.name, run) for path, file in self.files.items() for run in file.replays]
        keys = pl.DataFrame(
            [(run.sha256, run.is_regraded, name) for name, run in runs for _ in run.simulations],
            {"sha256": pl.String, "is_regraded": pl.Boolean, "file": pl.String},
            orient="row",
        )
        records = [record for _, run in runs for record in run.simulations]
        return (
            keys.hstack(build_frame(ReplayedSimulation, records))
            .with_columns(  # The encoding omits these defaults.
                pl.col(pl.Boolean).exclude("regraded_passed").fill_null(False),
                pl.col(pl.Int64).fill_null(0),
                pl.col("verdict_mismatches", "result_mismatches", "differences").fill_null([]),
            )
            .sort(IS_REPLAYED, maintain_order=True)
            .unique(RECORD_KEY, keep="last", maintain_order=True)
        )

    @cached_property
    def _tasks(self) -> dict[tuple[str, str], ReplayedTask]:
        tasks = (task for file in self.files.values() for task in file.task_verdicts)
        return {(get_task_set_name(task.domain), task.grading_hash): task for task in tasks}

    def get_task(self, domain: str, grading_hash: str | None) -> ReplayedTask | None:
        return self._tasks.get((get_task_set_name(domain), grading_hash or ""))

    def list_tool_types(self) -> list[tuple[str, str, bool]]:
        return [
            (domain, tool, writes)
            for file in self.files.values()
            for domain, types in file.tool_types.items()
            for tool, writes in types.items()
        ]


def select_replays(study: Study) -> pl.DataFrame:
    """Return the replay of each simulation that has one, with the study's keys and in its order."""
    origins = study.tables.origins.filter("kept").drop("kept")
    records = study.annotations.replays.simulations.drop("simulation_id")
    return origins.join(records, RECORD_KEY, maintain_order="left")


def explode_mismatches(records: pl.DataFrame, column: str) -> pl.DataFrame:
    """Return one row for each item of the list `column`, with its fields as columns."""
    return records.explode(column, empty_as_null=False).unnest(column)


def select_state_differences(study: Study) -> pl.DataFrame:
    """List the differing fields of the failures that the replay reproduced."""
    records = select_replays(study).filter(pl.col("verdict_mismatches").list.len() == 0)
    unreproduced = explode_mismatches(records, "result_mismatches").remove("is_error_text")
    reproduced = records.join(unreproduced, RECORD_KEY, "anti", maintain_order="left")
    columns = ("run", "simulation_id", "task_id", "path", "expected", "actual")
    return explode_mismatches(reproduced, "differences").select(columns)


def read_replays(paths: Iterable[Path], run_keys: Set[str]) -> Replays:
    """Read the files, and warn of one that covers none of the runs `run_keys`."""
    files = {path.absolute(): read_replay_file(path) for path in paths}
    for path, file in files.items():
        if run_keys and file.replays and run_keys.isdisjoint(run.sha256 for run in file.replays):
            message = (
                f"{path.name} is the replay of other runs, or of these before they were changed or "
                "compressed. Run `taulens replay` again."
            )
            warn_note(Note("unmatched-replay", message))
    return Replays(files)
