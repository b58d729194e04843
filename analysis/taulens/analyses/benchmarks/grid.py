"""Arrange an entry's scores by language and domain, for the table and the figure."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from taulens.analyses.pooling.rows import Row
from taulens.grading.benchmarks import LANGUAGES

ALL = "all"


class ScoreGrid(NamedTuple):
    overall: Row
    languages: list[str]
    domains: list[str]
    """Both end with `ALL` if there are several."""
    rows: dict[tuple[str, str], Row]


def iter_grids(scores: pl.DataFrame) -> Iterator[ScoreGrid]:
    """Yield the grid of each entry, at the lowest k."""
    scores = scores.filter(pl.col("k") == pl.col("k").min())
    for entry in scores.partition_by("benchmark_version", "entry"):
        rows = {_get_position(row): row for row in entry.iter_rows(named=True)}
        languages = sorted({language for language, _ in rows} - {ALL}, key=_get_language_order)
        domains = sorted({domain for _, domain in rows} - {ALL})
        yield ScoreGrid(
            rows.get((ALL, ALL), entry.row(0, named=True)),
            languages + [ALL] * (len(languages) != 1),
            domains + [ALL] * (len(domains) != 1),
            rows,
        )


def _get_position(row: Row) -> tuple[str, str]:
    return (
        row["language"] if row["level"] in ("language", "cell") else ALL,
        row["domain"] if row["level"] in ("domain", "cell") else ALL,
    )


def _get_language_order(language: str) -> tuple[int, str]:
    return LANGUAGES.index(language) if language in LANGUAGES else len(LANGUAGES), language
