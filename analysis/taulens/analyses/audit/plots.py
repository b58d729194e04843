"""Plot the comparability of runs, and scores under budgets."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from taulens.analyses.audit.results import (
    BUDGET_RESULT,
    COMPARABILITY_RESULT,
    DECLARED_BUDGET,
    NO_BUDGET,
)
from taulens.core.errors import UnsupportedError
from taulens.presentation.consumers import accepts
from taulens.presentation.panels import (
    attach_series_names,
    build_series_styles,
    compute_dodge_offset,
    draw_panels,
    draw_series,
    format_count_range,
)
from taulens.presentation.style import (
    BLUE,
    GREY,
    VERMILION,
    Style,
    add_legend,
    count_fitting_characters,
    create_figure,
    mark_synthetic,
    set_percent_axis,
    with_style,
    wrap_label,
)

_VERDICT_STYLES: dict[bool | None, tuple[str, Style]] = {
    True: ("comparable", {"color": BLUE, "marker": "o"}),
    False: ("not comparable", {"color": VERMILION, "marker": "x"}),
    None: ("unknown", {"color": GREY, "marker": "_"}),
}


@accepts(COMPARABILITY_RESULT)
@with_style
def comparability(pairs: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the matrix of runs. A cell is blank if `pairs` has no row for its two runs.

    Args:
        pairs: A result of `comparability`.
        ax: The axes to draw on. By default, a new figure.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.comparability(tl.comparability(study))
    """
    if pairs.is_empty():
        raise UnsupportedError("No matrix, as no two runs share a task set.")
    runs = dict.fromkeys(run for pair in pairs["run", "other_run"].rows() for run in pair)
    indices = {run: index for index, run in enumerate(runs)}
    labels = [
        f"{wrap_label(run, count_fitting_characters(0.36))}  {index + 1:>2}"
        for run, index in indices.items()
    ]
    if ax is None:
        line_count = max(label.count("\n") + 1 for label in labels)
        ax = create_figure(6 + (line_count + 0.5) * len(runs)).add_subplot()
    legend = {}
    for (verdict,), rows in pairs.partition_by("comparable", as_dict=True).items():
        name, style = _VERDICT_STYLES[verdict]
        x, y = (rows[column].replace_strict(indices).to_list() for column in ("run", "other_run"))
        ax.plot(x + y, y + x, linestyle="none", **style)
        legend[name] = Line2D([], [], linestyle="none", **style)
    label_step = 1 + 3 * len(runs) // count_fitting_characters(0.5)
    ax.set_xticks(
        range(len(runs)),
        [str(index + 1) if index % label_step == 0 else "" for index in range(len(runs))],
        fontsize="small",
    )
    ax.set_yticks(range(len(runs)), labels, parse_math=False)
    ax.set(xlim=(-0.6, len(runs) - 0.4), ylim=(len(runs) - 0.4, -0.6), xlabel="Run")
    ax.grid()
    add_legend(ax, legend)
    mark_synthetic(ax, pairs)
    return ax


@accepts(BUDGET_RESULT, requires=["n_tasks"])
@with_style
def budgets(scores: pl.DataFrame, ax: Axes | None = None, *, k: int = 1) -> Axes:
    """Draw pass^k against the budget, with one panel per domain and mode.

    Args:
        scores: A result of `budgets`.
        ax: The axes to draw all runs on. By default, a new figure.
        k: The k of pass^k.

    Returns:
        The axes of the first panel.

    Examples:
        >>> tl.plots.budgets(tl.budgets(study))
    """
    scores = scores.remove(budget=DECLARED_BUDGET)
    rows = scores.filter(k=k).drop_nulls("estimate")
    if rows["budget"].n_unique() < 2:
        raise UnsupportedError(
            f"No figure of budgets, as fewer than two have an estimate of pass^{k}. A run that "
            "does not record what it spent has none."
        )
    limits = sorted(set(scores["budget"]) - {NO_BUDGET}, key=float)
    names = [*limits, NO_BUDGET] if NO_BUDGET in scores["budget"] else limits
    positions = {name: index for index, name in enumerate(names)}
    facets = [name for name in ("domain", "mode") if name == "domain" or rows[name].count()]
    rows = attach_series_names(rows, "agent_variant", within=[] if ax else facets).with_columns(
        x=pl.col("budget").replace_strict(positions)
    )
    styles = build_series_styles(rows)

    def draw_panel(ax: Axes, group: pl.DataFrame) -> None:
        runs = [run.sort("x") for run in group.partition_by("run")]
        for index, run in enumerate(runs):
            x = run["x"] + compute_dodge_offset(index, len(runs))
            draw_series(ax, x, run, styles[run["series"][0]])
        ax.set_xticks(range(len(names)), names, fontsize="small")
        task_counts = format_count_range(group["n_tasks"])
        ax.set_xlabel(f"{group['by'][0].capitalize()} (n = {task_counts} tasks)")
        set_percent_axis(ax, f"pass^{k} (%)")

    return draw_panels(rows, ax, draw_panel, by=facets, legend=styles)
