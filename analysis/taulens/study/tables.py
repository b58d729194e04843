"""The in-memory tables of a study."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from typing import Self

import polars as pl

SIMULATION_KEY = ("run", "simulation_id")
RECORD_KEY = ("sha256", "position")
"""Identifies a stored simulation, whichever runs are loaded."""
LONG_TEXT_COLUMNS = ("policy", "simulation_policies", "user_guidelines")
"""The columns of `runs` that are slow to convert to Python objects."""


@dataclass(frozen=True, eq=False)
class StudyTables:
    """Frames that all have a `run` column, and are always filtered together."""

    runs: pl.DataFrame
    tasks: pl.DataFrame
    simulations: pl.DataFrame
    origins: pl.DataFrame
    """The stored run and position of each simulation, duplicates included."""
    checked_tools: pl.DataFrame
    """The tool types that the runs' action checks state."""
    notes: pl.DataFrame
    """The `run`, `code` and `message` of each note. It is the source of `runs.notes`."""

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        parts = list(parts)
        return cls(
            **{
                f.name: pl.concat((getattr(p, f.name) for p in parts), how="diagonal_relaxed")
                for f in fields(cls)
            }
        )

    def map_frames(self, function: Callable[[pl.DataFrame], pl.DataFrame]) -> Self:
        return replace(self, **{f.name: function(getattr(self, f.name)) for f in fields(self)})

    def select_rows(self, keys: pl.DataFrame) -> Self:
        """Select the rows that match `keys`, in each table that has all of its columns."""

        def select_matches(frame: pl.DataFrame) -> pl.DataFrame:
            if not set(keys.columns) <= set(frame.columns):
                return frame
            return frame.join(keys, keys.columns, "semi", maintain_order="left")

        return self.map_frames(select_matches)

    def select_tasks(self, keys: pl.DataFrame) -> Self:
        """Select tasks by `run` and `task_id`, and update the counts of each run."""
        selected = self.select_rows(keys)
        runs = self.runs.with_columns(
            n_planned=pl.when(pl.col("n_planned").is_not_null()).then(
                count_run_rows(keys) * pl.col("num_trials")
            ),
            n_recorded=count_run_rows(selected.simulations),
        )
        return replace(selected, runs=runs)

    def mark_subsets(self, labels: pl.Series) -> Self:
        """Mark the runs `labels` as subsets that are none of upstream's splits."""
        is_marked = pl.col("run").is_in(labels.implode())
        runs = self.runs.with_columns(
            subset=pl.col("subset") | is_marked,
            task_split=pl.when(~is_marked).then("task_split"),
        )
        return replace(self, runs=runs)

    def prepend_notes(self, notes: pl.DataFrame) -> Self:
        """Insert `notes` before the existing notes of each run, without duplicates."""
        combined = pl.concat([notes, self.notes]).unique(keep="first", maintain_order=True)
        combined = self.runs.select("run").join(combined, "run", maintain_order="left_right")
        return replace(self, runs=attach_notes_column(self.runs, combined), notes=combined)


def attach_notes_column(runs: pl.DataFrame, notes: pl.DataFrame) -> pl.DataFrame:
    """Set the column `notes` of `runs` to the messages of each run, one per line."""
    texts = notes.group_by("run").agg(pl.col("message").str.join("\n"))
    joined = runs.select("run").join(texts, on="run", how="left", maintain_order="left")
    return runs.with_columns(notes=joined["message"].fill_null(""))


def count_run_rows(frame: pl.DataFrame) -> pl.Expr:
    """Return an expression that maps `run` to its number of rows in `frame`."""
    runs, counts = frame.group_by("run").len()
    return pl.col("run").replace_strict(runs, counts, default=0, return_dtype=pl.Int64)
