"""Draw the rates of the causes of failure."""

import polars as pl
from matplotlib.axes import Axes

from taulens.analyses.causes.results import CAUSE_RESULT, ITEM_COLUMNS
from taulens.core.errors import InputError
from taulens.core.formatting import format_percent
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.row_charts import create_grouped_axes
from taulens.presentation.style import PERCENT_FORMATTER, get_agent_style, with_style


@accepts(CAUSE_RESULT)
@with_style
def causes(frame: pl.DataFrame, ax: Axes | None = None, *, rows: int = 5) -> Axes:
    """Draw the most frequent causes of failure of each run or group, with intervals.

    Args:
        frame: A result of `diagnose_failures`.
        ax: The axes to draw on. By default, a new figure.
        rows: The number of causes per run or group.

    Returns:
        The axes.
    """
    if rows < 1:
        raise InputError(f"causes: `rows` must be at least 1; got {rows}.")
    group_indices = {group: index for index, group in enumerate(dict.fromkeys(frame["group"]))}
    group_index = pl.col("group").replace_strict(group_indices, return_dtype=pl.Int64)
    frame = (
        frame.drop_nulls("estimate")
        .sort(group_index, -pl.col("estimate"), maintain_order=True)
        .filter(pl.int_range(pl.len()).over("group") < rows)
    )
    records = frame.to_dicts()
    labels = [
        ", ".join(
            filter(None, [(row["cause"] or "").replace("_", " "), *map(row.get, ITEM_COLUMNS[1:])])
        )
        for row in records
    ]
    annotations = [format_percent(row["estimate"]) for row in records]
    ax, frame = create_grouped_axes(
        ax, frame, annotations, labels, list(map(format_run_name, records))
    )
    for y, row in enumerate(frame.to_dicts()):
        if row["estimate"] is None:  # A heading.
            continue
        style = get_agent_style(row["agent_order"])
        if row["conf_low"] is not None:
            ax.plot([row["conf_low"], row["conf_high"]], [y, y], color=style["color"])
        ax.plot(row["estimate"], y, clip_on=False, **style)
    ax.set_xlim(left=0)
    ax.set_xlabel("Conversations that fail with this cause (%), with 95% interval")
    ax.xaxis.set_major_formatter(PERCENT_FORMATTER)
    return ax
