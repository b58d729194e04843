"""Draw the failures by who is responsible."""

import polars as pl
from matplotlib.axes import Axes

from taulens.analyses.reviews.results import RESPONSIBILITY_RESULT
from taulens.core.formatting import format_number, format_percent
from taulens.presentation.consumers import accepts
from taulens.presentation.row_charts import (
    create_row_axes,
    draw_shares,
)
from taulens.presentation.style import (
    GREY,
    ORANGE,
    TEAL,
    WINE,
    with_style,
)

_PARTY_STYLES = {"user": ("", ORANGE), "task": ("////", GREY), "agent": ("", WINE)}


@accepts(RESPONSIBILITY_RESULT, requires=["pass_rate"])
@with_style
def responsibility(shares: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot each domain's conversations as passes, and as failures by who is responsible.

    Args:
        shares: The result of `tl.attribute_failures`.
        ax: The axes to draw on. By default a new figure is created.

    Returns:
        The axes.
    """
    keys, pass_rate = ["group", "source"], pl.col("pass_rate")
    frame = shares.with_columns(
        (((1 - pass_rate) * pl.col("estimate")).filter(pl.col("responsible") == party).first())
        .over(keys)
        .alias(party)
        for party in _PARTY_STYLES
    ).unique(keys, keep="first", maintain_order=True)
    rows, has_several_sources = frame.to_dicts(), frame["source"].n_unique() > 1
    labels = [row["group"] + (f"\n{row['source']}" if has_several_sources else "") for row in rows]
    annotations = [
        f"{format_percent(row['pass_rate'])} → {format_percent(row['adjusted_pass_rate'])}\n"
        f"from {format_number(row['n_assessed'])} failures"
        for row in rows
    ]
    ax = create_row_axes(ax, frame.drop("estimate"), annotations, labels)
    failures = {
        f"failed: {party}": (frame[party], hatch, color)
        for party, (hatch, color) in _PARTY_STYLES.items()
    }
    draw_shares(ax, {"passed": (frame["pass_rate"], "", TEAL), **failures})
    ax.set_xlabel("Conversations (%). Right: passes without the user's failures")
    return ax
