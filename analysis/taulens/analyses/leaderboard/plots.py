"""Plot the scores that leaderboard entries claim."""

from collections.abc import Mapping
from typing import Any

import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, DateFormatter
from matplotlib.lines import Line2D

from taulens.analyses.leaderboard.ranking import CATEGORY_COLUMNS, mark_records, sort_by_score
from taulens.analyses.leaderboard.results import LEADERBOARD_RESULT, OVERALL, PASS_1
from taulens.core.errors import InputError, UnsupportedError
from taulens.core.formatting import format_percent
from taulens.presentation.consumers import accepts
from taulens.presentation.panels import draw_panels
from taulens.presentation.row_charts import create_grouped_axes
from taulens.presentation.style import (
    BLACK,
    GREY,
    PERCENT_FORMATTER,
    WINE,
    Style,
    add_legend,
    set_percent_axis,
    with_style,
)

_MODALITY_STYLES: dict[str, Style] = {
    "text": {"color": BLACK, "marker": "o"},
    "voice": {"color": WINE, "marker": "s"},
}
_OTHER_SETUP_LEGEND: dict[str, Style] = {
    "other user simulator or tasks": {
        "color": GREY,
        "marker": "o",
        "markerfacecolor": "white",
        "linestyle": "none",
    }
}


@accepts(LEADERBOARD_RESULT, requires=["modality", "usual"])
@with_style
def leaderboard(entries: pl.DataFrame, ax: Axes | None = None, *, top: int = 4) -> Axes:
    """Draw the highest claims of each domain and modality, hollow if the setup is unusual.

    Args:
        entries: A result of `leaderboard`.
        ax: The axes to draw on. By default, a new figure.
        top: The number of claims per domain and modality.

    Returns:
        The axes.
    """
    if top < 1:
        raise InputError(f"leaderboard: `top` must be at least 1; got {top}.")
    if not entries["estimate"].count():
        raise UnsupportedError("There is no entry to draw.")
    frame = _select_headline_scores(sort_by_score(entries)).filter(
        pl.int_range(pl.len()).over(CATEGORY_COLUMNS) < top
    )
    annotations = [
        f"{format_percent(row['estimate'])}, {_format_counts(row)}" for row in frame.to_dicts()
    ]
    ax, frame = create_grouped_axes(
        ax, frame, annotations, frame["model"].to_list(), frame["heading"].to_list()
    )
    for y, row in enumerate(frame.to_dicts()):
        if row["estimate"] is None:  # A heading.
            continue
        style = _get_style(row)
        if _has_interval(row):
            ax.plot(
                [row["conf_low"], row["conf_high"]], [y, y], color=style["color"], clip_on=False
            )
        ax.plot(row["estimate"], y, clip_on=False, **style)
    add_legend(ax, {name: Line2D([], [], **style) for name, style in _build_legend(frame).items()})
    ax.set(
        xlim=(0, 1),
        xlabel=f"Claimed {_get_measure_name(frame)} (%), with 95% interval where counts are known",
    )
    ax.xaxis.set_major_formatter(PERCENT_FORMATTER)
    return ax


@accepts(LEADERBOARD_RESULT, requires=["modality", "usual"])
@with_style
def voice_against_text(entries: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each domain's best voice entry under its best text entry, in the usual setups.

    Args:
        entries: A result of `leaderboard`.
        ax: The axes to draw on. By default, a new figure.

    Returns:
        The axes.
    """
    frame = entries.filter("usual").filter(
        pl.col("modality").n_unique().over("board", "domain") > 1
    )
    if frame.is_empty():
        raise UnsupportedError("No domain has both voice and text entries.")
    return leaderboard(frame, ax, top=1)


@accepts(LEADERBOARD_RESULT, requires=["modality", "usual", "date"])
@with_style
def leaderboard_history(entries: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the best claim among `entries` over time, by modality, with one panel per domain.

    Args:
        entries: A result of `leaderboard`.
        ax: The axes to draw all domains on. By default, a new figure.

    Returns:
        The axes of the first panel.
    """
    dated = (
        _select_headline_scores(entries)
        .with_columns(pl.col("date").str.to_date("%F", strict=False))
        .drop_nulls("date")
    )
    dated = dated.filter(pl.col("date").n_unique().over("board") > 1)
    if dated.is_empty():
        raise UnsupportedError("No history: it takes entries of two dates.")
    # The stored `record` column would miss the records among a filtered frame's entries.
    frame = sort_by_score(mark_records(dated))
    first_date, last_date = frame["date"].sort().gather([0, -1])
    period = last_date - first_date

    def draw_panel(ax: Axes, group: pl.DataFrame) -> None:
        for records in group.filter("record").sort("date").partition_by(CATEGORY_COLUMNS):
            _draw_records(ax, records, last_date)
        ax.set_xlim(first_date - period / 20, last_date + period / 20)
        ax.xaxis.set_major_locator(AutoDateLocator(minticks=2, maxticks=5))
        ax.xaxis.set_major_formatter(DateFormatter("%Y-%m" if period.days > 150 else "%m-%d"))
        ax.set_xlabel(f"Submitted (n = {group.height} entries)")
        set_percent_axis(ax, f"Best claimed {_get_measure_name(frame)} (%)")

    legend = _build_legend(frame)
    return draw_panels(frame, ax, draw_panel, by=["heading"], legend=legend, panel_characters=46)


def _select_headline_scores(entries: pl.DataFrame) -> pl.DataFrame:
    """Keep only the overall rows of a board that has them, and add each row's `heading`."""
    is_overall = pl.col("domain") == OVERALL
    heading = pl.concat_str(
        pl.when((pl.col("board") != "1.x").any()).then(
            pl.col("board").str.replace(r"^(\d)", "tau2 $1")
        ),
        "domain",
        pl.when(pl.col("measure") != PASS_1).then("measure"),
        separator=", ",
        ignore_nulls=True,
    )
    return (
        entries.drop_nulls("estimate")
        .filter(is_overall | ~is_overall.any().over("board"))
        .with_columns(heading=heading)
    )


def _get_measure_name(frame: pl.DataFrame) -> str:
    return "score" if (frame["measure"] != PASS_1).any() else PASS_1


def _draw_records(ax: Axes, records: pl.DataFrame, last_date: Any) -> None:
    rows, scores = records.to_dicts(), records["estimate"].to_list()
    color = _get_style(rows[0])["color"]
    dates = [*records["date"], last_date]
    ax.step(dates, [*scores, scores[-1]], where="post", color=color, linewidth=1)
    for row in rows:
        if _has_interval(row):
            ax.vlines(
                row["date"], row["conf_low"], row["conf_high"], color, alpha=0.35, linewidth=1
            )
        ax.plot(row["date"], row["estimate"], markersize=4, clip_on=False, **_get_style(row))


def _has_interval(row: Mapping[str, Any]) -> bool:
    return None not in (row["conf_low"], row["conf_high"])


def _get_style(row: Mapping[str, Any]) -> Style:
    style = _MODALITY_STYLES.get(row["modality"], _MODALITY_STYLES["text"])
    return style if row["usual"] else style | {"markerfacecolor": "white"}


def _build_legend(frame: pl.DataFrame) -> dict[str, Style]:
    styles = {name: style for name, style in _MODALITY_STYLES.items() if name in frame["modality"]}
    return styles if frame["usual"].all() else styles | _OTHER_SETUP_LEGEND


def _format_counts(row: Mapping[str, Any]) -> str:
    if row["n_languages"]:
        return f"{row['n_tasks']} × {row['n_trials']} × {row['n_languages']}"
    is_known = row["n_tasks"] and row["n_trials"]
    return f"{row['n_tasks']} × {row['n_trials']}" if is_known else "counts unknown"
