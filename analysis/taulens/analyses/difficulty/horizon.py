"""Fit the log-odds of success to a count of actions, and compare the slopes of modes."""

import math
from collections.abc import Sequence
from typing import Any

import polars as pl

from taulens.analyses.comparisons.gaps import adjust_p_values
from taulens.analyses.comparisons.matching import mode_pairs
from taulens.analyses.comparisons.pair_context import build_pair_context
from taulens.analyses.comparisons.pairing import PAIR
from taulens.analyses.difficulty.features import (
    COUNT_NOUNS,
    compute_feature_values,
)
from taulens.analyses.difficulty.results import HORIZON_RESULT, STEEPENING_RESULT
from taulens.analyses.run_context import build_run_context
from taulens.core.errors import InputError
from taulens.core.notes import Note
from taulens.core.results import ResultSchema, concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.stats import logistic
from taulens.study.scores import TASK_KEY, InfraErrors, task_scores
from taulens.study.study import Study
from taulens.study.task_features import normalize_feature_name

_DESCRIPTIVE = Note(
    "descriptive-fit", "Descriptive, not causal: tasks that need more work also differ in intent."
)
_MAX_EXPONENT = 700  # `math.exp` overflows above 709.
_SLOPE_COLUMNS = ("intercept", "slope", "slope_low", "slope_high", "p_value")
_ODDS_COLUMNS = ("odds_lost", "odds_lost_low", "odds_lost_high")
_HORIZON_COLUMNS = ("horizon", "horizon_low", "horizon_high")
_DIFFERENCE_COLUMNS = ("baseline_slope", "slope", "estimate", "conf_low", "conf_high", "p_value")


@validate_arguments
def horizon(
    study: Study, *, by: str = "user_actions", infra_errors: InfraErrors = "fail"
) -> pl.DataFrame:
    """Fit the log-odds of passing to a count, without the transfer tasks.

    Args:
        study: The runs to analyze.
        by: `user_actions`, `all_actions`, `agent_actions`, `writes` or `issues`.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per run. `odds_lost` is the share of the odds lost per further action. `horizon`
        is the count at which success falls to 50%, if the observed pass^1 is above 50% at one
        count and below it at another. `reason` says why either is null.

    Examples:
        >>> tl.horizon(study).select("run", "odds_lost", "horizon", "reason")
    """
    by = _resolve_count_name(by)
    counts = _compute_counts(study, by)
    tasks_by_run = _join_scores(study, counts, infra_errors).partition_by("run", as_dict=True)
    rows = [
        {"run": run, **_fit_horizon(tasks_by_run.get((run,)), COUNT_NOUNS[by])}
        for run in study.runs["run"]
    ]
    columns = ["run", *_SLOPE_COLUMNS, *_ODDS_COLUMNS, *_HORIZON_COLUMNS, "fewest", "most"]
    exclusions = (
        counts.filter(pl.col("value").is_null())
        .group_by("run")
        .agg(exclusion=pl.format("Left out, as the count is unknown: {} of the tasks.", pl.len()))
    )
    caveat = pl.when(pl.col("slope").is_not_null()).then(pl.lit(_DESCRIPTIVE.message))
    return (
        _build_fit_frame(rows, HORIZON_RESULT, columns, by)
        .join(exclusions, on="run", how="left")
        .with_columns(notes=concatenate_notes(caveat, "exclusion"))
        .pipe(HORIZON_RESULT.finalize, build_run_context(study, infra_errors))
    )


@validate_arguments
def steepening(
    study: Study, *, by: str = "user_actions", infra_errors: InfraErrors = "fail"
) -> pl.DataFrame:
    """Test whether success falls faster under dual control than in another mode.

    A run that has no default run to pair with is named in a `TaulensWarning`.

    Args:
        study: The runs to analyze.
        by: `user_actions`, `all_actions`, `agent_actions`, `writes` or `issues`.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per pair of modes, fitted on its paired tasks. `estimate` is the mode's slope minus
        the default's, in log-odds per action, so it is positive where dual control is steeper.

    Examples:
        >>> tl.steepening(study).select("run", "estimate", "p_adjusted")
    """
    by = _resolve_count_name(by)
    pairs = mode_pairs(study, infra_errors=infra_errors)
    scores = _join_scores(study, _compute_counts(study, by), infra_errors)
    tasks = pairs.join_sides(scores, on=["value"])
    tasks_by_pair = tasks.partition_by(PAIR, as_dict=True)
    rows = [
        dict(zip(PAIR, pair.key, strict=True))
        | _fit_slope_difference(tasks_by_pair.get(pair.key, tasks.clear()), COUNT_NOUNS[by])
        for pair in pairs.pairs
    ]
    return (
        _build_fit_frame(rows, STEEPENING_RESULT, [*PAIR, *_DIFFERENCE_COLUMNS], by)
        .with_columns(notes=pl.lit(_DESCRIPTIVE.message))
        .pipe(STEEPENING_RESULT.finalize, build_pair_context(pairs), notes=pairs.notes)
    )


def _resolve_count_name(by: str) -> str:
    name = normalize_feature_name(by)
    if name not in COUNT_NOUNS:
        raise InputError(f"`by` must be a count, one of {', '.join(COUNT_NOUNS)}; got {by!r}.")
    return name


def _compute_counts(study: Study, by: str) -> pl.DataFrame:
    return compute_feature_values(study, by).tasks.remove("is_transfer")


def _join_scores(study: Study, counts: pl.DataFrame, infra_errors: InfraErrors) -> pl.DataFrame:
    return (
        task_scores(study, infra_errors=infra_errors)
        .filter(k=1)
        .join(counts.drop_nulls("value"), on=TASK_KEY, maintain_order="left")
        .select(*TASK_KEY, "value", "score")
    )


def _build_fit_frame(
    rows: Sequence[dict[str, Any]], schema: ResultSchema, columns: Sequence[str], by: str
) -> pl.DataFrame:
    dtypes = {name: schema.dtypes[name] for name in (*columns, "n_tasks", "reason")}
    return adjust_p_values(pl.DataFrame(rows, dtypes)).with_columns(by=pl.lit(by))


def _fit_scores(counts: pl.Series, scores: pl.Series, noun: str) -> logistic.Fit:
    if counts.max() == 0:
        raise logistic.NoFitError(f"these tasks need no {noun}s")
    return logistic.fit_logistic(counts, scores)


def _fit_horizon(tasks: pl.DataFrame | None, noun: str) -> dict[str, Any]:
    if tasks is None:
        return {"n_tasks": 0, "reason": f"No fit: no scored task has a count of {noun}s."}
    min_count, max_count = tasks["value"].sort().gather([0, -1])
    row: dict[str, Any] = {"n_tasks": tasks.height, "fewest": min_count, "most": max_count}
    try:
        fit = _fit_scores(tasks["value"], tasks["score"], noun)
    except logistic.NoFitError as error:
        return row | {"reason": f"No fit: {error}."}
    slope = fit.estimate_slope()
    row |= zip(
        _SLOPE_COLUMNS,
        (fit.intercept, slope.value, slope.low, slope.high, slope.p_value),
        strict=True,
    )
    for name, exponent in zip(_ODDS_COLUMNS, (slope.value, slope.high, slope.low), strict=True):
        row[name] = 1 - math.exp(min(exponent, _MAX_EXPONENT))
    if slope.high >= 0:
        return row | {"reason": "No horizon: the slope's interval does not lie below zero."}
    crossing = fit.estimate_crossing()
    if not min_count <= crossing[0] <= max_count:
        side = "above" if crossing[0] > max_count else "below"
        observed = f"the observed {min_count} to {max_count} {noun}s"
        return row | {"reason": f"No horizon: fitted success stays {side} 50% over {observed}."}
    bin_means = tasks.group_by("value").agg(pl.col("score").mean().round(9))["score"]
    for side, is_observed in (("above", bin_means > 0.5), ("below", bin_means < 0.5)):
        if not is_observed.any():
            reason = f"No horizon: pass^1 is not {side} 50% at any fitted count of {noun}s."
            return row | {"reason": reason}
    return row | {
        name: max(value, 0.0) for name, value in zip(_HORIZON_COLUMNS, crossing, strict=True)
    }


def _fit_slope_difference(tasks: pl.DataFrame, noun: str) -> dict[str, Any]:
    fits = []
    for side, column in (("the default", "baseline_score"), ("this mode", "score")):
        try:
            fits.append(_fit_scores(tasks["value"], tasks[column], noun))
        except logistic.NoFitError as error:
            return {"n_tasks": tasks.height, "reason": f"No fit for {side}: {error}."}
    baseline, arm = fits
    change = logistic.estimate_slope_difference(arm, baseline)
    values = (baseline.slope, arm.slope, change.value, change.low, change.high, change.p_value)
    return {"n_tasks": tasks.height, **dict(zip(_DIFFERENCE_COLUMNS, values, strict=True))}
