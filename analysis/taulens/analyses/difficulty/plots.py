"""Figures of success by task feature."""

from collections.abc import Mapping

import polars as pl
from matplotlib.axes import Axes

from taulens.analyses.difficulty.features import COUNT_NOUNS
from taulens.analyses.difficulty.results import (
    DIFFICULTY_RESULT,
    GROUP_DIFFICULTY_RESULT,
    HORIZON_RESULT,
    TRANSFER_BIN,
    UNKNOWN_BIN,
)
from taulens.analyses.difficulty.tables import describe_feature
from taulens.analyses.pooling.plots import is_fraction, set_measure_axis
from taulens.analyses.pooling.results import get_option_value
from taulens.core.errors import UnsupportedError
from taulens.core.formatting import MISSING, format_number
from taulens.presentation.consumers import accepts
from taulens.presentation.panels import (
    attach_series_names,
    build_series_styles,
    compute_dodge_offset,
    draw_panels,
    draw_series,
    format_count_range,
)
from taulens.presentation.row_charts import create_row_axes, draw_estimates
from taulens.presentation.style import (
    BLACK,
    FLOOR_STYLE,
    SHADED_LEGEND_STYLE,
    Style,
    count_panel_characters,
    set_percent_axis,
    with_style,
    wrap_label,
)
from taulens.presentation.text_table import Row, format_interval

_IS_SPECIAL_BIN = pl.col("bin").is_in([TRANSFER_BIN, UNKNOWN_BIN])


@accepts(DIFFICULTY_RESULT, GROUP_DIFFICULTY_RESULT)
@with_style
def difficulty(bins: pl.DataFrame, ax: Axes | None = None, *, k: int = 1) -> Axes:
    """Draw pass^k by bin, with 95% intervals, task counts and each bin's share of the tasks.

    For a count, a domain that has several modes gets one panel per agent, with a line per mode.
    Otherwise there is one panel per domain and mode, which compares the agents.

    Args:
        bins: A result of `difficulty`.
        ax: The axes to draw every run on. By default a new figure of panels is created.
        k: The k of pass^k.

    Returns:
        The axes of the first panel.

    Examples:
        >>> tl.plots.difficulty(tl.difficulty(study))
    """
    feature = describe_feature(bins)
    has_several_bins = pl.col("bin").filter(~_IS_SPECIAL_BIN).n_unique() > 1
    frame = bins.filter(k=k).drop_nulls("bin").filter(has_several_bins.over("domain"))
    if frame.is_empty():
        raise UnsupportedError(
            f"No figure by {feature}: the tasks do not differ in it, or do not say."
        )
    is_count = get_option_value(frame, "by") in COUNT_NOUNS
    compares_modes = (pl.col("mode").n_unique().over("domain") > 1) & is_count
    frame = frame.with_columns(
        panel=pl.when(compares_modes).then("agent_variant").otherwise("mode"),
        line=pl.when(compares_modes).then("mode").otherwise("agent_variant"),
    )
    panel_keys = ["domain", "panel"] if frame["panel"].count() else ["domain"]
    frame = attach_series_names(frame, "line", within=[] if ax else panel_keys)
    styles = build_series_styles(frame)

    has_shares = is_fraction(frame) and frame["n_tasks"].count() > 0

    def draw_panel(ax: Axes, rows: pl.DataFrame) -> None:
        bin_rows = rows.sort("bin_order", "bin").partition_by("bin", as_dict=True)
        task_counts = {name: group["n_tasks"] for (name,), group in bin_rows.items()}
        _draw_runs(ax, rows, list(task_counts), styles, connect=is_count)
        _draw_bin_axis(ax, task_counts, feature, has_shares=has_shares)
        set_percent_axis(ax, "")
        if not is_fraction(frame):  # Panels share their limits, as only the first has tick labels.
            values = pl.concat(frame["estimate", "conf_low", "conf_high"]).drop_nulls().to_list()
            ax.set_ylim(min(0, *values), 1.05 * max(1e-9, *values))
        set_measure_axis(ax.yaxis, frame, k)

    legend = styles | ({"share of tasks": SHADED_LEGEND_STYLE} if has_shares else {})
    return draw_panels(frame, ax, draw_panel, by=panel_keys, legend=legend, panel_characters=48)


def _draw_runs(
    ax: Axes,
    rows: pl.DataFrame,
    bin_names: list[str],
    styles: Mapping[str, Style],
    *,
    connect: bool,
) -> None:
    positions = {name: index for index, name in enumerate(bin_names)}
    is_isolated = _IS_SPECIAL_BIN | (not connect)
    runs = rows.partition_by("run")
    for index, run in enumerate(runs):
        offset = compute_dodge_offset(index, len(runs))
        points = run.with_columns(x=pl.col("bin").replace_strict(positions) + offset).sort("x")
        style = styles[run["series"][0]]
        isolated, connected = points.filter(is_isolated), points.remove(is_isolated)
        draw_series(ax, isolated["x"], isolated, style | {"linestyle": "none"})
        draw_series(ax, connected["x"], connected, style)


def _draw_bin_axis(
    ax: Axes, task_counts: Mapping[str, pl.Series], feature: str, *, has_shares: bool
) -> None:
    """Label each bin with its range of task counts, and draw its share of the tasks."""
    positions = range(len(task_counts))
    sizes = pl.Series([counts.max() for counts in task_counts.values()], dtype=pl.Float64)
    if has_shares and sizes.count():
        ax.bar(positions, sizes / sizes.sum(), 0.9, **FLOOR_STYLE)
    width = max(3, count_panel_characters(ax) // len(task_counts))
    abbreviations = {TRANSFER_BIN: "tr."} if width < 8 and TRANSFER_BIN in task_counts else {}
    names = [
        wrap_label(abbreviations.get(name, name.replace("_", " ")), width) for name in task_counts
    ]
    line_count = max(name.count("\n") for name in names) + 1
    labels = []
    for name, counts in zip(names, task_counts.values(), strict=True):
        count_range = format_count_range(counts) if counts.count() else MISSING
        if width <= 5 and counts.n_unique() > 1:
            count_range = count_range.replace("–", "–\n")
        labels.append(name + "\n" * (line_count - name.count("\n")) + count_range)
    ax.set_xticks(positions, labels, fontsize="small", parse_math=False)
    ax.set_xlim(-0.5, len(task_counts) - 0.5)
    key = "; tr.: transfer" if abbreviations else ""
    ax.set_xlabel(f"{feature.capitalize()} (below: tasks{key})")


@accepts(HORIZON_RESULT, requires=["odds_lost"])
@with_style
def horizon(fits: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the odds that each fitted run loses per action, annotated with its horizon.

    Args:
        fits: A result of `horizon`.
        ax: The axes to draw on. By default a new figure is created.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.horizon(tl.horizon(study))
    """
    frame = fits.drop_nulls("odds_lost")
    if frame.is_empty():
        raise UnsupportedError("No figure of slopes, as no run could be fitted.")
    ax = create_row_axes(ax, frame, [_format_horizon(row) for row in frame.to_dicts()])
    ax.axvline(0, color=BLACK, linewidth=0.8)
    draw_estimates(
        ax,
        frame.with_columns(
            estimate="odds_lost", conf_low="odds_lost_low", conf_high="odds_lost_high"
        ),
    )
    noun = COUNT_NOUNS.get(get_option_value(frame, "by"), "unit of the count")
    ax.set_xlabel(f"Odds lost per {noun} (%), with 95% interval")
    return ax


def _format_horizon(row: Row) -> str:
    parts = []
    if row["horizon"] is not None:
        interval = format_interval(row, lambda value: format_number(value, 1), "horizon")
        parts.append(f"50% at {row['horizon']:.1f} ({interval})")
    elif row["reason"] is not None:  # Without a reason, the caller dropped the column.
        parts.append("no horizon")
    if row["n_tasks"] is not None:
        parts.append(f"{row['n_tasks']} tasks")
    return ", ".join(parts) or MISSING
