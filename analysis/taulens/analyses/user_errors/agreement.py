"""The agreement between raters: the rules, the reviews and each labeller."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import polars as pl

from taulens.analyses.user_errors.results import AGREEMENT_RESULT
from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.notes import join_notes
from taulens.core.validation import validate_arguments
from taulens.detection.detector import KIND_SEPARATOR, Detector, DetectorOutput
from taulens.detection.labels import describe_labellers
from taulens.detection.registry import apply_detectors, warn_unmatched_ids
from taulens.detection.verdicts import SEVERITY_FILTERS, compute_rater_verdicts
from taulens.grading.user_errors import KINDS
from taulens.stats.rates import compute_kappa, estimate_proportion
from taulens.study.run_notes import SYNTHETIC
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_SELECTION_NOTE = (
    "Of the conversations that both assessed. Recall and kappa shift with how those were chosen."
)
_CONFUSION_CELLS = {
    "n_both": (True, True),
    "n_only_first": (True, False),
    "n_only_second": (False, True),
    "n_neither": (False, False),
}


class _Rater(NamedTuple):
    name: str
    verdicts: pl.DataFrame
    notes: str


@validate_arguments
def agreement(study: Study, *, kind: str | None = None) -> pl.DataFrame:
    """Compare the verdicts of each pair of raters: the rules, the reviews and each labeller.

    Args:
        study: The runs to analyze, with their reviews and labels.
        kind: Compare only on this kind of error, which may be the agent's.

    Returns:
        One row per pair of raters and severity, over the simulations that both assessed.
        `precision` and `recall` are those of `first`, with `second` as the ground truth.

    Examples:
        >>> tl.agreement(study).select("first", "second", "severity", "kappa")
    """
    warn_unmatched_ids(study)
    is_synthetic = study.runs["synthetic"].any()
    rows = []
    for first, second in combinations(_iter_raters(study, kind), 2):
        shared = first.verdicts.join(second.verdicts, on=SIMULATION_KEY, suffix="_second")
        if shared.is_empty():
            continue
        notes = join_notes(
            SYNTHETIC if is_synthetic else None, _SELECTION_NOTE, first.notes, second.notes
        )
        pair = {
            "first": first.name,
            "second": second.name,
            "synthetic": is_synthetic,
            "notes": notes,
        }
        rows += [
            {**pair, "severity": name, **_compare_verdicts(shared[name], shared[f"{name}_second"])}
            for name in SEVERITY_FILTERS
        ]
    return AGREEMENT_RESULT.finalize(pl.DataFrame(rows, AGREEMENT_RESULT.dtypes))


def _select_outputs(study: Study, kind: str | None) -> dict[Detector, DetectorOutput]:
    """Return the outputs about the user or, with `kind`, their rows about that kind."""
    if kind is None:
        return apply_detectors(study)
    outputs = apply_detectors(study, actor=None)
    actors = {
        name: detector.actor
        for detector, output in outputs.items()
        for name in output.assessments["kind"].drop_nulls().unique(maintain_order=True)
    }
    actors = dict.fromkeys(KINDS, "user") | actors
    if kind not in actors:
        raise InputError(f"`kind` must be one of {format_list(actors, 30)}; got {kind!r}.")
    # Reviews and labels of the user choose from `KINDS`, and those of the agent can have any kind.
    is_open_kind = kind in KINDS or actors[kind] != "user"
    has_kind = pl.col("kind").str.split(KIND_SEPARATOR).list.contains(kind)
    return {
        detector: replace(
            output,
            assessments=output.assessments.filter(has_kind.fill_null(is_open_kind)),
            detections=output.detections.filter(has_kind),
        )
        for detector, output in outputs.items()
        if detector.actor == actors[kind]
    }


def _iter_raters(study: Study, kind: str | None) -> Iterator[_Rater]:
    for detector, output in _select_outputs(study, kind).items():
        verdicts = compute_rater_verdicts(output.assessments, output.detections)
        raters = output.assessments["rater", "labeller"].unique(maintain_order=True)
        for rater, labeller in raters.rows():
            notes = join_notes(
                labeller and describe_labellers([labeller]),
                *(note.message for note in output.unmatched_notes),
            )
            yield _Rater(detector.rater_template.format(rater), verdicts.filter(rater=rater), notes)


def _compare_verdicts(first: pl.Series, second: pl.Series) -> dict[str, float | None]:
    counts = {
        name: int(((first == first_verdict) & (second == second_verdict)).sum())
        for name, (first_verdict, second_verdict) in _CONFUSION_CELLS.items()
    }
    row = {**counts, "n_assessed": sum(counts.values()), "kappa": compute_kappa(*counts.values())}
    for name, error_cell in (("precision", "n_only_first"), ("recall", "n_only_second")):
        if denominator := counts["n_both"] + counts[error_cell]:
            row[name], row[f"{name}_low"], row[f"{name}_high"] = estimate_proportion(
                counts["n_both"], denominator
            )
    return row
