"""Figures of errors of the simulated user."""

from typing import Literal

import polars as pl
from matplotlib.axes import Axes

from taulens.analyses.user_errors.rate_rows import (
    format_rate_group,
    get_group_column,
    pivot_severities,
)
from taulens.analyses.user_errors.results import ERROR_IMPACT_RESULT, RATE_RESULTS
from taulens.core.errors import UnsupportedError
from taulens.core.formatting import format_count, format_number, format_percent
from taulens.core.row_names import format_run_name
from taulens.detection.registry import DETECTORS
from taulens.grading.paper import USER_ERRORS
from taulens.presentation.consumers import accepts
from taulens.presentation.row_charts import (
    Mark,
    create_grouped_axes,
    create_row_axes,
    draw_marks,
)
from taulens.presentation.style import (
    BLACK,
    GREY,
    WINE,
    with_style,
)

_RATE_MARKS = {
    "any error": Mark({"color": BLACK, "marker": "o"}, "total_"),
    "critical": Mark({"color": WINE, "marker": "s"}, "critical_"),
}
_IMPACT_MARKS = {
    "measured, with bounds": Mark({"color": BLACK, "marker": "o"}),
    "without the affected": Mark(
        {"color": GREY, "marker": "o", "markerfacecolor": "white", "linestyle": "none"}, "without_"
    ),
}
_USER_TOOL_SUFFIXES = {True: " (user has tools)", False: " (prompt only)", None: ""}
_SOURCE_NAMES = {"llm_review": "reviewed by a model"}
_PAPER_SOURCE = "paper, labelled by people"


@accepts(*RATE_RESULTS.values())
@with_style
def user_errors(rates: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot the total and the critical error rate of each group, with one row per source.

    Args:
        rates: A result of `tl.user_errors`. By domain, reviews and labels are drawn beside the
            paper's rates. Lower bounds, as from rules, are drawn only if there is nothing else,
            and are grouped by the rules that apply.
        ax: The axes to draw on. By default a new figure is created.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.user_errors(tl.user_errors(study, by="domain"))
    """
    group_column = get_group_column(rates)
    # The paper's rows have no `estimate`, and a caption would not count them as drawn.
    frame = pivot_severities(rates).drop("estimate")
    frame = frame.filter(pl.coalesce("total_estimate", "critical_estimate").is_not_null())
    if frame.is_empty():
        raise UnsupportedError(
            "No figure of user errors, as no conversation was assessed for any or critical errors."
        )
    is_bound = pl.col("assessed_kinds").is_not_null()
    estimates = frame.filter(~is_bound)
    has_only_bounds = group_column == "domain" and estimates.is_empty()
    if group_column == "domain" and not has_only_bounds:
        frame = pl.concat([estimates, _select_paper_rates(estimates)], how="diagonal_relaxed").sort(
            "user_tools", "domain", maintain_order=True
        )
    rows = frame.to_dicts()
    headings = [
        format_rate_group(row, group_column)
        + (_USER_TOOL_SUFFIXES[row["user_tools"]] if group_column == "domain" else "")
        for row in rows
    ]
    annotations = [
        f"{format_percent(row['total_estimate'])} and {format_percent(row['critical_estimate'])} "
        f"of {format_number(row['n_assessed'])}"
        for row in rows
    ]
    biased_sources = [d.source for d in DETECTORS.values() if d.has_selection_bias]
    labels = (
        frame.select(
            pl.when(
                pl.col("source").is_in(biased_sources),
                pl.col("n_assessed") < pl.col("n_simulations"),
            )
            .then(pl.lit("labelled conversations only"))
            .when(is_bound, pl.col("source").is_in(list(DETECTORS)))
            .then(pl.format("{}, lower bound", "source"))
            .otherwise(pl.col("source").replace(_SOURCE_NAMES))
        )
        .to_series()
        .to_list()
    )
    if has_only_bounds:
        labels = [format_rate_group(row, group_column) for row in rows]
        rule_sets = list(dict.fromkeys(frame["assessed_kinds"]))
        headings = [
            f"Lower bounds from rule set {rule_sets.index(kinds) + 1} "
            f"({format_count(kinds.count(',') + 1, 'kind')} of error)"
            if source in DETECTORS
            else source
            for kinds, source in frame["assessed_kinds", "source"].rows()
        ]
    ax, frame = create_grouped_axes(ax, frame, annotations, labels, headings)
    draw_marks(ax, frame, _RATE_MARKS)
    ax.set_xlim(left=0)
    ax.set_xlabel("Conversations (%), with 95% interval")
    return ax


def _select_paper_rates(frame: pl.DataFrame) -> pl.DataFrame:
    paper_rates = pl.DataFrame(
        [(domain, *values) for domain, values in USER_ERRORS.items()],
        ["domain", "total_estimate", "critical_estimate", "n_assessed"],
        orient="row",
    )
    return (
        frame.remove("synthetic")
        .filter(mode="default")
        .unique("domain", keep="first", maintain_order=True)
        .select("domain", "user_tools")
        .join(paper_rates, on="domain", maintain_order="left")
        .with_columns(source=pl.lit(_PAPER_SOURCE), mode=pl.lit("default"))
    )


@accepts(ERROR_IMPACT_RESULT)
@with_style
def error_impact(
    scores: pl.DataFrame,
    ax: Axes | None = None,
    *,
    severity: Literal["total", "critical"] = "total",
) -> Axes:
    """Plot each pass^1 with its bounds over all outcomes of the affected conversations.

    Args:
        scores: The result of `tl.error_impact`.
        ax: The axes to draw on. By default a new figure is created.
        severity: The rows to draw.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.error_impact(tl.error_impact(study), severity="critical")
    """
    frame = scores.filter(severity=severity).with_columns(
        conf_low="bound_low", conf_high="bound_high", without_estimate="without"
    )
    if scores.height and frame.is_empty():
        raise UnsupportedError(f"`scores` has no row with `severity` {severity!r}.")
    rows = frame.to_dicts()
    annotations = [
        f"{format_number(row['n_affected'])} of {format_number(row['n_assessed'])} affected"
        for row in rows
    ]
    has_several_sources = frame["source"].n_unique() > 1
    labels = [
        format_run_name(row) + (f"\n{row['source']}" if has_several_sources else "") for row in rows
    ]
    ax = create_row_axes(ax, frame, annotations, labels, marks=3)
    draw_marks(ax, frame, _IMPACT_MARKS)
    ax.set(xlim=(0, 1), xlabel="pass^1 (%)")
    return ax
