"""Figures of scores with one panel per domain and mode."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from taulens.analyses.pooling.tables import is_score
from taulens.analyses.scores.results import (
    FRONTIER_RESULT,
    GROUP_SCORE_RESULT,
    RELIABILITY_RESULT,
    SUMMARY_RESULT,
)
from taulens.core.errors import UnsupportedError
from taulens.core.results import match_schemas
from taulens.presentation.consumers import accepts
from taulens.presentation.panels import (
    attach_series_names,
    build_series_styles,
    compute_dodge_offset,
    draw_panels,
    draw_series,
    format_count_range,
)
from taulens.presentation.style import (
    FLOOR_STYLE,
    GREY,
    SHADED_LEGEND_STYLE,
    Style,
    set_percent_axis,
    with_style,
)

_PANEL_TITLE = pl.concat_str(
    pl.col("domain").replace("", None), "mode", separator=", ", ignore_nulls=True
)
_PASS_AT_K_STYLE: Style = {
    "linestyle": "dotted",
    "linewidth": 1.1,
    "markerfacecolor": "white",
    "markersize": 3.5,
}
_FRONTIER_STYLE: Style = {"color": GREY, "linewidth": 0.9, "linestyle": "dashed"}


@accepts(SUMMARY_RESULT, RELIABILITY_RESULT, GROUP_SCORE_RESULT)
@with_style
def pass_k(scores: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw pass^k against k, for the runs with several trials of every task.

    Args:
        scores: A result of `taulens.summary`, or of `taulens.reliability` to draw pass@k too.
        ax: The axes to draw all runs on. By default, each domain and mode gets a panel.

    Returns:
        `ax`, or the first panel.

    Examples:
        >>> tl.plots.pass_k(tl.reliability(study))
    """
    if not is_score(scores):
        raise UnsupportedError("No pass^k to draw: the result holds a metric.")
    frame = scores.filter(pl.col("k").max().over("run") > 1).with_columns(panel=_PANEL_TITLE)
    if frame.is_empty():
        raise UnsupportedError("No pass^k beyond k = 1: no run has repeated trials of every task.")
    schema = match_schemas(scores, [SUMMARY_RESULT, RELIABILITY_RESULT, GROUP_SCORE_RESULT])[0]
    has_pass_at_k = schema is RELIABILITY_RESULT and frame["pass_at_k"].count() > 0
    frame = attach_series_names(frame, "agent_variant", within=[] if ax else ["panel"])
    styles = build_series_styles(frame)

    def draw_panel(ax: Axes, group: pl.DataFrame) -> None:
        curves = [run.sort("k") for run in group.partition_by("run")]
        for index, curve in enumerate(curves):
            style = styles[curve["series"][0]]
            x = curve["k"] + compute_dodge_offset(index, len(curves))
            if has_pass_at_k:
                ax.plot(x, curve["pass_at_k"], clip_on=False, **style | _PASS_AT_K_STYLE)
            draw_series(ax, x, curve, style)
        _draw_floor(ax, group)
        ax.set_xlabel(_format_axis_label("k", group))
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        set_percent_axis(ax, "Tasks passed (%)" if has_pass_at_k else "pass^k (%)")

    legend = dict(styles)
    if has_pass_at_k:
        neutral_style: Style = {"color": GREY, "marker": "o"}
        legend["pass^k: all k pass"] = neutral_style
        legend["pass@k: any passes"] = neutral_style | _PASS_AT_K_STYLE
    legend |= _build_floor_legend(frame)
    return draw_panels(frame, ax, draw_panel, by=["panel"], legend=legend)


@accepts(FRONTIER_RESULT, requires=["agent_cost", "on_frontier", "rivalry"])
@with_style
def frontier(runs: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw pass^1 against cost for comparable priced runs, with a line along the frontier.

    Args:
        runs: A result of `taulens.frontier`.
        ax: The axes to draw all runs on. By default, each group of comparable runs gets a panel.

    Returns:
        `ax`, or the first panel.
    """
    frame = runs.drop_nulls("on_frontier").with_columns(panel=_PANEL_TITLE)
    if frame.is_empty():
        raise UnsupportedError("No frontier: it requires two priced runs on the same tasks.")
    # Runs on different tasks are not comparable, so they never share a panel.
    task_set = pl.format("task set {}", pl.col("rivalry").rank("dense").over("panel"))
    suffix = pl.when(pl.col("rivalry").n_unique().over("panel") > 1).then(task_set)
    frame = frame.with_columns(
        panel=pl.concat_str(
            pl.col("panel").replace("", None), suffix, separator=", ", ignore_nulls=True
        )
    )
    frame = attach_series_names(frame, "agent_variant", within=[] if ax else ["panel"])
    styles = build_series_styles(frame)

    def draw_panel(ax: Axes, group: pl.DataFrame) -> None:
        for steps in group.filter("on_frontier").sort("agent_cost").partition_by("panel"):
            ax.step(100 * steps["agent_cost"], steps["estimate"], where="post", **_FRONTIER_STYLE)
        for run in group.partition_by("run"):
            draw_series(ax, 100 * run["agent_cost"], run, styles[run["series"][0]])
        _draw_floor(ax, group)
        ax.set_xlim(0, 115 * max(group["agent_cost"]))
        ax.set_xlabel(_format_axis_label("Cost in cents", group))
        set_percent_axis(ax, "pass^1 (%)")

    legend = styles | {"frontier": _FRONTIER_STYLE} | _build_floor_legend(frame)
    return draw_panels(frame, ax, draw_panel, by=["panel"], legend=legend)


def _format_axis_label(quantity: str, runs: pl.DataFrame) -> str:
    if runs["n_tasks"].count() == 0:
        return quantity
    return f"{quantity} (n = {format_count_range(runs['n_tasks'])} tasks)"


def _draw_floor(ax: Axes, runs: pl.DataFrame) -> None:
    """Shade up to the lowest do-nothing floor of a panel's runs."""
    if lowest_floor := min(runs["floor_low"].fill_null(0)):
        ax.axhspan(0, lowest_floor, **FLOOR_STYLE)


def _build_floor_legend(runs: pl.DataFrame) -> dict[str, Style]:
    return {"do-nothing floor": SHADED_LEGEND_STYLE} if runs["floor_low"].sum() else {}
