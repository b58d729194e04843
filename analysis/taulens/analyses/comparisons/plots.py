"""Figures of paired differences."""

from collections.abc import Callable

import polars as pl
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from taulens.analyses.comparisons.results import (
    GAP_RESULT,
    GATE_RESULT,
    GROUP_GAP_RESULT,
    INTERACTION_RESULT,
)
from taulens.analyses.comparisons.tables import format_score_change
from taulens.analyses.pooling.plots import is_fraction, set_measure_axis
from taulens.analyses.pooling.results import DIFFERENCE_RESULT
from taulens.analyses.pooling.tables import format_bounds, format_change, is_score
from taulens.core.columns import PASS_K
from taulens.core.errors import UnsupportedError
from taulens.core.formatting import format_count
from taulens.core.results import match_schemas
from taulens.core.row_names import format_pair_names
from taulens.presentation.consumers import accepts
from taulens.presentation.row_charts import Mark, create_row_axes, draw_estimates, draw_marks
from taulens.presentation.style import (
    BLACK,
    FLOOR_STYLE,
    MODE_STYLES,
    OLIVE,
    WINE,
    add_legend,
    with_style,
)
from taulens.presentation.text_table import Row


@accepts(GAP_RESULT, GROUP_GAP_RESULT, GATE_RESULT, INTERACTION_RESULT, DIFFERENCE_RESULT)
@with_style
def ablation(gaps: pl.DataFrame, ax: Axes | None = None, *, k: int = 1) -> Axes:
    """Draw each pair's or group's difference in pass^k, or in a metric, with its 95% interval.

    Args:
        gaps: A result of `ablation`, `compare` or `gaps`.
        ax: The axes to draw on. By default a new figure is created.
        k: The k of pass^k.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.ablation(tl.ablation(study))
    """
    frame = _select_k(gaps, k)
    is_interaction = match_schemas(gaps)[0] is INTERACTION_RESULT
    ax = _create_pair_axes(ax, frame, _format_gaps if is_interaction else _format_scores)
    ax.axvline(0, color=BLACK, linewidth=0.8)
    draw_estimates(ax, frame)
    template = "Difference of gaps in {}" if is_interaction else "Change in {}"
    set_measure_axis(ax.xaxis, frame, k, f"{template}, with 95% interval", is_change=True)
    return ax


compare = ablation


@accepts(GAP_RESULT, GROUP_GAP_RESULT, requires=["baseline_estimate"])
@with_style
def modes(gaps: pl.DataFrame, ax: Axes | None = None, *, k: int = 1) -> Axes:
    """Draw both runs' pass^k on their paired tasks, and shade the gap between them.

    Args:
        gaps: A result of `ablation`, `compare` or `gaps`.
        ax: The axes to draw on. By default a new figure is created.
        k: The k of pass^k.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.modes(tl.ablation(study), k=2)
    """
    frame = _select_k(gaps, k).with_columns(
        pl.col("arm_estimate").fill_null(pl.col("baseline_estimate") + pl.col("estimate"))
    )
    ax = _create_pair_axes(ax, frame, _format_gap, mark_count=3)
    widths, left = frame["estimate"].to_numpy(), frame["baseline_estimate"].to_numpy()
    ax.barh(range(frame.height), widths, 0.34, left, **FLOOR_STYLE)
    baseline_label, arm_label = _get_side_labels(frame)
    marks = {
        baseline_label: Mark(MODE_STYLES["default"], "baseline_"),
        arm_label: Mark(MODE_STYLES["solo"] | {"linestyle": "solid"}, "arm_"),
    }
    draw_marks(ax, frame, marks)
    if is_fraction(frame):
        ax.set_xlim(0, 1)
    set_measure_axis(ax.xaxis, frame, k, "{}, with 95% interval; the gap is shaded")
    return ax


@accepts(GAP_RESULT, GROUP_GAP_RESULT, requires=["n_gained", "n_lost"])
@with_style
def gained_and_lost(gaps: pl.DataFrame, ax: Axes | None = None, *, k: int = 1) -> Axes:
    """Draw the numbers of tasks on which each arm scores higher and lower than its baseline.

    Args:
        gaps: A result of `ablation`, `compare` or `gaps`.
        ax: The axes to draw on. By default a new figure is created.
        k: The k of pass^k.

    Returns:
        The axes.
    """
    frame = _select_k(gaps, k)
    ax = _create_pair_axes(ax, frame, _format_task_counts)
    lost, gained = frame["n_lost", "n_gained"]
    ax.barh(range(frame.height), -lost, 0.62, color=WINE)
    ax.barh(range(frame.height), gained, 0.62, color=OLIVE)
    ax.axvline(0, color=BLACK, linewidth=0.8)
    limit = 1 + max(*lost.drop_nulls(), *gained.drop_nulls())
    ax.set(xlim=(-limit, limit), xlabel="Tasks")
    ax.xaxis.set_major_locator(MaxNLocator(7, integer=True, symmetric=True))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{abs(value):g}"))
    add_legend(
        ax,
        dict(
            zip(
                ("lost", "gained") if is_score(frame) else ("lower", "higher"),
                (Patch(color=WINE), Patch(color=OLIVE)),
                strict=True,
            )
        ),
    )
    return ax


def _select_k(gaps: pl.DataFrame, k: int) -> pl.DataFrame:
    frame = gaps.filter(k=k)
    if frame["estimate"].count() == 0:
        raise UnsupportedError(f"No pair of runs has a difference in pass^{k} to draw.")
    return frame


def _create_pair_axes(
    ax: Axes | None,
    frame: pl.DataFrame,
    format_annotation: Callable[[Row], str],
    mark_count: int = 1,
) -> Axes:
    rows = frame.to_dicts()
    annotations = [
        "no estimate" if row["estimate"] is None else format_annotation(row) for row in rows
    ]
    return create_row_axes(ax, frame, annotations, format_pair_names(rows), marks=mark_count)


def _get_side_labels(frame: pl.DataFrame) -> tuple[str, str]:
    """Name the sides by their modes only if every pair compares another mode with the default."""
    arm_modes = set(frame["mode"])
    if set(frame["baseline_mode"]) != {"default"} or arm_modes & {"default", None}:
        return "baseline", "arm"
    return "dual control", arm_modes.pop() if len(arm_modes) == 1 else "the other mode"


def _append_task_count(text: str, row: Row, separator: str) -> str:
    if row["n_tasks"] is None:
        return text
    return f"{text}{separator}{format_count(row['n_tasks'], 'task')}"


def _format_scores(row: Row) -> str:
    return _append_task_count(format_score_change(row), row, ", ")


def _format_gaps(row: Row) -> str:
    gaps = " → ".join(format_change(row, row[name]) for name in ("baseline_gap", "gap"))
    return _append_task_count(gaps, row, ", ")


def _format_gap(row: Row) -> str:
    text = f"{format_change(row, row['estimate'])} ({format_bounds(row, format_change)})"
    return _append_task_count(text, row, "\n")


def _format_task_counts(row: Row) -> str:
    total = "" if row["n_tasks"] is None else f", of {row['n_tasks']}"
    lost, gained = (
        ("lost", "gained") if row.get("metric", PASS_K) == PASS_K else ("lower", "higher")
    )
    return f"{row['n_lost']} {lost}, {row['n_gained']} {gained}{total}"
