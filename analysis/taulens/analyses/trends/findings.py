"""Findings about trends."""

import polars as pl

from taulens.analyses.pooling.tables import (
    describe_measure,
    format_bounds,
    format_change,
    format_estimate,
    format_level,
)
from taulens.analyses.trends.results import TREND_RESULT
from taulens.analyses.trends.tables import describe_over, format_span
from taulens.core.formatting import format_adjusted_p, format_count, format_list
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Row
from taulens.stats import ALPHA
from taulens.study.factors import format_factor_value


@accepts(TREND_RESULT, requires="all")
def trend(frame: pl.DataFrame) -> list[str]:
    """State each curve's fitted change, and which checkpoints could be the best.

    Args:
        frame: A result of `estimate_trend`.

    Returns:
        One or two findings per curve.
    """
    over, sentences = describe_over(frame), []
    for row in frame.to_dicts():
        name = format_run_name(row)
        prefix = "" if name == "overall" else f"{name}: "
        if row["estimate"] is None:
            sentences.append(f"{prefix}{row['notes'].partition('\n')[0] or 'No trend.'}")
            continue
        conclusion = "not distinguishable from noise"
        if row["p_adjusted"] < ALPHA:
            conclusion = "beyond the noise of tasks and trials"
        measure, domains = describe_measure(frame, row["k"]), row["domains"].split(", ")
        sentences.append(
            f"{prefix}From {over} {format_span(row)}, the fitted {measure} on "
            f"{format_list(domains, 5)} changes by {format_estimate(row, format_change)}, which is "
            f"{conclusion}: {format_adjusted_p(row, 'curve')}."
        )
        if row["best"] is not None:
            sentences.append(prefix + _describe_best(row, over))
    return sentences


def _describe_best(row: Row, over: str) -> str:
    candidates, count = row["could_be_best"].splitlines(), row["n_checkpoints"]
    others = f"The best could be any of {format_list(candidates, 8)}."
    if len(candidates) == count:
        others = f"Any of the {format_count(count, 'checkpoint')} could be the best."
    elif len(candidates) == 1:
        others = "No other checkpoint could be the best."
    return (
        f"The highest score is {format_level(row, row['best_estimate'])} at {over} "
        f"{format_factor_value(row['best'])} (95% interval {format_bounds(row, prefix='best_')}, "
        f"allowing for its selection among {count}). {others}"
    )
