"""Findings about success by task feature."""

import polars as pl

from taulens.analyses.comparisons.findings import summarize_significance
from taulens.analyses.difficulty.features import COUNT_NOUNS
from taulens.analyses.difficulty.results import (
    DIFFICULTY_RESULT,
    GROUP_DIFFICULTY_RESULT,
    HORIZON_RESULT,
    STEEPENING_RESULT,
    UNKNOWN_BIN,
)
from taulens.analyses.difficulty.tables import describe_feature
from taulens.analyses.pooling.results import get_option_value, is_grouped
from taulens.analyses.pooling.tables import describe_measure
from taulens.core.formatting import (
    format_adjusted_p,
    format_count,
    format_list,
    format_number,
    format_percent,
)
from taulens.core.row_names import format_pair, format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Row, format_interval
from taulens.stats import ALPHA

_MAX_DETAILS = 8


@accepts(DIFFICULTY_RESULT, GROUP_DIFFICULTY_RESULT, requires="all")
def difficulty(frame: pl.DataFrame) -> list[str]:
    """Name the bin that most often has a run's lowest pass^1.

    Args:
        frame: A result of `difficulty`.

    Returns:
        One finding, or none if no run's pass^1 differs between bins.

    Examples:
        >>> tl.findings.difficulty(tl.difficulty(study))
    """
    estimate = pl.col("estimate")
    bins = frame.filter(pl.col("bin") != UNKNOWN_BIN, k=1).drop_nulls("estimate")
    lowest = bins.filter(
        estimate.n_unique().over("run") > 1, estimate == estimate.min().over("run")
    )
    if lowest.is_empty():
        return []
    run_counts = lowest.group_by("bin", maintain_order=True).len()
    name, run_count = run_counts.sort("len", descending=True, maintain_order=True).row(0)
    total = format_count(bins["run"].n_unique(), "group" if is_grouped(frame) else "run")
    return [
        f"By {describe_feature(frame)}, {name} has the lowest {describe_measure(frame, 1)} in "
        f"{run_count} of {total}. This is a ranking of estimates, not a test."
    ]


@accepts(HORIZON_RESULT, requires="all")
def horizon(frame: pl.DataFrame) -> list[str]:
    """State which slopes are significant, with the odds lost and the horizon of each run.

    Args:
        frame: A result of `horizon`.

    Returns:
        A summary, a finding for each of the first eight fitted runs, and the reasons why other
        runs have no fit. Empty if `frame` is.
    """
    if frame.is_empty():
        return []
    noun = COUNT_NOUNS[get_option_value(frame, "by")]
    fitted = frame.drop_nulls("slope")
    summary = summarize_significance(frame.to_dicts(), f"slope on {noun}s", f"slopes on {noun}s")
    if fitted.height > 1:
        summary += " The intervals are not adjusted."
    sentences = [summary]
    sentences += (_describe_fit(row, noun) for row in fitted.head(_MAX_DETAILS).to_dicts())
    if fitted.height > _MAX_DETAILS:
        sentences.append(f"The table has {format_count(fitted.height - _MAX_DETAILS, 'more run')}.")
    unfitted = frame.filter(pl.col("slope").is_null()).group_by("reason", maintain_order=True)
    for reason, runs in unfitted.agg("run").rows():
        sentences.append(f"{reason} This applies to {format_list(runs)}.")
    return sentences


def _describe_fit(row: Row, noun: str) -> str:
    qualifier = "" if row["p_adjusted"] < ALPHA else ", which is not distinguishable from noise"
    sentence = (
        f"{format_run_name(row)}: the odds lost for each further {noun} are "
        f"{format_percent(row['odds_lost'])} (95% interval {format_interval(row, of='odds_lost')}, "
        f"{format_count(row['n_tasks'], 'task')}){qualifier}; {format_adjusted_p(row, 'slope')}."
    )
    if row["horizon"] is None:
        return f"{sentence} {row['reason']}"
    return (
        f"{sentence} The fitted success falls to 50% at {row['horizon']:.1f} {noun}s "
        f"({row['horizon_low']:.1f} to {row['horizon_high']:.1f})."
    )


@accepts(STEEPENING_RESULT, requires="all")
def steepening(frame: pl.DataFrame) -> list[str]:
    """State in which mode of each pair success falls faster.

    Args:
        frame: A result of `steepening`.

    Returns:
        A summary, followed by one finding per pair. Empty if there is no pair.
    """
    if frame.is_empty():
        return []
    rows = frame.to_dicts()
    return [
        summarize_significance(rows, "difference in slope", "differences in slope"),
        *(f"{format_pair(row)}: {_describe_slope_difference(row)}" for row in rows),
    ]


def _describe_slope_difference(row: Row) -> str:
    if row["estimate"] is None:
        return str(row["reason"])
    conclusion = "success cannot be told to fall faster in either"
    if row["p_adjusted"] < ALPHA:
        steeper_mode = "default" if row["estimate"] > 0 else row["mode"]
        conclusion = f"success falls faster in {steeper_mode} mode"
    return (
        f"{conclusion} (slope {format_number(row['slope'], 2)} against "
        f"{format_number(row['baseline_slope'], 2)}; {format_adjusted_p(row, 'pair')})."
    )
