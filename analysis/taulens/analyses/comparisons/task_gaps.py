"""List the difference between paired runs on each task."""

import polars as pl

from taulens.analyses.comparisons.gaps import DIFFERENCE, pair_task_scores
from taulens.analyses.comparisons.matching import as_pairing
from taulens.analyses.comparisons.pair_context import build_pair_context, describe_omitted_pairs
from taulens.analyses.comparisons.pairing import PAIR, Pairing
from taulens.analyses.comparisons.results import TASK_GAP_RESULT
from taulens.core.validation import validate_arguments
from taulens.study.scores import TASK_KEY, InfraErrors, select_scored_simulations
from taulens.study.study import Study


@validate_arguments
def task_gaps(pairs: Study | Pairing, *, infra_errors: InfraErrors | None = None) -> pl.DataFrame:
    """List each paired task with its passes in both runs.

    Args:
        pairs: A pairing, or a study, which stands for its `mode_pairs`.
        infra_errors: Whether infrastructure errors count as failures or are dropped. None keeps
            a pairing's rule, and is "fail" for a study.

    Returns:
        One row per pair and task, in ascending order of `estimate` within each pair, with a
        simulation of each run that shows the difference.

    Examples:
        >>> tl.task_gaps(study).filter(pl.col("estimate") < 0).select("run", "task_id")
    """
    pairs = as_pairing(pairs, infra_errors)
    ids_by_outcome = pl.col("simulation_id").sort_by("passed", maintain_order=True)
    examples = (
        select_scored_simulations(pairs.study, pairs.infra_errors)
        .group_by(TASK_KEY)
        .agg(worst=ids_by_outcome.first(), best=ids_by_outcome.last())
    )
    when_lost = pl.when(DIFFERENCE < 0)
    tasks = (
        pair_task_scores(pairs)
        .filter(k=1)
        .join(pairs.join_sides(examples), on=[*PAIR, "task_id"], maintain_order="left")
        .with_columns(
            estimate=DIFFERENCE,
            baseline_simulation_id=when_lost.then("baseline_best").otherwise("baseline_worst"),
            simulation_id=when_lost.then("worst").otherwise("best"),
        )
        .sort("estimate", "task_id")
    )
    notes = describe_omitted_pairs(
        pairs, tasks, "No task is scored in both runs under the same criteria."
    )
    return TASK_GAP_RESULT.finalize(tasks, build_pair_context(pairs), notes=[*pairs.notes, *notes])
