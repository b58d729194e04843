"""Small multiples: the same chart for each group of runs, with one legend."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from taulens.core.errors import UnsupportedError
from taulens.core.formatting import MISSING, format_range
from taulens.core.row_names import format_run_name
from taulens.presentation.style import (
    MARKERS,
    MODE_STYLES,
    SYNTHETIC_STYLE,
    Style,
    add_legend,
    count_fitting_characters,
    create_figure,
    get_agent_style,
    mark_synthetic,
    set_drawn_rows,
    wrap_label,
)

_LINE_STYLES = ("solid", "dashed", "dashdot")
_FULL_SIZE_TASK_COUNT = 10
"""An estimate from fewer tasks has a smaller marker."""


def attach_series_names(frame: pl.DataFrame, column: str, within: Sequence[str]) -> pl.DataFrame:
    """Add the column `series`, the legend label of each run.

    It is the value of `column`. It is the run's name instead if the run is partial, or if that
    value is null or shared by several runs of one group of `within`.
    """
    is_ambiguous = pl.col(column).is_null() | (pl.col("run").n_unique().over(column, *within) > 1)
    rows = frame.to_dicts()
    run_names = pl.Series([format_run_name(row) for row in rows], dtype=pl.String)
    values = pl.Series(
        [format_run_name(row | {"run": row[column]}) for row in rows], dtype=pl.String
    )
    return frame.with_columns(
        series=pl.when(is_ambiguous | pl.col("partial")).then(run_names).otherwise(values)
    )


def build_series_styles(frame: pl.DataFrame) -> dict[str, Style]:
    """Map each series to the style of its mode or agent. An agent's series share one color."""
    agent_styles, series_counts = {}, Counter[int | None]()
    series = frame.unique("series", keep="first", maintain_order=True)
    by_agent = series.sort("agent_order", maintain_order=True)
    for name, order in by_agent["series", "agent_order"].rows():
        if _strip_qualifiers(name) not in MODE_STYLES:
            agent_styles[name] = get_agent_style(order) | {
                "marker": MARKERS[((order or 0) + 3 * series_counts[order]) % len(MARKERS)],
                "linestyle": _LINE_STYLES[series_counts[order] % len(_LINE_STYLES)],
            }
            series_counts[order] += 1
    mode_styles = {
        name: style
        for mode, style in MODE_STYLES.items()
        for name in series["series"]
        if _strip_qualifiers(name) == mode
    }
    return mode_styles | agent_styles


def _strip_qualifiers(series_name: str) -> str:
    """Remove a suffix such as " (subset)". The result is a mode if modes are compared."""
    return series_name.partition(" (")[0]


def draw_series(ax: Axes, x: pl.Series, rows: pl.DataFrame, style: Style) -> None:
    """Draw the estimates of `rows` at `x` as a line, with intervals. A null estimate is a gap."""
    order = x.to_numpy().argsort(kind="stable")
    positions, rows = x.to_numpy()[order], rows[order]
    estimates, color = rows["estimate"].to_numpy(), style["color"]
    low, high = rows["conf_low"].to_numpy(), rows["conf_high"].to_numpy()
    ax.vlines(positions, low, high, color=color, alpha=0.35, linewidth=1)
    ax.plot(
        positions, estimates, color=color, linestyle=style.get("linestyle", "solid"), linewidth=1.1
    )
    task_counts = rows["n_tasks"].fill_null(_FULL_SIZE_TASK_COUNT).to_numpy()
    ax.scatter(
        positions,
        estimates,
        4 + 1.6 * task_counts.clip(max=_FULL_SIZE_TASK_COUNT),
        color,
        marker=style["marker"],
        clip_on=False,
        in_layout=False,
        zorder=3,
    )


def format_count_range(counts: pl.Series) -> str:
    return format_range(counts, str, "–") if counts.count() else MISSING


def draw_panels(
    frame: pl.DataFrame,
    ax: Axes | None,
    draw: Callable[[Axes, pl.DataFrame], None],
    *,
    by: Sequence[str],
    legend: Mapping[str, Style],
    panel_characters: int = 30,
) -> Axes:
    """Draw each group of `frame` in a separate panel, and return the first panel.

    Args:
        frame: The rows to draw.
        ax: Axes on which to draw all groups together, or None to create a figure.
        draw: Draws one group's rows on its panel.
        by: The columns that define the groups. Their non-empty values form the panel titles.
        legend: The line style of each legend label.
        panel_characters: The minimum width of a panel, in characters.
    """
    if frame.is_empty():
        raise UnsupportedError("There is no result to draw.")
    entries = {name: Line2D([], [], **style) for name, style in legend.items()}
    if ax is not None:
        draw(ax, frame)
        set_drawn_rows(ax, frame)
        add_legend(ax, entries)
        mark_synthetic(ax, frame)
        return ax

    groups = frame.partition_by(by, as_dict=True)
    row_count = math.ceil(len(groups) / max(1, count_fitting_characters(1) // panel_characters))
    column_count = math.ceil(len(groups) / row_count)
    title_width = count_fitting_characters(1 / column_count) - 9
    titles = [
        wrap_label(", ".join(str(value) for value in key if value not in (None, "")), title_width)
        for key in groups
    ]
    figure = create_figure(2 + row_count * (15 + max(title.count("\n") for title in titles)))
    for index, group in enumerate(groups.values()):
        panel = figure.add_subplot(row_count, column_count, index + 1)
        draw(panel, group)
        panel.set_title(titles[index])
        if index % column_count:
            panel.set_ylabel("")
            panel.tick_params(left=False, labelleft=False)
    add_legend(panel, entries)
    set_drawn_rows(figure.axes[0], frame)
    if frame["synthetic"].any():
        figure.suptitle("Synthetic data", x=0.99, ha="right", **SYNTHETIC_STYLE)
    return figure.axes[0]


def compute_dodge_offset(index: int, series_count: int) -> float:
    """Return the x offset of series `index`, so that the intervals of a panel do not overlap."""
    return min(0.7, 0.15 + 0.07 * series_count) * (index - (series_count - 1) / 2) / series_count
