"""Estimate and test the difference in pass^k between paired runs."""

from collections.abc import Sequence

import polars as pl

from taulens.analyses.comparisons.factor_pairs import FactorLevel
from taulens.analyses.comparisons.group_gaps import apply_margin, estimate_group_gaps
from taulens.analyses.comparisons.interactions import estimate_interactions
from taulens.analyses.comparisons.matching import as_pairing, mode_pairs, run_pairs
from taulens.analyses.comparisons.pair_context import build_pair_context
from taulens.analyses.comparisons.pairing import PAIR, Pairing
from taulens.analyses.comparisons.results import GAP_RESULT
from taulens.core.errors import InputError
from taulens.core.formatting import format_percentage_points
from taulens.core.results import concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.stats import ALPHA
from taulens.stats.paired import adjust_holm, compute_sign_flip_p
from taulens.stats.pooled import estimate_contrast
from taulens.study.factors import GroupBy
from taulens.study.scores import (
    InfraErrors,
    estimate_mean_score,
    get_other_rule,
    select_common_k,
    task_scores,
)
from taulens.study.study import Study

DIFFERENCE = pl.col("score") - pl.col("baseline_score")

_GAP_KEY = (*PAIR, "k")


@validate_arguments
def ablation(
    study: Study,
    *,
    group_by: GroupBy = None,
    metric: str | None = None,
    interaction: FactorLevel | None = None,
    infra_errors: InfraErrors = "fail",
) -> pl.DataFrame:
    """Compare each run in another mode with the same agent's default run on the same tasks.

    A run that has no default run to pair with is named in a `TaulensWarning`.

    Args:
        study: The runs to analyze.
        group_by: Factors whose equal values pool pairs, as in `summary`. Gaps of different arms or
            modes are never pooled.
        metric: A number per simulation to use in place of pass^k, as in `summary`.
        interaction: A factor and its baseline level, such as `"domain=telecom"`. The result is
            then the gap at each other level minus the gap at that level.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per pair or group, and k. `estimate` is the mode's pass^k minus the default's,
        over the tasks that both runs scored under the same criteria.

    Examples:
        >>> tl.ablation(study).filter(k=1).select("run", "estimate", "p_adjusted")
        >>> tl.ablation(study, group_by="mode", metric="duration")
    """
    pairs = mode_pairs(study, infra_errors=infra_errors)
    return gaps(pairs, group_by=group_by, metric=metric, interaction=interaction)


@validate_arguments
def compare(
    baseline: Study,
    *arms: Study,
    vary: FactorLevel | None = None,
    group_by: GroupBy = None,
    metric: str | None = None,
    interaction: FactorLevel | None = None,
    margin: float | None = None,
    across_domains: bool = False,
    infra_errors: InfraErrors = "fail",
) -> pl.DataFrame:
    """Compare runs, or groups of runs, with a baseline.

    Groups are paired run by run, by domain and mode. A run of an arm that has no baseline
    is named in a `TaulensWarning`.

    Args:
        baseline: The baseline runs. Without `arms`, the comparisons that its `study.toml`
            declares are made, or else its two agents are compared.
        arms: The runs to compare with the baseline.
        vary: A factor and its baseline level, as `"agent=gpt-4.1"` or `{"step": 100}`. The runs of
            `baseline` are then paired on all other factors. A factor alone pairs all its levels.
        group_by: Factors whose equal values pool pairs, as in `summary`. Gaps of different arms or
            modes are never pooled.
        metric: A number per simulation to use in place of pass^k, as in `summary`.
        interaction: A factor and its baseline level, such as `"domain=telecom"`. The result is
            then the gap at each other level minus the gap at that level.
        margin: The largest acceptable loss in overall pass^1, as a fraction. The result then has
            one row per arm, with a `verdict`: `pass`, `fail` or `inconclusive`.
        across_domains: Whether to pair differently named domains that have the same tasks.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per pair and k, with the columns of `ablation`. `estimate` is the arm's pass^k
        minus the baseline's.

    Examples:
        >>> tl.compare(study.select("heron-mini"), study.select("heron-large"))
        >>> tl.compare(study.filter(mode="default"), vary="agent=heron-mini", margin=0.03)
    """
    pairs = run_pairs(
        baseline, *arms, vary=vary, across_domains=across_domains, infra_errors=infra_errors
    )
    return gaps(pairs, group_by=group_by, metric=metric, interaction=interaction, margin=margin)


@validate_arguments
def gaps(
    pairs: Pairing,
    *,
    group_by: GroupBy = None,
    metric: str | None = None,
    interaction: FactorLevel | None = None,
    margin: float | None = None,
) -> pl.DataFrame:
    """Estimate and test the difference in pass^k within each pair.

    Args:
        pairs: A result of `mode_pairs` or `run_pairs`.
        group_by: Factors whose equal values pool pairs, as in `summary`. Gaps of different arms or
            modes are never pooled.
        metric: A number per simulation to use in place of pass^k, as in `summary`.
        interaction: A factor and its baseline level, such as `"domain=telecom"`. The result is
            then the gap at each other level minus the gap at that level.
        margin: The largest acceptable loss in overall pass^1, as a fraction. The result then has
            one row per arm, with a `verdict`: `pass`, `fail` or `inconclusive`.

    Returns:
        One row per pair and k, with the columns of `ablation`. A pair without a comparable task
        has one row with a null `estimate`.

    Examples:
        >>> tl.gaps(tl.mode_pairs(study))
    """
    if margin is not None:
        if metric or interaction:
            raise InputError(
                "`margin` applies to pass^1, so it excludes `metric` and `interaction`."
            )
        return apply_margin(pairs, group_by, margin)
    if interaction:
        return estimate_interactions(pairs, interaction, group_by, metric)
    if group_by or metric:
        return estimate_group_gaps(pairs, group_by, metric)
    context = build_pair_context(pairs)
    return (
        context.frame.select(PAIR)
        .join(_estimate_gaps(pairs), on=PAIR, how="left", maintain_order="left_right")
        .with_columns(pl.col("k").fill_null(1), pl.col("n_tasks").fill_null(0))
        .pipe(_attach_other_rule_estimate, pairs)
        .pipe(GAP_RESULT.finalize, context, notes=pairs.notes)
        .pipe(_append_other_rule_note, pairs.infra_errors)
    )


def _estimate_gaps(pairs: Pairing) -> pl.DataFrame:
    scores = pair_task_scores(pairs)
    baseline_scores = scores.with_columns(score="baseline_score", n_trials="baseline_n_trials")
    changed_tasks = scores.group_by(_GAP_KEY).agg(
        tasks_gained=pl.col("task_id").filter(DIFFERENCE > 0).sort().str.join("\n"),
        tasks_lost=pl.col("task_id").filter(DIFFERENCE < 0).sort().str.join("\n"),
    )
    estimates = (
        estimate_mean_difference(scores, _GAP_KEY)
        .join(changed_tasks, on=_GAP_KEY, maintain_order="left")
        .pipe(adjust_p_values, family=["k"])
    )
    for prefix, side_scores in (("baseline_", baseline_scores), ("arm_", scores)):
        bounds = estimate_mean_score(side_scores, PAIR).select(
            *_GAP_KEY, pl.col("conf_low", "conf_high").name.prefix(prefix)
        )
        estimates = estimates.join(bounds, on=_GAP_KEY, maintain_order="left")
    return estimates


def _attach_other_rule_estimate(frame: pl.DataFrame, pairs: Pairing) -> pl.DataFrame:
    """Add the gap under the other `infra_errors` rule, for the pairs that have such errors."""
    simulations = pairs.study.simulations
    affected_runs = simulations["run"].filter(simulations["infra_error"]).unique().to_list()
    if not affected_runs:
        return frame.with_columns(estimate_other_rule=pl.lit(None, pl.Float64))
    estimates = (
        pair_task_scores(as_pairing(pairs, get_other_rule(pairs.infra_errors)))
        .filter(pl.any_horizontal(pl.col(PAIR).is_in(affected_runs)))
        .group_by(_GAP_KEY)
        .agg(estimate_other_rule=DIFFERENCE.mean())
    )
    return frame.join(estimates, on=_GAP_KEY, how="left", maintain_order="left")


def _append_other_rule_note(frame: pl.DataFrame, infra_errors: InfraErrors) -> pl.DataFrame:
    # This note depends on k, so it cannot be a `Note`, which applies to every row of a run.
    other_rule = "dropped" if infra_errors == "fail" else "as failures"
    messages = [
        None
        if gap is None
        else f"With infrastructure errors {other_rule}, the gap is {format_percentage_points(gap)}."
        for gap in frame["estimate_other_rule"]
    ]
    return frame.with_columns(
        notes=concatenate_notes("notes", pl.lit(pl.Series(messages, dtype=pl.String)))
    )


def pair_task_scores(pairs: Pairing) -> pl.DataFrame:
    """Join both runs' task scores, for each k that all of a pair's tasks reach."""
    scores = task_scores(pairs.study, infra_errors=pairs.infra_errors)
    trial_count = pl.min_horizontal("n_trials", "baseline_n_trials")
    return select_common_k(pairs.join_sides(scores, on=["k"]), PAIR, trials=trial_count)


def estimate_mean_difference(scores: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Average `score` minus `baseline_score` over each group's tasks, with interval and test.

    `test` is `wald` if `n_trials` and `baseline_n_trials` differ on any task, else `sign-flip`.
    """
    has_unequal_trials = (pl.col("n_trials") != pl.col("baseline_n_trials")).any()
    frame = scores.group_by(by, maintain_order=True).agg(
        differences=DIFFERENCE,
        baseline_estimate=pl.col("baseline_score").mean(),
        arm_estimate=pl.col("score").mean(),
        estimate=DIFFERENCE.mean(),
        variance=DIFFERENCE.var(ddof=0),
        n_tasks=pl.len().cast(pl.Int64),
        n_gained=(DIFFERENCE > 0).sum().cast(pl.Int64),
        n_lost=(DIFFERENCE < 0).sum().cast(pl.Int64),
        test=pl.when(has_unequal_trials).then(pl.lit("wald")).otherwise(pl.lit("sign-flip")),
    )
    contrast = estimate_contrast([(frame["estimate"], frame["variance"], frame["n_tasks"])], [1])
    _, low, high = contrast.compute_bounds()
    p_values = [
        wald_p if test == "wald" else compute_sign_flip_p(differences)
        for (test, differences), wald_p in zip(
            frame["test", "differences"].rows(), contrast.compute_p(), strict=True
        )
    ]
    return frame.drop("differences", "variance").with_columns(
        conf_low=pl.Series(low),
        conf_high=pl.Series(high),
        p_value=pl.Series(p_values, dtype=pl.Float64),
    )


def get_significant_sign(estimate: str, p_adjusted: str) -> pl.Expr:
    """Return the sign of the column `estimate`, or 0 where `p_adjusted` is not significant."""
    return (pl.col(p_adjusted) < ALPHA) * pl.col(estimate).sign()


def adjust_p_values(frame: pl.DataFrame, family: Sequence[str] = ()) -> pl.DataFrame:
    """Add Holm's `p_adjusted`, and `n_tests`, the size of the family that it adjusts for.

    Args:
        frame: Rows with a `p_value`, which is null for a test that was not made.
        family: Columns whose values define a family. By default all rows are one family.
    """
    p_value = pl.col("p_value")
    columns = {
        "p_adjusted": p_value.map_batches(
            lambda p: pl.Series(adjust_holm(p)).fill_nan(None), pl.Float64
        ),
        "n_tests": p_value.count().cast(pl.Int64),
    }
    return frame.with_columns(
        **{name: value.over(family) if family else value for name, value in columns.items()}
    )
