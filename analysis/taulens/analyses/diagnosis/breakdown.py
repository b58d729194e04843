"""Exploratory breakdowns of a score, or of a gap, by gold action or telecom issue."""

import polars as pl

from taulens.analyses.comparisons.gaps import adjust_p_values, estimate_mean_difference
from taulens.analyses.comparisons.matching import as_pairing
from taulens.analyses.comparisons.pair_context import build_pair_context
from taulens.analyses.comparisons.pairing import PAIR, Pairing
from taulens.analyses.diagnosis.item_scores import ITEM_KEYS, ItemKind, compute_item_scores
from taulens.analyses.diagnosis.ranking import sort_by_misses, sort_by_net_change
from taulens.analyses.diagnosis.results import BREAKDOWN_RESULT, GAP_BREAKDOWN_RESULT
from taulens.analyses.omissions import (
    describe_runs_without_messages,
    describe_runs_without_task_ids,
)
from taulens.analyses.run_context import build_run_context
from taulens.core.notes import Note
from taulens.core.results import concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.study.scores import InfraErrors, estimate_mean_score
from taulens.study.study import Study

_EXPLORATORY = "Exploratory: rows share tasks, and the most striking of many is often chance."
_HARMLESS = (
    "Missing it cannot fail these tasks: it changes no state, and no gating check requires it."
)
_ITEM_NOTES = concatenate_notes(
    pl.lit(_EXPLORATORY), pl.when(~pl.col("affects_reward")).then(pl.lit(_HARMLESS))
)


@validate_arguments
def breakdown(
    study: Study, *, by: ItemKind = "action", infra_errors: InfraErrors = "fail"
) -> pl.DataFrame:
    """Estimate how often each gold action is performed, or each issue's tasks are passed.

    Actions are matched against the messages, so conversations that terminated early count too.
    `n_missed_as_stored` is the count according to the grader's stored checks.

    Args:
        study: The runs to analyze.
        by: Whether the items are the tools of gold actions, or the issues in telecom task ids.
        infra_errors: Whether infrastructure errors count as failures or are dropped. With
            `by="action"` they are always dropped, as they have no messages.

    Returns:
        One row per run and item. Items that can fail a task (`affects_reward`) come first, in
        descending order of `n_missed_in_failures`.

    Examples:
        >>> tl.breakdown(study).select("run", "item", "estimate", "n_missed")
    """
    infra_errors = _resolve_infra_errors(by, infra_errors)
    tasks = compute_item_scores(study, by, infra_errors)
    keys = ["run", *ITEM_KEYS]
    counts = tasks.group_by(keys).agg(
        pl.col("n_simulations", "n_missed", "n_missed_in_failures").sum(),
        pl.col("affects_reward").any(),
        n_missed_as_stored=pl.when(pl.col("n_checked").sum() > 0).then(
            pl.col("n_missed_as_stored").sum()
        ),
    )
    context = build_run_context(study, infra_errors, note_missing_messages=by == "action")
    return (
        estimate_mean_score(tasks.with_columns(k=1), keys)
        .join(counts, on=keys, nulls_equal=True)
        .pipe(sort_by_misses)
        .with_columns(notes=_ITEM_NOTES)
        .pipe(BREAKDOWN_RESULT.finalize, context, notes=_describe_omitted_runs(study, by))
    )


@validate_arguments
def gap_breakdown(pairs: Study | Pairing, *, by: ItemKind = "action") -> pl.DataFrame:
    """Estimate each pair's gap in success for each gold action or issue.

    Args:
        pairs: The pairs of runs to compare, or a study, for the pairs of `mode_pairs`.
        by: Whether the items are the tools of gold actions, or the issues in telecom task ids.

    Returns:
        One row per pair and item, over the paired tasks that have the item. Items that can fail a
        task come first, by absolute net change. `p_adjusted` is adjusted for the pair's items.

    Examples:
        >>> tl.gap_breakdown(study).select("run", "item", "estimate", "p_adjusted")
    """
    pairs = as_pairing(pairs)
    pairs = as_pairing(pairs, _resolve_infra_errors(by, pairs.infra_errors))
    study = pairs.study
    tasks = pairs.join_sides(compute_item_scores(study, by, pairs.infra_errors), on=ITEM_KEYS)
    keys = [*PAIR, *ITEM_KEYS]
    counts = tasks.group_by(keys).agg(
        pl.col("baseline_n_simulations", "baseline_n_missed", "n_simulations", "n_missed").sum(),
        pl.col("affects_reward").any(),
    )
    paired_runs = {run for pair in pairs.pairs for run in pair.key}
    notes = [note for note in _describe_omitted_runs(study, by) if note.run in paired_runs]
    return (
        estimate_mean_difference(tasks, keys)
        .pipe(adjust_p_values, family=PAIR)
        .join(counts, on=keys, nulls_equal=True)
        .join(study.runs.select(baseline_run="run", baseline_agent="agent"), on="baseline_run")
        .pipe(sort_by_net_change)
        .with_columns(notes=_ITEM_NOTES)
        .pipe(
            GAP_BREAKDOWN_RESULT.finalize, build_pair_context(pairs), notes=[*pairs.notes, *notes]
        )
    )


def _resolve_infra_errors(by: ItemKind, infra_errors: InfraErrors) -> InfraErrors:
    """An infrastructure error has no messages, so its actions are unknown rather than missed."""
    return "drop" if by == "action" else infra_errors


def _describe_omitted_runs(study: Study, by: ItemKind) -> list[Note]:
    notes = describe_runs_without_task_ids(study)
    return notes + describe_runs_without_messages(study) if by == "action" else notes
