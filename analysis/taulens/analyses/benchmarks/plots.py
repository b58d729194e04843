"""Draw a benchmark's scores by language and domain."""

import polars as pl
from matplotlib.axes import Axes

from taulens.analyses.benchmarks.grid import ALL, iter_grids
from taulens.analyses.benchmarks.results import BENCHMARK_RESULT
from taulens.analyses.pooling.plots import is_fraction, set_measure_axis
from taulens.core.errors import InputError, UnsupportedError
from taulens.core.formatting import format_list
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.panels import compute_dodge_offset, draw_panels
from taulens.presentation.style import LIGHT_GREY, get_agent_style, with_style


@accepts(BENCHMARK_RESULT, requires=["domain"])
@with_style
def benchmark_scores(scores: pl.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw each entry's score by language, with one panel per domain and one for their mean.

    Args:
        scores: The rows of one benchmark in a result of `taulens.estimate_benchmark_scores`.
        ax: The axes on which to draw only the last panel. By default, a new figure.

    Returns:
        The axes of the first panel.
    """
    if len(versions := scores["benchmark_version"].unique().sort()) > 1:
        raise InputError(
            f"benchmark_scores: the frame must have one `benchmark_version`; got "
            f"{format_list(versions)}. Filter it first."
        )
    grids = list(iter_grids(scores))
    points = [
        {**row, "x": language, "panel": domain, "series": index}
        for index, grid in enumerate(grids)
        for (language, domain), row in grid.rows.items()
        if language in grid.languages and domain in grid.domains and row["estimate"] is not None
    ]
    if not points:
        raise UnsupportedError("There is no score to draw.")
    languages = sorted(dict.fromkeys(x for g in grids for x in g.languages), key=ALL.__eq__)
    frame = (
        pl.DataFrame(points, infer_schema_length=None)
        .sort(pl.col("panel") == ALL, "panel", maintain_order=True)
        .with_columns(pl.col("panel").replace(ALL, "mean of the domains"))
    )
    styles = [
        get_agent_style(grid.overall["agent_order"]) | {"linestyle": "none"} for grid in grids
    ]

    def draw_panel(ax: Axes, rows: pl.DataFrame) -> None:
        for row in rows.iter_rows(named=True):
            x = languages.index(row["x"]) + 1.2 * compute_dodge_offset(row["series"], len(grids))
            style = styles[row["series"]]
            if row["conf_low"] is not None:
                ax.vlines(
                    x, row["conf_low"], row["conf_high"], style["color"], alpha=0.45, linewidth=1
                )
            ax.plot(x, row["estimate"], markersize=3.5, clip_on=False, in_layout=False, **style)
        if ALL in languages:
            ax.axvline(len(languages) - 1.5, color=LIGHT_GREY, linewidth=0.8, zorder=0)
        ax.set_xticks(range(len(languages)), languages, parse_math=False)
        ax.set(xlim=(-0.5, len(languages) - 0.5), xlabel="Language", ylim=limits)
        set_measure_axis(ax.yaxis, frame, frame["k"][0])
        ax.grid(axis="y")

    highest = frame.select(pl.max_horizontal("estimate", "conf_high").max()).item()
    limits = (0, 1 if is_fraction(frame) else 1.05 * highest or 1)
    legend = {
        format_run_name({**grid.overall, "run": grid.overall["entry"]}): style
        for grid, style in zip(grids, styles, strict=True)
    }
    if ax is not None:
        frame = frame.filter(pl.col("panel") == pl.col("panel").last())
    panel_characters = max(26, len(languages) * (len(grids) + 2))
    return draw_panels(
        frame, ax, draw_panel, by=["panel"], legend=legend, panel_characters=panel_characters
    )
