"""Draw the rates by kind of error."""

import polars as pl
from matplotlib.axes import Axes

from taulens.analyses.detections.results import DETECTION_RATE_RESULT
from taulens.core.errors import UnsupportedError
from taulens.core.formatting import format_number, format_percent
from taulens.presentation.consumers import accepts
from taulens.presentation.row_charts import (
    create_grouped_axes,
)
from taulens.presentation.style import (
    BLACK,
    PERCENT_FORMATTER,
    with_style,
)


@accepts(DETECTION_RATE_RESULT)
@with_style
def detections(rates: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot the rate of each kind of error that was detected, under its run or group.

    Args:
        rates: The result of `tl.run_detectors`.
        ax: The axes to draw on. By default a new figure is created.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.detections(tl.run_detectors(study, group_by="domain"))
    """
    frame = rates.filter(pl.col("estimate") > 0)
    if frame.is_empty():
        raise UnsupportedError("No figure of detections, as no error was detected.")
    rows = frame.to_dicts()
    has_several_sources = frame.n_unique(["source", "kind"]) > frame["kind"].n_unique()
    labels = [
        row["kind"].replace("_", " ") + (f" ({row['source']})" if has_several_sources else "")
        for row in rows
    ]
    annotations = [
        f"{format_percent(r['estimate'])} of {format_number(r['n_assessed'])}" for r in rows
    ]
    ax, frame = create_grouped_axes(ax, frame, annotations, labels, frame["group"].to_list())
    for y, row in enumerate(frame.to_dicts()):
        if row["estimate"] is not None:
            if row["conf_low"] is not None:
                ax.plot([row["conf_low"], row["conf_high"]], [y, y], color=BLACK)
            ax.plot(row["estimate"], y, color=BLACK, marker="o", clip_on=False)
    ax.set_xlim(left=0)
    ax.set_xlabel("Conversations flagged (%), with 95% interval")
    ax.xaxis.set_major_formatter(PERCENT_FORMATTER)
    return ax
