"""Find the pairs in which one run's tasks were selected by the other's failures."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from taulens.core.notes import Note
from taulens.study.reruns import count_outcomes, detect_outcome_selection
from taulens.study.settings import SETTING_COLUMNS
from taulens.study.study import Study

type _Run = Mapping[str, Any]


class SelectionBias(NamedTuple):
    is_refused: bool
    """Whether the pair gets no gap and no test."""
    note: Note


def find_selection_biases(
    study: Study, pairs: Sequence[tuple[_Run, _Run]]
) -> dict[tuple[str, str], SelectionBias]:
    """Return the bias of each affected pair, by the labels of its baseline and its arm.

    Under other settings, a subset with many failures may be a hard category of tasks, so
    such a pair keeps its gap.
    """
    sizes = study.simulations.group_by("run").agg(pl.col("task_id").hash().n_unique())
    task_counts = dict(sizes.rows())
    labels = [
        run["run"]
        for baseline, arm in pairs
        if task_counts.get(baseline["run"]) != task_counts.get(arm["run"])
        for run in (baseline, arm)
    ]
    outcomes = count_outcomes(study.simulations.filter(pl.col("run").is_in(labels)), "run")
    biases = {}
    for baseline, arm in pairs:
        key = baseline["run"], arm["run"]
        for earlier, rerun in (key, key[::-1]):
            selection = detect_outcome_selection(
                outcomes.get(rerun, {}), outcomes.get(earlier, {}), count_errors=True
            )
            if selection and all(baseline[name] == arm[name] for name in SETTING_COLUMNS):
                message = (
                    "No estimate: the tasks appear to be selected by outcome, so a rerun gains by "
                    f"chance alone. {selection.describe(rerun, earlier)}."
                )
                biases[key] = SelectionBias(True, Note("selected-by-outcome", message))
            elif selection:
                message = (
                    f"{selection.describe(rerun, earlier)}. If they were selected for that, the "
                    f"gap is biased against {earlier}."
                )
                biases[key] = SelectionBias(False, Note("possible-selection", message))
        for run in (baseline, arm):
            if run["outcome_selection"] == "merged":
                message = f"No estimate: {run['run']} merges a rerun of tasks selected by outcome."
                biases[key] = SelectionBias(True, Note("merged-rerun", message))
    return biases
