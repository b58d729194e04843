"""Tabulate a benchmark's scores by language and domain."""

import polars as pl

from taulens.analyses.benchmarks.grid import ALL, iter_grids
from taulens.analyses.benchmarks.results import BENCHMARK_RESULT
from taulens.analyses.pooling.results import get_option_value
from taulens.analyses.pooling.tables import describe_measure, format_bounds, format_level
from taulens.core.formatting import MISSING
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Cell, Row, TextTable, build_table

_ERROR_RULES = {"drop": ", infrastructure errors dropped", "fail": ", errors as failures"}


@accepts(BENCHMARK_RESULT, requires=["domain"])
def benchmark_scores(scores: pl.DataFrame) -> TextTable:
    """Tabulate each entry's scores, with a row per language and a column per domain.

    Args:
        scores: A result of `taulens.estimate_benchmark_scores`.

    Returns:
        A table of the lowest k. Its notes are those of each entry's overall score.
    """
    grids = list(iter_grids(scores))
    domains = sorted(
        {domain for grid in grids for domain in grid.domains}, key=lambda d: (d == ALL, d)
    )
    rows = [
        {
            "benchmark": grid.overall["benchmark_version"],
            "entry": format_run_name({**grid.overall, "run": grid.overall["entry"]}),
            "language": language,
            "notes": grid.overall["notes"] if language == grid.languages[-1] else "",
            **{
                f"cell {index}": _format_cell(grid.rows.get((language, domain)))
                if domain in grid.domains
                else ""
                for index, domain in enumerate(domains)
            },
        }
        for grid in grids
        for language in grid.languages
    ]
    measure = describe_measure(scores, scores["k"].min() or 1)
    rule = _ERROR_RULES.get(get_option_value(scores, "infra_errors"), "")
    labels: dict[str, Cell] = {"Benchmark": "benchmark", "Entry": "entry", "Language": "language"}
    return build_table(
        f"Benchmark scores: {measure} as a mean of cells{rule}, with 95% intervals",
        pl.DataFrame(rows),
        labels,
        {domain: f"cell {index}" for index, domain in enumerate(domains)},
    )


def _format_cell(row: Row | None) -> str:
    if row is None or row["estimate"] is None:
        return MISSING
    bounds = format_bounds(row).replace(" to ", "–")
    return f"{format_level(row, row['estimate'])} ({bounds})"
