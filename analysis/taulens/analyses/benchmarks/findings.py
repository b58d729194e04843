"""State each entry's benchmark score."""

import polars as pl

from taulens.analyses.benchmarks.results import BENCHMARK_RESULT
from taulens.analyses.pooling.tables import describe_measure, format_estimate
from taulens.core.columns import PASS_K
from taulens.grading.benchmarks import CROSSED_BENCHMARKS
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Row


@accepts(BENCHMARK_RESULT, requires="all")
def benchmark_scores(scores: pl.DataFrame) -> list[str]:
    """Give each entry's overall score, starting with the benchmark that has the most entries.

    Args:
        scores: A result of `taulens.estimate_benchmark_scores`.

    Returns:
        One sentence per benchmark and entry, from the highest score.
    """
    overall = scores.filter(level="overall", k=1).sort(
        pl.len().over("benchmark_version"),
        "benchmark_version",
        "estimate",
        descending=[True, False, True],
        nulls_last=True,
    )
    return [_describe_entry(row, describe_measure(scores, 1)) for row in overall.to_dicts()]


def _describe_entry(row: Row, measure: str) -> str:
    version = row["benchmark_version"]
    if row["estimate"] is None:
        return f"On {version}, {row['entry']} has no overall score, as it lacks a domain."
    scope = f"a sample of {version}" if row["subset"] or row["partial"] else version
    sentence = f"On {scope}, {row['entry']} has a {measure} of {format_estimate(row)}"
    if row["estimate_other_rule"] is not None:
        rule = "dropped" if row["infra_errors"] == "drop" else "counted as failures"
        sentence += f", with infrastructure errors {rule}"
    if version in CROSSED_BENCHMARKS and row["metric"] == PASS_K:
        sentence += ". Its leaderboard ranks by crossed Pass^3 instead"
    elif row["rank_high"] == 1:
        sentence += ". It is ahead of every other entry beyond noise"
    return f"{sentence}."
