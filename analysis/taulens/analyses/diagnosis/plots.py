"""Figures of termination reasons, failures and missed items."""

from collections.abc import Callable, Sequence
from itertools import cycle, product
from typing import Literal

import polars as pl
from matplotlib.axes import Axes

from taulens.analyses.comparisons.pairing import PAIR
from taulens.analyses.diagnosis.endings import HAS_ALL_ENDINGS, RUN_SIZE
from taulens.analyses.diagnosis.ranking import sort_by_misses, sort_by_net_change
from taulens.analyses.diagnosis.results import (
    BREAKDOWN_RESULT,
    ENDING_RESULT,
    FAILURE_RESULT,
    GAP_BREAKDOWN_RESULT,
)
from taulens.core.errors import UnsupportedError
from taulens.core.formatting import MISSING, format_count
from taulens.core.row_names import MARK_COLUMNS, format_pair_names, format_run_name
from taulens.grading.outcomes import INFRA_ERROR, NORMAL_ENDINGS
from taulens.presentation.consumers import accepts
from taulens.presentation.row_charts import (
    create_grouped_axes,
    create_row_axes,
    draw_estimates,
    draw_shares,
)
from taulens.presentation.style import (
    BLACK,
    COLORS,
    GREY,
    LIGHT_GREY,
    ORANGE,
    VERMILION,
    YELLOW,
    with_style,
)
from taulens.presentation.text_table import Row

_NORMAL_STOP = "normal stop"
_MERGED_ENDING = pl.col("ending").replace(dict.fromkeys(NORMAL_ENDINGS, _NORMAL_STOP))
_CATEGORY_COLORS = {
    _NORMAL_STOP: LIGHT_GREY,
    "max_steps": ORANGE,
    "too_many_errors": VERMILION,
    INFRA_ERROR: BLACK,
    "not checked": LIGHT_GREY,
    "not recorded": GREY,
}


@accepts(ENDING_RESULT)
@with_style
def endings(counts: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each run's simulations by termination reason, as stacked bars.

    Args:
        counts: A result of `taulens.endings`.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.
    """
    frame = counts.with_columns(_MERGED_ENDING, has_all_rows=HAS_ALL_ENDINGS).drop_nulls("ending")
    if (frame["ending"] == _NORMAL_STOP).all():
        raise UnsupportedError("No figure of endings, as no conversation ended early.")
    size = pl.col("n_simulations")
    early_count = size.filter(pl.col("ending") != _NORMAL_STOP).sum()
    runs = frame.group_by("run", "domain", *MARK_COLUMNS, "synthetic", maintain_order=True).agg(
        annotation=pl.when(size.count() == 0)
        .then(pl.lit(MISSING))
        .when(pl.col("has_all_rows").all())
        .then(pl.format("{} of {} early", early_count, size.sum()))
        .otherwise(pl.format("{} of {} shown", size.sum(), RUN_SIZE.first()))
    )
    ax = create_row_axes(ax, runs, runs["annotation"].to_list())
    _draw_stacked_shares(ax, runs, frame, "ending")
    ax.set_xlabel("Conversations (%)")
    return ax


@accepts(FAILURE_RESULT)
@with_style
def failures(
    counts: pl.DataFrame, ax: Axes | None = None, *, by: Literal["ending", "component"] = "ending"
) -> Axes:
    """Draw each run's failures by category, as stacked bars.

    Args:
        counts: A result of `taulens.failures`.
        ax: The axes to draw on. By default, those of a new figure.
        by: Whether the category is the termination reason or the failed gating component.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.failures(tl.failures(study), by="component")
    """
    if counts.is_empty():
        raise UnsupportedError("No figure of failures, as no conversation failed.")
    frame = counts.with_columns(_MERGED_ENDING)
    runs = frame.unique("run", maintain_order=True)
    annotations = _format_counts(runs, "{} of {} failed", "n_failures", "n_scored")
    ax = create_row_axes(ax, runs, annotations)
    _draw_stacked_shares(ax, runs, frame, by)
    ax.set_xlabel("Failures (%)")
    return ax


@accepts(BREAKDOWN_RESULT)
@with_style
def breakdown(items: pl.DataFrame, ax: Axes | None = None, *, rows: int = 24) -> Axes:
    """Draw the success rates of the items that each run's failures miss most.

    Args:
        items: A result of `taulens.breakdown`.
        ax: The axes to draw on. By default, those of a new figure.
        rows: The approximate number of items to draw, which is divided among the runs.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.breakdown(tl.breakdown(study))
    """
    if items.is_empty():
        raise UnsupportedError("No breakdown: the tasks have no such items.")
    limit = max(1, rows // items["run"].n_unique())
    frame = _select_top_items(items, sort_by_misses, ["run"], limit)
    annotations = _format_counts(frame, "{} of {} missed", "n_missed", "n_simulations")
    run_names = [format_run_name(row) for row in frame.to_dicts()]
    ax, frame = create_grouped_axes(ax, frame, annotations, frame["item"].to_list(), run_names)
    draw_estimates(ax, frame)
    ax.set(xlim=(0, 1), xlabel="Success (%), with 95% interval; exploratory")
    return ax


@accepts(GAP_BREAKDOWN_RESULT)
@with_style
def gap_breakdown(items: pl.DataFrame, ax: Axes | None = None, *, rows: int = 16) -> Axes:
    """Draw the gaps of the items with the largest net change in each pair.

    Args:
        items: A result of `taulens.gap_breakdown`.
        ax: The axes to draw on. By default, those of a new figure.
        rows: The approximate number of items to draw, which is divided among the pairs.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.gap_breakdown(tl.gap_breakdown(study))
    """
    if items.is_empty():
        raise UnsupportedError("No breakdown: the paired tasks have no such items.")
    limit = max(2, rows // items.n_unique(PAIR))
    frame = _select_top_items(items, sort_by_net_change, PAIR, limit)
    records = frame.to_dicts()
    annotations, pair_names = list(map(_format_miss_change, records)), format_pair_names(records)
    ax, frame = create_grouped_axes(ax, frame, annotations, frame["item"].to_list(), pair_names)
    ax.axvline(0, color=BLACK, linewidth=0.8)
    draw_estimates(ax, frame)
    ax.set_xlabel("Change in success (points), with 95% interval; exploratory")
    return ax


def _select_top_items(
    items: pl.DataFrame,
    sort_items: Callable[[pl.DataFrame], pl.DataFrame],
    keys: Sequence[str],
    limit: int,
) -> pl.DataFrame:
    """Keep the first `limit` rows of each group according to `sort_items`, in the given order."""
    ranked = sort_items(items.with_row_index("_index"))
    return ranked.filter(pl.int_range(pl.len()).over(keys) < limit).sort("_index").drop("_index")


def _format_counts(frame: pl.DataFrame, template: str, *columns: str) -> list[str]:
    return frame.select(pl.format(template, *columns).fill_null(MISSING)).to_series().to_list()


def _format_miss_change(row: Row) -> str:
    counts = row["baseline_n_missed"], row["n_missed"], row["n_simulations"]
    if None not in counts and row["n_simulations"] == row["baseline_n_simulations"]:
        return "{} → {} of {} missed".format(*counts)
    return MISSING if row["n_tasks"] is None else format_count(row["n_tasks"], "task")


def _draw_stacked_shares(ax: Axes, runs: pl.DataFrame, frame: pl.DataFrame, column: str) -> None:
    """Stack the `share` of each value of `column`, in one bar for each row of `runs`."""
    categories = sorted(
        set(frame[column]),
        key=lambda category: (_CATEGORY_COLORS.get(category) == LIGHT_GREY, category),
    )
    used_colors = {_CATEGORY_COLORS.get(category) for category in categories}
    unused_colors = [color for color in (*COLORS[:-1], YELLOW) if color not in used_colors]
    # Hatching distinguishes categories once every color is used.
    extra_styles = cycle(product(("", "///", "..."), unused_colors))
    totals = frame.group_by("run", column).agg(pl.col("share").sum())
    bars = {}
    for category in categories:
        color = _CATEGORY_COLORS.get(category)
        hatch, color = ("", color) if color else next(extra_styles)
        shares = runs.select("run").join(
            totals.filter(pl.col(column) == category), on="run", how="left", maintain_order="left"
        )
        bars[category] = (shares["share"].fill_null(0), hatch, color)
    draw_shares(ax, bars)
