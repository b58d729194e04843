"""Charts with one labeled row per result row, annotated with its numbers in the right margin."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from taulens.core.errors import UnsupportedError
from taulens.core.row_names import format_run_name
from taulens.presentation.style import (
    FLOOR_STYLE,
    GREY,
    MODE_STYLES,
    PERCENT_FORMATTER,
    Style,
    add_legend,
    count_fitting_characters,
    create_figure,
    get_agent_style,
    is_managed_figure,
    mark_synthetic,
    set_drawn_rows,
    wrap_label,
)

_TRANSFER_FLOOR_STYLE = FLOOR_STYLE | {"facecolor": "none", "edgecolor": "#C4C4C4", "hatch": "////"}
_MODE_MARKERS = {mode: style["marker"] for mode, style in MODE_STYLES.items()}
_UNKNOWN_MODE_MARKER = "p"
_FLOOR_COLUMNS = {"floor", "floor_low", "transfer_floor"}


def create_row_axes(
    ax: Axes | None,
    frame: pl.DataFrame,
    annotations: Sequence[str],
    labels: Sequence[str] | None = None,
    bands: Sequence[str] | None = None,
    marks: int = 1,
) -> Axes:
    """Set up axes with row i of `frame` at y = i, from the top.

    Args:
        ax: The axes to use, or None to create a figure.
        frame: The rows to draw.
        annotations: The text to the right of each row.
        labels: The text to the left of each row. By default the run's name.
        bands: A key for each row. Shading alternates where it changes. By default the domain.
        marks: The number of markers per row, which determines the row height.
    """
    if frame.is_empty():
        raise UnsupportedError("There is no result to draw.")
    labels = labels or [format_run_name(row) for row in frame.iter_rows(named=True)]
    labels = [wrap_label(label, count_fitting_characters(0.38)) for label in labels]
    width = count_fitting_characters(0.27)
    annotations = [
        wrap_label(text if len(text) <= width else text.replace(", ", ",\n"), width)
        for text in annotations
    ]
    if ax is None:
        line_count = max(text.count("\n") + 1 for text in (*labels, *annotations))
        ax = create_figure(6 + max(line_count + 0.6, 0.7 * marks) * frame.height).add_subplot()
    indexes = range(frame.height)
    ax.set_yticks(indexes, labels, parse_math=False)
    ax.set_ylim(frame.height - 0.5, -0.5)
    right_margin = ax.get_yaxis_transform() + ScaledTranslation(0.08, 0, ax.figure.dpi_scale_trans)
    for y, text in enumerate(annotations):
        ax.text(1, y, text, transform=right_margin, color=GREY, va="center_baseline")
    ax.tick_params(axis="y", left=False, pad=3)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x")
    bands = bands or frame["domain"].to_list()
    for band in [list(group) for _, group in groupby(indexes, bands.__getitem__)][1::2]:
        ax.axhspan(band[0] - 0.5, band[-1] + 0.5, color="#F4F4F4", zorder=0, linewidth=0)
    mark_synthetic(ax, frame)
    set_drawn_rows(ax, frame)
    return ax


def create_grouped_axes(
    ax: Axes | None,
    frame: pl.DataFrame,
    annotations: Sequence[str],
    labels: Sequence[str],
    groups: Sequence[str],
) -> tuple[Axes, pl.DataFrame]:
    """Set up axes as `create_row_axes` does, with a heading for each distinct value of `groups`.

    Returns:
        The axes, and `frame` in drawing order, with a row of nulls for each line of a heading.
    """
    if frame.is_empty():
        raise UnsupportedError("There is no result to draw.")
    frame = frame.with_columns(
        _annotation=pl.Series(annotations, dtype=pl.String),
        _label=pl.Series(labels, dtype=pl.String),
        _group=pl.Series(groups, dtype=pl.String),
    )
    parts = []
    for (group,), rows in frame.partition_by("_group", as_dict=True).items():
        lines = wrap_label(group, count_fitting_characters(0.7)).splitlines()
        parts += [pl.DataFrame({"_heading": lines, "_group": group}), rows]
    frame = pl.concat(parts, how="diagonal")
    ax = create_row_axes(
        ax,
        frame,
        frame["_annotation"].fill_null(" ").to_list(),
        frame["_label"].fill_null(" ").to_list(),
        frame["_group"].to_list(),
    )
    x_coordinates = "figure fraction" if is_managed_figure(ax) else "axes fraction"
    for y, heading in enumerate(frame["_heading"]):
        if heading:
            ax.annotate(
                heading,
                (0.012, y),
                xycoords=(x_coordinates, "data"),
                va="center",
                fontsize="large",
                bbox={"facecolor": "white", "linewidth": 0, "pad": 1},
                annotation_clip=False,
                in_layout=False,
            )
    return ax, frame


def draw_estimates(ax: Axes, frame: pl.DataFrame) -> None:
    """Draw each row's estimate and interval, with its agent's color and its mode's marker.

    A null estimate or interval is omitted. A partial run or a rerun has a hollow marker.
    """
    for y, row in enumerate(frame.iter_rows(named=True)):
        if row["estimate"] is None:
            continue
        color = get_agent_style(row["agent_order"])["color"]
        if row["conf_low"] is not None and row["conf_high"] is not None:
            ax.plot([row["conf_low"], row["conf_high"]], [y, y], color=color, clip_on=False)
        is_hollow = row["partial"] or row.get("outcome_selection")
        ax.plot(
            row["estimate"],
            y,
            color=color,
            marker=_MODE_MARKERS.get(row["mode"], _UNKNOWN_MODE_MARKER),
            markerfacecolor="white" if is_hollow else color,
            clip_on=False,
        )
    modes = set(frame["mode"])
    entries = {
        mode: Line2D([], [], color=GREY, marker=marker)
        for mode, marker in _MODE_MARKERS.items()
        if mode in modes
    }
    add_legend(ax, (entries if len(entries) > 1 else {}) | draw_floors(ax, frame))
    ax.xaxis.set_major_formatter(PERCENT_FORMATTER)


class Mark(NamedTuple):
    """One of several estimates in each row."""

    style: Mapping[str, Any]
    prefix: str = ""
    """The prefix of its columns `estimate`, `conf_low` and `conf_high`."""


def draw_marks(ax: Axes, frame: pl.DataFrame, marks: Mapping[str, Mark]) -> None:
    """Draw several estimates in each row, offset vertically, with their names in a legend."""
    for index, (style, prefix) in enumerate(marks.values()):
        y = pl.int_range(frame.height, eager=True) + 0.68 * ((index + 0.5) / len(marks) - 0.5)
        if f"{prefix}conf_low" in frame.columns:
            low, high = (frame[f"{prefix}conf_{bound}"].to_numpy() for bound in ("low", "high"))
            ax.hlines(y, low, high, color=style["color"], linewidth=1, clip_on=False)
        marker_style: Style = {**style, "linestyle": "none", "markersize": 4, "clip_on": False}
        ax.plot(frame[f"{prefix}estimate"].to_numpy(), y, **marker_style)
    entries = {name: Line2D([], [], **mark.style) for name, mark in marks.items()}
    add_legend(ax, entries | draw_floors(ax, frame))
    ax.xaxis.set_major_formatter(PERCENT_FORMATTER)


def draw_floors(ax: Axes, frame: pl.DataFrame) -> dict[str, Artist]:
    """Shade each row up to its floors, and return legend entries for the floors drawn."""
    if not _FLOOR_COLUMNS.issubset(frame.columns):
        return {}
    higher_floor = pl.when(pl.col("transfer_floor") > pl.col("floor_low")).then("transfer_floor")
    entries: dict[str, Artist] = {}
    for name, widths, style in (
        ("always-transfer floor", frame.select(higher_floor).to_series(), _TRANSFER_FLOOR_STYLE),
        ("do-nothing floor", frame["floor_low"], FLOOR_STYLE),
    ):
        if widths.sum():
            entries[name] = ax.barh(range(frame.height), widths.fill_null(0), 0.7, **style)[0]
    return dict(reversed(entries.items()))


def draw_shares(ax: Axes, shares: Mapping[str, tuple[pl.Series, str, str]]) -> None:
    """Draw stacked bars. `shares` maps a legend label to its fractions, hatch and color."""
    left: float | pl.Series = 0.0
    entries = {}
    for name, (fractions, hatch, color) in shares.items():
        style: Style = {"color": color, "edgecolor": "white", "hatch": hatch}
        widths = fractions.fill_null(0)
        entries[name] = ax.barh(range(widths.len()), widths, 0.62, left, **style)[0]
        left = widths + left
    add_legend(ax, entries)
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter(PERCENT_FORMATTER)
