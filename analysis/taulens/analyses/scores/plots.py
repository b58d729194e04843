"""Figures of scores and costs with one row per run."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch

from taulens.analyses.pooling.plots import is_fraction, set_measure_axis
from taulens.analyses.pooling.results import MEAN_RESULT
from taulens.analyses.pooling.tables import format_level
from taulens.analyses.scores.results import (
    COST_RESULT,
    DOMAIN_DROP_RESULT,
    GROUP_COST_RESULT,
    GROUP_SCORE_RESULT,
    RELIABILITY_RESULT,
    SUMMARY_RESULT,
    TASK_GRID_RESULT,
)
from taulens.core.errors import UnsupportedError
from taulens.core.formatting import (
    format_count,
    format_dollars,
    format_list,
    format_percent,
    format_percentage_points,
)
from taulens.core.row_names import MARK_COLUMNS
from taulens.presentation.consumers import accepts
from taulens.presentation.row_charts import Mark, create_row_axes, draw_estimates, draw_marks
from taulens.presentation.style import BLACK, GREY, add_legend, with_style
from taulens.presentation.text_table import Row

_ROW_COLUMNS = ("run", "domain", *MARK_COLUMNS, "synthetic")
_CELL_CORNERS = ((0, -0.42), (1, -0.42), (1, 0.42), (0, 0.42))


@accepts(SUMMARY_RESULT, RELIABILITY_RESULT, GROUP_SCORE_RESULT, MEAN_RESULT)
@with_style
def scores(summary: pl.DataFrame, ax: Axes | None = None, *, k: int = 1) -> Axes:
    """Draw each run's or group's pass^k, or the mean of its metric, with its 95% interval.

    Args:
        summary: A result of `taulens.summary`, or another score by run and k, such as
            `taulens.reliability` or `taulens.earned`.
        ax: The axes to draw on. By default, those of a new figure.
        k: The k of pass^k.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.scores(tl.summary(study), k=2)
    """
    frame = summary.filter(k=k)
    if frame["estimate"].count() == 0:
        raise UnsupportedError(f"No run has a pass^{k} to draw.")
    ax = create_row_axes(ax, frame, [_format_score(row) for row in frame.to_dicts()])
    draw_estimates(ax, frame)
    if is_fraction(frame):
        ax.set_xlim(0, 1)
    else:
        ax.set_xlim(left=min(0, *frame["estimate"].drop_nulls(), *frame["conf_low"].drop_nulls()))
    set_measure_axis(ax.xaxis, frame, k, "{}, with 95% interval")
    return ax


def _format_score(row: Row) -> str:
    if row["estimate"] is None:
        return "no score"
    preposition = "on" if "unit" in row else "of"  # A pooled score is no share of its tasks.
    tasks = (
        "" if row["n_tasks"] is None else f" {preposition} {format_count(row['n_tasks'], 'task')}"
    )
    return format_level(row, row["estimate"]) + tasks


@accepts(DOMAIN_DROP_RESULT, requires=["change"])
@with_style
def domain_drops(scores: pl.DataFrame, ax: Axes | None = None, *, k: int = 1) -> Axes:
    """Draw each agent's pass^k by domain, with its change from the base domain.

    Args:
        scores: A result of `taulens.domain_drops`.
        ax: The axes to draw on. By default, those of a new figure.
        k: The k of pass^k.

    Returns:
        The axes.
    """
    frame = scores.filter(k=k).drop_nulls("estimate")
    if frame["change"].count() == 0:
        raise UnsupportedError(
            "No figure by domain: it requires one agent's comparable runs on two domains."
        )
    annotations = [_format_change(row) for row in frame.to_dicts()]
    ax = create_row_axes(ax, frame, annotations, bands=frame["agent"].to_list())
    for y, base_score in enumerate(frame["estimate"] - frame["change"]):
        if base_score is not None:
            ax.plot(
                [base_score] * 2, [y - 0.5, y + 0.5], color=GREY, linewidth=0.8, linestyle="dotted"
            )
    draw_estimates(ax, frame)
    base = format_list(frame["base"].drop_nulls().unique(maintain_order=True)) or "the base domain"
    ax.set(
        xlim=(0, 1), xlabel=f"pass^{k} (%), with 95% interval; dotted and points: against {base}"
    )
    return ax


def _format_change(row: Row) -> str:
    tasks = "" if row["n_tasks"] is None else f" of {row['n_tasks']}"
    change = "" if row["change"] is None else f", {format_percentage_points(row['change'])}"
    return format_percent(row["estimate"]) + tasks + change


@accepts(COST_RESULT, GROUP_COST_RESULT)
@with_style
def costs(means: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw the agent's and the simulated user's mean cost per conversation.

    Args:
        means: A result of `taulens.costs`.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.costs(tl.costs(study))
    """
    if means["estimate"].count() == 0:
        raise UnsupportedError("No figure of cost, as no run has a price.")
    frame = means.unique("run", maintain_order=True).select(_ROW_COLUMNS)
    for side in ("agent", "user"):
        side_costs = means.filter(side=side).select(
            "run", pl.col("estimate", "conf_low", "conf_high", "n_priced").name.prefix(f"{side}_")
        )
        frame = frame.join(side_costs, on="run", how="left", maintain_order="left")
    ax = create_row_axes(ax, frame, [_format_agent_cost(row) for row in frame.to_dicts()], marks=2)
    user_style = {"color": GREY, "marker": "s", "markerfacecolor": "white"}
    marks = {
        "agent": Mark({"color": BLACK, "marker": "o"}, "agent_"),
        "simulated user": Mark(user_style, "user_"),
    }
    draw_marks(ax, frame, marks)
    ax.set_xlim(left=0)
    ax.set_xlabel("Cents per conversation, with 95% interval")
    return ax


def _format_agent_cost(row: Row) -> str:
    if row["agent_estimate"] is None:  # The agent is unpriced, or its row was filtered out.
        return "agent cost missing"
    size = "" if row["agent_n_priced"] is None else f", mean of {row['agent_n_priced']:,}"
    return format_dollars(row["agent_estimate"]) + size


@accepts(TASK_GRID_RESULT)
@with_style
def task_grid(scores: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw a cell for each run and task, with each domain's tasks from easiest to hardest.

    Args:
        scores: A result of `taulens.task_grid`.
        ax: The axes to draw on. By default, those of a new figure.

    Returns:
        The axes.

    Examples:
        >>> tl.plots.task_grid(tl.task_grid(study))
    """
    runs = scores.group_by(_ROW_COLUMNS, maintain_order=True).len()
    task_counts = [format_count(task_count, "task") for task_count in runs["len"]]
    ax = create_row_axes(ax, runs, task_counts, bands=[""] * runs.height)
    colormap = LinearSegmentedColormap.from_list("passes", ["#F3D9C0", "#1B3A57"])
    # Task ids repeat across domains, so runs whose domain is unknown are ordered separately.
    cells = scores.join(runs.select("run", y=pl.row_index()), on="run", maintain_order="left")
    cells = cells.with_columns(task_set=pl.coalesce(pl.col("domain").replace("", None), "run"))
    for task_set_cells in cells.partition_by("task_set"):
        _draw_cells(ax, task_set_cells, colormap)
    ax.set(xlim=(0, 1), xticks=[], xlabel="Each domain's tasks, from most to least often passed")
    levels = {"every trial passes": 1.0, "half pass": 0.5, "none passes": 0.0}
    if not scores["score"].is_between(0, 1, closed="none").any():
        del levels["half pass"]
    add_legend(ax, {label: Patch(color=colormap(score)) for label, score in levels.items()})
    return ax


def _draw_cells(ax: Axes, cells: pl.DataFrame, colormap: LinearSegmentedColormap) -> None:
    """Draw the cells of one task set, whose tasks span the x axis."""
    tasks = (
        cells.group_by("task_id")
        .agg(pl.col("score").mean().round(9))
        .sort(-pl.col("score"), "task_id")
        .select("task_id", x=pl.row_index())
    )
    cells = cells.join(tasks, on="task_id").sort("y", "x")
    # One collection per color keeps a grid of thousands of cells small and fast to render.
    for (score,), group in cells.partition_by("score", as_dict=True).items():
        polygons = [
            [((x + dx) / tasks.height, y + dy) for dx, dy in _CELL_CORNERS]
            for x, y in group["x", "y"].rows()
        ]
        color = colormap(float(score))
        ax.add_collection(
            PolyCollection(polygons, facecolors=color, linewidths=0, antialiaseds=False)
        )
