"""Draw the conversations to review."""

import hashlib
from collections.abc import Sequence

import polars as pl

from taulens.core.errors import InputError
from taulens.stats.rates import estimate_proportion
from taulens.study.study import Study
from taulens.study.tables import RECORD_KEY, SIMULATION_KEY

_MIN_WIDTH = 0.02


def compute_sample_size(width: float) -> int:
    """Return the smallest size whose 95% interval is at most `width` wide at a rate of 50%."""
    if not _MIN_WIDTH <= width < 1:
        raise InputError(f"`width` must be a fraction from {_MIN_WIDTH} to below 1; got {width}.")
    size = int((1.96 / width) ** 2) // 2 + 1
    while True:
        _, low, high = estimate_proportion(size / 2, size)
        if high - low <= width:
            return size
        size += 1


def draw_sample(
    study: Study, population: pl.DataFrame, factors: Sequence[str], size: int, seed: int
) -> pl.DataFrame:
    """Draw up to `size` of `population` from each combination of `factors`.

    Within a group, each run's passes and failures get their proportional share. This holds for
    every prefix of the result too, so a review that stops early is a smaller sample, and a larger
    `size` extends a smaller one.

    Returns:
        The keys of all of `population` in the order of drawing, with `group` and `is_sampled`.
    """

    def hash_to_fractions(frame: pl.DataFrame, *columns: str) -> pl.Series:
        digests = (hashlib.sha256(ascii((seed, *row)).encode()) for row in frame[columns].rows())
        return pl.Series(
            [int.from_bytes(d.digest()[:6]) / 2**48 for d in digests], dtype=pl.Float64
        )

    stratum = ("sha256", "passed")
    groups = study.runs.with_row_index("run index").select(
        "run", group=pl.col("run index").min().over(factors)
    )
    rows = (
        population.select(*SIMULATION_KEY, "passed")
        .join(study.tables.origins.filter("kept"), SIMULATION_KEY, maintain_order="left")
        .join(groups, "run", maintain_order="left")
    )
    rank = pl.col("priority").rank("ordinal").over(stratum) - 1
    return (
        rows.with_columns(
            priority=hash_to_fractions(rows, *RECORD_KEY), offset=hash_to_fractions(rows, *stratum)
        )
        .with_columns(quantile=(rank + pl.col("offset")) / pl.len().over(stratum))
        .sort("group", "quantile", "priority")
        .select(
            *RECORD_KEY, "task_id", "group", is_sampled=pl.int_range(pl.len()).over("group") < size
        )
    )
