"""The figure of a trend."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from taulens.analyses.pooling.plots import is_fraction, set_measure_axis
from taulens.analyses.trends.results import CURVE_RESULT
from taulens.analyses.trends.tables import describe_over
from taulens.core.errors import UnsupportedError
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.style import (
    GREY,
    Style,
    add_legend,
    create_figure,
    get_agent_style,
    mark_synthetic,
    set_drawn_rows,
    with_style,
)

_FIT_STYLE: Style = {"linestyle": "dashed", "linewidth": 0.9}
_EXCLUDED_STYLE: Style = {"linestyle": "none", "markerfacecolor": "white"}
_MAX_FULL_SIZE_POINTS = 30


@accepts(CURVE_RESULT)
@with_style
def trend(curves: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each curve with its 95% intervals and its fitted line.

    Args:
        curves: A result of `estimate_trend(per_checkpoint=True)`.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.trend(tl.estimate_trend(sweep, over="step", per_checkpoint=True))
    """
    if curves["estimate"].count() == 0:
        raise UnsupportedError("No figure of a trend, as no curve has two complete checkpoints.")
    ax = ax or create_figure(20).add_subplot()
    entries = {}
    for index, curve in enumerate(curves.partition_by("group")):
        style = get_agent_style(index)
        _draw_curve(ax, curve.sort("position"), style)
        entries[format_run_name(curve.row(0, named=True))] = Line2D([], [], **style)
    entries["fitted line"] = Line2D([], [], color=GREY, **_FIT_STYLE)
    if not curves["could_be_best"].all():
        entries["not the best"] = Line2D([], [], color=GREY, marker="o", **_EXCLUDED_STYLE)
    if is_fraction(curves):
        low, high = ax.get_ylim()
        ax.set_ylim(max(low, 0), min(high, 1))
    set_measure_axis(ax.yaxis, curves, curves["k"][0])
    ax.set_xlabel(describe_over(curves).capitalize())
    ax.grid(axis="y")
    add_legend(ax, entries)
    mark_synthetic(ax, curves)
    set_drawn_rows(ax, curves)
    return ax


def _draw_curve(ax: Axes, curve: pl.DataFrame, style: Style) -> None:
    x, color = curve["position"].to_numpy(), style["color"]
    style = style | {"markersize": 4.5 if curve.height <= _MAX_FULL_SIZE_POINTS else 2}
    low, high = curve["conf_low"].to_numpy(), curve["conf_high"].to_numpy()
    ax.fill_between(x, low, high, color=color, alpha=0.15, linewidth=0)
    ax.plot(x, curve["fitted"].to_numpy(), color=color, **_FIT_STYLE)
    ax.plot(x, curve["estimate"].to_numpy(), linewidth=1.1, **style)
    excluded = curve.filter(could_be_best=False)
    ax.plot(excluded["position"], excluded["estimate"], **style | _EXCLUDED_STYLE)
