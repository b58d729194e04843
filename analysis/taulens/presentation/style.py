"""The style of every figure, applied without modifying matplotlib's global settings."""

import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width
from weakref import WeakKeyDictionary

import matplotlib.pyplot as plt
import polars as pl
from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter
from matplotlib.transforms import ScaledTranslation

from taulens.core.formatting import escape_control_characters
from taulens.presentation.fonts import find_cjk_fonts, list_font_families
from taulens.presentation.venues import DEFAULT_VENUE, get_venue

Style = dict[str, Any]

# Okabe and Ito's palette and six of Tol's colors, both designed for color blindness.
BLUE, VERMILION, GREEN, PINK = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, YELLOW, BLACK = "#E69F00", "#56B4E9", "#F0E442", "#222222"
INDIGO, WINE, OLIVE = "#332288", "#882255", "#999933"
TEAL, ROSE, PURPLE = "#44AA99", "#CC6677", "#AA4499"
GREY, LIGHT_GREY = "#6E6E6E", "#D9D9D9"
COLORS = (BLUE, VERMILION, GREEN, PINK, ORANGE, SKY, INDIGO, TEAL, ROSE, PURPLE)
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*")

# These colors are disjoint from the agents' `COLORS`.
MODE_STYLES: dict[str, Style] = {
    "default": {"color": BLACK, "marker": "o"},
    "solo": {"color": WINE, "marker": "s", "linestyle": "dashed"},
    "oracle-plan": {"color": OLIVE, "marker": "^"},
    "oracle-plan-solo": {"color": "#999999", "marker": "D", "linestyle": "dashed"},
}
FLOOR_STYLE: Style = {"facecolor": LIGHT_GREY, "linewidth": 0, "zorder": 0.6}
SHADED_LEGEND_STYLE: Style = {"color": LIGHT_GREY, "linewidth": 6, "solid_capstyle": "butt"}
"""The line that represents a shaded area in a legend."""
SYNTHETIC_STYLE: Style = {"color": VERMILION, "fontsize": "large"}
PERCENT_FORMATTER = FuncFormatter(
    lambda value, _: f"{round(100 * value, 6) + 0:g}".replace("-", "−")
)

MISSING_CJK_FONT_MESSAGE = (
    "A label has Chinese, Japanese or Korean text, and no installed font has it. Install Noto Sans "
    "CJK (fonts-noto-cjk on Debian), and delete matplotlib's cache directory."
)

_MANAGED_FIGURE_LABEL = "taulens"
_CHARACTER_WIDTH_EMS, _LINE_HEIGHT_EMS = 0.57, 1.25
_INITIAL_VENUE = get_venue(DEFAULT_VENUE)
_current_venue = ContextVar("venue", default=_INITIAL_VENUE)
_drawn_rows = WeakKeyDictionary[Axes, pl.DataFrame]()


@contextmanager
def venue(name: str) -> Iterator[None]:
    """Draw figures at the width and font size of a paper's page or column, or of a slide.

    Args:
        name: One of icml, icml-column, neurips, acl, acl-column and slides.

    Returns:
        A context manager, which applies to the figures created inside its block.

    Examples:
        >>> with tl.plots.venue("acl-column"):
        ...     ax = tl.plots.scores(tl.summary(study))
    """
    token = _current_venue.set(get_venue(name))
    try:
        yield
    finally:
        _current_venue.reset(token)


@contextmanager
def apply_style() -> Iterator[None]:
    settings = {
        "font.family": list_font_families(),
        "font.size": _current_venue.get().font_size_points,
    }
    with style.context(["default", Path(__file__).with_name("taulens.mplstyle"), settings]):
        yield


def with_style[**P](plot: Callable[P, Axes]) -> Callable[P, Axes]:
    """Run `plot` in the taulens style, wrap its x labels, and warn if a font is missing."""

    @wraps(plot)
    def call_with_style(*arguments: P.args, **keywords: P.kwargs) -> Axes:
        with apply_style():
            ax = plot(*arguments, **keywords)
            for panel in ax.figure.axes:
                if is_managed_figure(panel):
                    panel.set_xlabel(
                        wrap_label(panel.get_xlabel(), count_panel_characters(panel) * 9 // 10)
                    )
                    # Ticks are created lazily, possibly after the style context has exited.
                    panel.tick_params(labelfontfamily=plt.rcParams["font.family"])
            if is_font_missing(ax):
                warnings.warn(MISSING_CJK_FONT_MESSAGE, stacklevel=2)
        return ax

    return call_with_style


def is_font_missing(ax: Axes) -> bool:
    texts = () if find_cjk_fonts() else (text.get_text() for text in ax.figure.findobj(Text))
    return any(re.search("[\u3040-\u9fff\uac00-\ud7af]", text) for text in texts)


def count_fitting_characters(width_fraction: float) -> int:
    """Count the characters that fit in `width_fraction` of the figure's width."""
    width_inches, font_size_points = _current_venue.get()
    return int(width_fraction * width_inches * 72 / (font_size_points * _CHARACTER_WIDTH_EMS))


def count_panel_characters(ax: Axes) -> int:
    """Count the characters that fit in the width of the panel `ax`."""
    grid = ax.get_gridspec()
    return count_fitting_characters(1 / (grid.ncols if grid else 1)) - 6


def create_figure(line_count: float) -> Figure:
    """Create a figure with the venue's width and the height of `line_count` lines of text."""
    size = (_current_venue.get().width_inches, _convert_to_inches(line_count))
    return plt.figure(figsize=size, label=_MANAGED_FIGURE_LABEL)


def is_managed_figure(ax: Axes) -> bool:
    """Return whether `create_figure` created the figure of `ax`, rather than the user."""
    return ax.figure.get_label() == _MANAGED_FIGURE_LABEL


def get_agent_style(order: int | None) -> Style:
    """Return the color and marker for a value of `agent_order`."""
    if order is None:
        return {"color": GREY, "marker": MARKERS[0]}
    return {"color": COLORS[order % len(COLORS)], "marker": MARKERS[order % len(MARKERS)]}


def measure_text_width(text: str) -> int:
    """Return the width of the longest line in characters. A full-width character counts as two."""
    widths = (sum(1 + (east_asian_width(c) in "WF") for c in line) for line in text.split("\n"))
    return max(widths)


def wrap_label(label: str, width: int) -> str:
    """Break lines after a space or a separator, and inside a word only if it exceeds `width`."""
    lines = []
    for paragraph in escape_control_characters(label).splitlines():
        lines.append("")
        for word in re.split(r"(?<=[ /:_|])|(?<=\w-)", paragraph):
            for part in [word] if measure_text_width(word.rstrip()) <= width else word:
                if lines[-1] and measure_text_width(lines[-1] + part.rstrip()) > width:
                    lines.append("")
                lines[-1] += part
    return "\n".join(line.strip() for line in lines) or " "


def set_percent_axis(ax: Axes, label: str) -> None:
    ax.set(ylim=(0, 1), ylabel=label)
    ax.set_yticks([0, 0.25, 0.5, 0.75, 1])
    ax.yaxis.set_major_formatter(PERCENT_FORMATTER)
    ax.grid(axis="y")


def set_drawn_rows(ax: Axes, frame: pl.DataFrame) -> None:
    """Record which rows of a result the figure shows, so that a caption counts only those."""
    _drawn_rows[ax] = frame


def get_drawn_rows(ax: Axes) -> pl.DataFrame | None:
    return _drawn_rows.get(ax)


def mark_synthetic(ax: Axes, frame: pl.DataFrame) -> None:
    if frame["synthetic"].any():
        ax.set_title("Synthetic data", loc="right", **SYNTHETIC_STYLE)


def add_legend(ax: Axes, entries: Mapping[str, Artist]) -> None:
    """Add a legend below a managed figure, which is enlarged for it, or below the user's axes."""
    if not entries:
        return
    labels = [wrap_label(label, count_fitting_characters(0.85)) for label in entries]
    entry_width = max(map(measure_text_width, labels)) + 7
    column_count = max(1, min(len(labels), count_fitting_characters(1) // entry_width))
    figure = ax.get_figure(root=True)
    if figure and is_managed_figure(ax):
        row_count = math.ceil(len(labels) / column_count)
        line_count = row_count * (0.4 + max(label.count("\n") + 1 for label in labels)) + 1
        figure.set_figheight(figure.get_figheight() + _convert_to_inches(line_count))
        figure.legend(
            entries.values(),
            labels,
            loc="outside lower center",
            ncols=math.ceil(len(labels) / row_count),
        )
    else:
        below_label = ax.transAxes + ScaledTranslation(
            0, -_convert_to_inches(3), ax.figure.dpi_scale_trans
        )
        ax.legend(
            list(entries.values()),
            labels,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            bbox_transform=below_label,
            ncols=min(column_count, 2),
        )


def _convert_to_inches(line_count: float) -> float:
    return line_count * _LINE_HEIGHT_EMS * _current_venue.get().font_size_points / 72
