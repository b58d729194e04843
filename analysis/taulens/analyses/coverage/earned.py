"""Scores and gaps on the earned tasks: those that a do-nothing agent fails."""

from dataclasses import replace

import polars as pl

from taulens.analyses.comparisons.gaps import gaps, get_significant_sign
from taulens.analyses.comparisons.matching import list_test_families
from taulens.analyses.comparisons.pairing import Pairing
from taulens.analyses.coverage.results import (
    EARNED_GAP_RESULT,
    EARNED_RESULT,
    EARNED_SCORE_COLUMNS,
    REPEATED_GAP_NAMES,
)
from taulens.analyses.run_context import select_factors
from taulens.analyses.scores.summary import summary
from taulens.core.validation import validate_arguments
from taulens.study.scores import InfraErrors
from taulens.study.study import Study


@validate_arguments
def earned(study: Study, *, infra_errors: InfraErrors = "fail") -> pl.DataFrame:
    """Estimate each run's pass^k on the tasks that a do-nothing agent fails, and on all tasks.

    Args:
        study: The runs to analyze.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per run and k. `estimate` is the earned score, and the columns with the prefix
        `all_` are for all tasks. Ranks compare the estimates within one `comparison_group`.

    Examples:
        >>> tl.earned(study).filter(k=1).select("run", "all_estimate", "estimate", "rank_changes")
    """
    names = [column.name for column in EARNED_SCORE_COLUMNS]
    all_scores = summary(study, infra_errors=infra_errors).drop("notes")
    earned_scores = summary(study.earned(), infra_errors=infra_errors)
    return (
        all_scores.rename({name: f"all_{name}" for name in names})
        .join(earned_scores["run", "k", *names], ["run", "k"], "left", maintain_order="left")
        .join(earned_scores.filter(k=1)["run", "notes"], "run", maintain_order="left")
        .with_columns(
            pl.col("n_tasks").fill_null(0),
            all_rank=_rank_runs(pl.col("all_estimate")),
            rank=_rank_runs(pl.col("estimate")),
        )
        .with_columns(rank_changes=pl.col("rank") != pl.col("all_rank"))
        .pipe(EARNED_RESULT.finalize)
        .pipe(EARNED_RESULT.attach_factors, select_factors(study))
    )


def _rank_runs(score: pl.Expr) -> pl.Expr:
    group = ("comparison_group", "k")
    is_ranked = (score.count().over(group) > 1) & pl.col("comparison_group").is_not_null()
    # Rounding keeps floating-point error from breaking a tie.
    return pl.when(is_ranked).then(score.round(12).rank("min", descending=True).over(group))


@validate_arguments
def earned_gaps(
    source: Study | Pairing, *, infra_errors: InfraErrors | None = None
) -> pl.DataFrame:
    """Repeat comparisons on the earned tasks, and report whether each conclusion changes.

    Args:
        source: The pairs to compare. For a study, its `mode_pairs` and then its `run_pairs`,
            which are separate families of tests.
        infra_errors: Whether infrastructure errors count as failures or are dropped. By default,
            the pairing's rule, or `fail` for a study.

    Returns:
        One row per pair and k, with the columns of `compare` for the earned tasks. The columns
        with the prefix `all_` are for all tasks.

    Examples:
        >>> tl.earned_gaps(study).select("run", "k", "all_estimate", "estimate")
    """
    pairings = list_test_families(source, infra_errors)
    earned_study = pairings[0].study.earned()
    return (
        pl.concat(_compare_task_selections(pairing, earned_study) for pairing in pairings)
        .unique(EARNED_GAP_RESULT.keys, keep="first", maintain_order=True)
        .pipe(EARNED_GAP_RESULT.finalize)
        .pipe(EARNED_GAP_RESULT.attach_factors, select_factors(earned_study))
    )


def _compare_task_selections(pairing: Pairing, earned_study: Study) -> pl.DataFrame:
    keys = EARNED_GAP_RESULT.keys
    all_gaps = gaps(pairing).select(*keys, pl.col(REPEATED_GAP_NAMES).name.prefix("all_"))
    runs = earned_study.runs.rows_by_key("run", named=True, include_key=True, unique=True)
    earned_pairs = [
        replace(pair, baseline=runs[pair.baseline["run"]], arm=runs[pair.arm["run"]])
        for pair in pairing.pairs
    ]
    earned_sign = get_significant_sign("estimate", "p_adjusted")
    all_sign = get_significant_sign("all_estimate", "all_p_adjusted")
    return (
        gaps(replace(pairing, study=earned_study, pairs=earned_pairs, notes=[]))
        .join(all_gaps, on=keys, maintain_order="left")
        .with_columns(conclusion_changes=earned_sign != all_sign)
    )
