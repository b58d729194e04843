"""The schema of a benchmark's scores."""

import polars as pl

from taulens.analyses.scores.results import GROUP_SCORE_RESULT
from taulens.core.results import Column, ResultSchema

LEVEL_FACTORS = {
    "overall": (),
    "language": ("language",),
    "domain": ("domain",),
    "cell": ("language", "domain"),
}
"""The factors that each level is grouped by, besides the agent."""

BENCHMARK_RESULT = ResultSchema(
    "estimate_benchmark_scores",
    "Benchmark scores",
    GROUP_SCORE_RESULT.keys,
    (
        Column("benchmark_version", pl.String, "The benchmark, such as text-v1.", is_required=True),
        Column("entry", pl.String, "The agent, with any setting that varies.", is_required=True),
        Column("level", pl.String, "`overall`, `language`, `domain` or `cell`.", is_required=True),
        Column("language", pl.String, "The language, if there is only one.", is_required=True),
        Column("infra_errors", pl.String, "The rule for errors: `drop` or `fail`."),
        *GROUP_SCORE_RESULT.columns,
    ),
)
