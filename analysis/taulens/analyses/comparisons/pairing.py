"""Pairs of runs, and the tasks on which each pair can be compared."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from taulens.analyses.comparisons.selection_bias import SelectionBias, find_selection_biases
from taulens.analyses.pooling.measures import attach_task_identity
from taulens.core.formatting import format_list
from taulens.core.notes import Note, join_notes
from taulens.study.scores import TASK_KEY, InfraErrors, select_scored_simulations
from taulens.study.study import Study

type Run = Mapping[str, Any]
"""A row of `Study.runs`."""

PAIR = ("baseline_run", "run")
"""The columns that identify a pair."""


@dataclass(frozen=True)
class Pair:
    baseline: Run
    arm: Run
    names: tuple[str, str]
    """What the baseline and the arm stand for. Only pairs with equal names are pooled."""
    note: str = ""
    """How the baseline was chosen, if there were several candidates."""
    varied: str | None = None
    """The factor under study, if the user named it."""

    @property
    def key(self) -> tuple[str, str]:
        return self.baseline["run"], self.arm["run"]


@dataclass(frozen=True)
class Pairing:
    """Pairs of runs, as `mode_pairs` and `run_pairs` return them.

    Attributes:
        study: A study that contains both runs of every pair.
        pairs: Each baseline with its arm.
        infra_errors: Whether infrastructure errors count as failures or are dropped.
        notes: One for each arm that has no baseline, or one without a run if there is no arm.
            Pass them to `ResultSchema.finalize`.
        baseline_note: Names the baseline, if it was inferred from the agents' names.
    """

    study: Study
    pairs: Sequence[Pair]
    infra_errors: InfraErrors = "fail"
    notes: list[Note] = field(default_factory=list)
    baseline_note: Note | None = None

    @property
    def remark(self) -> str | None:
        """`baseline_note` and `notes` as text, or None if there are none."""
        runs_by_message: dict[str, list[str]] = defaultdict(list)
        for note in filter(None, [self.baseline_note, *self.notes]):
            runs_by_message[note.message] += [note.run] if note.run else []
        sentences = (
            f"{message.removesuffix('.')} {format_list(runs)}." if runs else message
            for message, runs in runs_by_message.items()
        )
        return join_notes(*sentences) or None

    @cached_property
    def selection_biases(self) -> dict[tuple[str, str], SelectionBias]:
        """The pairs whose gap is biased because tasks were selected by one run's failures."""
        return find_selection_biases(self.study, [(p.baseline, p.arm) for p in self.pairs])

    @cached_property
    def shared_tasks(self) -> pl.DataFrame:
        """The tasks that both runs of each pair scored. `comparable` means identical criteria."""
        tasks = (
            select_scored_simulations(self.study, self.infra_errors)
            .drop_nulls("task_id")
            .group_by(TASK_KEY, maintain_order=True)
            .agg(pl.col("graded_as_task").all())
            .join(
                self.study.tasks[*TASK_KEY, "wording_hash"], TASK_KEY, "left", maintain_order="left"
            )
            .pipe(attach_task_identity, self.study)
        )
        # A translation has its own names, amounts and text by design.
        is_translated = pl.col("run_language") != pl.col("baseline_run_language")
        same_criteria = is_translated | (
            pl.col("grading_hash") == pl.col("baseline_grading_hash")
        ).fill_null(True)
        refused_keys = {key for key, bias in self.selection_biases.items() if bias.is_refused}
        keys = [pair.key for pair in self.pairs if pair.key not in refused_keys]
        return (
            pl.DataFrame(keys, dict.fromkeys(PAIR, pl.String), orient="row")
            .join(
                _add_baseline_prefix(tasks, ["task"]),
                on="baseline_run",
                maintain_order="left_right",
            )
            .join(tasks, on=["run", "task"], maintain_order="left")
            .select(
                *PAIR,
                "task_id",
                "baseline_task_id",
                comparable=same_criteria
                & pl.col("graded_as_task")
                & pl.col("baseline_graded_as_task"),
                reworded=~is_translated
                & (pl.col("wording_hash") != pl.col("baseline_wording_hash")),
            )
        )

    def join_sides(self, per_task: pl.DataFrame, on: Sequence[str] = ()) -> pl.DataFrame:
        """Join both runs' values for each comparable task.

        Args:
            per_task: Values by `run` and `task_id`. The baseline's get the prefix `baseline_`.
            on: Further key columns, which must be equal in both runs.
        """
        return (
            self.shared_tasks.filter("comparable")
            .drop("comparable")
            .join(
                _add_baseline_prefix(per_task, on),
                on=["baseline_run", "baseline_task_id"],
                maintain_order="left_right",
            )
            .join(per_task, on=[*TASK_KEY, *on], maintain_order="left", nulls_equal=True)
        )


def _add_baseline_prefix(frame: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    return frame.rename(lambda name: name if name in keys else f"baseline_{name}")
