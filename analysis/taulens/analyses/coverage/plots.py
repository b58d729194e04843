"""Figures about task coverage."""

import polars as pl
from matplotlib.axes import Axes

from taulens.analyses.coverage.results import CLASS_COUNT_COLUMNS, COVERAGE_RESULT, EARNED_RESULT
from taulens.core.errors import UnsupportedError
from taulens.core.formatting import format_number, format_percent
from taulens.grading.signal import SignalClass
from taulens.presentation.consumers import accepts
from taulens.presentation.row_charts import Mark, create_row_axes, draw_marks, draw_shares
from taulens.presentation.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    LIGHT_GREY,
    ORANGE,
    SKY,
    VERMILION,
    YELLOW,
    Style,
    with_style,
)
from taulens.presentation.text_table import Row

# Hatching marks the classes that a do-nothing agent passes, also in grayscale.
_CLASS_STYLES: dict[SignalClass, tuple[str, str, str]] = {
    "no_criteria": ("no criteria", "xxx", BLACK),
    "vacuous": ("cannot fail", "xxx", VERMILION),
    "abstain": ("must not write", "///", ORANGE),
    "judge_only": ("judge only", "", YELLOW),
    "undetermined": ("undetermined", "", LIGHT_GREY),
    "say_only": ("must say", "", GREEN),
    "assert_only": ("must meet assertions", "", SKY),
    "must_act": ("must act", "", BLUE),
}
_ALL_TASKS_STYLE: Style = {"color": GREY, "marker": "o", "markerfacecolor": "white"}
_EARNED_STYLE: Style = {"color": BLACK, "marker": "o"}


@accepts(COVERAGE_RESULT, requires=["n_tasks", *(c.name for c in CLASS_COUNT_COLUMNS.values())])
@with_style
def coverage(sets: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the share of each signal class in each task set, with the weakest class first.

    Args:
        sets: A result of `coverage`.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.coverage(tl.coverage(study))
    """
    frame = sets.filter(pl.col("n_tasks") > 0)
    if frame.is_empty():
        raise UnsupportedError("No figure of coverage, as no task is defined.")
    annotations = list(map(_describe_counts, frame.to_dicts()))
    ax = create_row_axes(ax, frame, annotations, frame["task_set"].to_list())
    shares = {}
    for name, (label, hatch, color) in _CLASS_STYLES.items():
        counts = frame[CLASS_COUNT_COLUMNS[name].name]
        if counts.sum():
            shares[label] = (counts / frame["n_tasks"], hatch, color)
    draw_shares(ax, shares)
    ax.set_xlabel("Tasks (%)")
    return ax


def _describe_counts(row: Row) -> str:
    is_lower_bound = row["floor"] is None and row["n_do_nothing"] is not None
    return (
        f"{'at least ' if is_lower_bound else ''}{format_number(row['n_do_nothing'])} of "
        f"{format_number(row['n_tasks'])} free, {format_number(row['n_zero_signal'])} zero-signal"
    )


@accepts(EARNED_RESULT)
@with_style
def earned(scores: pl.DataFrame, ax: Axes | None = None, *, k: int = 1) -> Axes:
    """Draw each run's pass^k on all tasks and on the earned ones, with the do-nothing floor.

    Args:
        scores: A result of `earned`.
        ax: The axes to draw on. By default, those of a new figure.
        k: The k of pass^k.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.earned(tl.earned(study))
    """
    frame = scores.filter(k=k)
    if frame.is_empty():
        raise UnsupportedError(f"No earned score: `scores` has no row with k = {k}.")
    if frame["estimate"].count() == 0:
        raise UnsupportedError("No earned score: a do-nothing agent is known to fail no task.")
    annotations = [
        f"{format_percent(row['all_estimate'])} of {format_number(row['all_n_tasks'])} → "
        f"{format_percent(row['estimate'])} of {format_number(row['n_tasks'])}"
        for row in frame.to_dicts()
    ]
    ax = create_row_axes(ax, frame, annotations, marks=3)
    marks = {"all tasks": Mark(_ALL_TASKS_STYLE, "all_"), "earned tasks": Mark(_EARNED_STYLE)}
    draw_marks(ax, frame, marks)
    ax.set(xlim=(0, 1), xlabel=f"pass^{k} (%), with 95% interval")
    return ax
