"""The figure of subgroups."""

import polars as pl
from matplotlib.axes import Axes

from taulens.analyses.pooling.plots import set_measure_axis
from taulens.analyses.subgroups.results import SUBGROUP_RESULT
from taulens.analyses.subgroups.tables import select_strongest
from taulens.core.errors import UnsupportedError
from taulens.core.formatting import format_p_value
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.row_charts import Mark, create_row_axes, draw_marks
from taulens.presentation.style import BLACK, GREY, with_style

_MARKS = {
    "tasks with the feature": Mark({"color": BLACK, "marker": "o"}),
    "the other tasks": Mark(
        {"color": GREY, "marker": "s", "markerfacecolor": "white"}, "complement_"
    ),
}


@accepts(SUBGROUP_RESULT, requires=["complement_estimate", "n_tasks", "n_complement_tasks"])
@with_style
def subgroups(splits: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the gap on both sides of the strongest split of each pair or group.

    Args:
        splits: A result of `find_subgroups`.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.subgroups(tl.find_subgroups(study, group_by="mode"))
    """
    frame = select_strongest(splits.drop_nulls("feature"), 1)
    if frame.is_empty():
        raise UnsupportedError("No figure of subgroups, as no feature splits the tasks.")
    rows = frame.to_dicts()
    labels = [f"{format_run_name(row)}\n{row['feature']}" for row in rows]
    annotations = [
        f"{row['n_tasks']} and {row['n_complement_tasks']} tasks\n"
        f"adjusted p = {format_p_value(row['p_adjusted'])}"
        for row in rows
    ]
    ax = create_row_axes(ax, frame, annotations, labels, marks=2)
    ax.axvline(0, color=BLACK, linewidth=0.8)
    draw_marks(ax, frame, _MARKS)
    set_measure_axis(ax.xaxis, frame, 1, "Change in {}, with 95% interval", is_change=True)
    return ax
