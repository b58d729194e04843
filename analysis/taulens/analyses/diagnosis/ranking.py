"""The order of importance of items, which results, plots and findings share."""

import polars as pl

from taulens.analyses.diagnosis.item_scores import ITEM_KEYS

NET_TASK_CHANGE = (pl.col("estimate") * pl.col("n_tasks").fill_null(1)).round(9)
"""An item's gap in units of tasks. Without `n_tasks`, the gap itself."""

_IS_HARMLESS = ~pl.col("affects_reward")


def sort_by_misses(items: pl.DataFrame) -> pl.DataFrame:
    """Sort rows of `breakdown`: items that can fail a task first, by their misses in failures."""
    fallback = pl.when(pl.col("n_missed").is_null()).then("estimate")
    counts = pl.col("n_missed_in_failures", "n_missed").cast(pl.Int64)
    return items.sort(_IS_HARMLESS, -counts, fallback, *ITEM_KEYS)


def sort_by_net_change(items: pl.DataFrame) -> pl.DataFrame:
    """Sort rows of `gap_breakdown`: items that can fail a task first, by absolute net change."""
    return items.sort(_IS_HARMLESS, -NET_TASK_CHANGE.abs(), *ITEM_KEYS)
