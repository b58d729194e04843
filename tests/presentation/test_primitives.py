"""The figure primitives, on frames whose optional columns are null."""

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
import pytest

from taulens.core.columns import FLOOR_COLUMNS, N_TASKS, RUN_COLUMNS, K, declare_estimate
from taulens.core.errors import UnsupportedError
from taulens.presentation import panels, row_charts
from taulens.presentation.style import BLUE, MODE_STYLES

MARKS = {"score": row_charts.Mark({"color": BLUE, "marker": "o"})}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def frame():
    columns = (*RUN_COLUMNS, K, *declare_estimate(""), N_TASKS, *FLOOR_COLUMNS)
    values = {"run": "a", "k": [2, 1], "estimate": [0.25, 0.5], "domain": "", "agent_order": 0}
    values |= {"partial": False, "synthetic": False}
    return pl.DataFrame(
        {column.name: values.get(column.name) for column in columns},
        schema={column.name: column.dtype for column in columns},
    )


def test_null_mode_interval_and_floor_leave_only_a_neutral_marker(frame):
    ax = row_charts.create_row_axes(None, frame, ["", ""])
    row_charts.draw_estimates(ax, frame)
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[0.25, 0]], [[0.5, 1]]]
    assert ax.lines[0].get_marker() not in {style["marker"] for style in MODE_STYLES.values()}
    assert not ax.patches
    assert not ax.figure.legends


def test_marks_without_intervals_are_drawn_below_their_heading(frame):
    ax, rows = row_charts.create_grouped_axes(None, frame, ["", ""], ["x", "y"], ["group"] * 2)
    row_charts.draw_marks(ax, rows, MARKS)
    ax.figure.draw_without_rendering()
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), [[np.nan, 0], [0.25, 1], [0.5, 2]])
    assert not any(len(segment) for segment in ax.collections[0].get_segments())
    assert not ax.patches


def test_series_without_mode_or_task_count_is_visible_and_sorted_by_x(frame):
    frame = panels.attach_series_names(frame, "mode", within=[])
    styles = panels.build_series_styles(frame)

    def draw_panel(ax, rows):
        panels.draw_series(ax, rows["k"], rows, styles["a"])

    ax = panels.draw_panels(frame, None, draw_panel, by=["domain", "mode"], legend=styles)
    ax.figure.draw_without_rendering()
    assert ax.get_title().strip() == ""
    assert ax.lines[0].get_xydata().tolist() == [[1, 0.5], [2, 0.25]]
    assert (ax.collections[-1].get_sizes() > 0).all()
    assert panels.format_count_range(frame["n_tasks"]) == "–"


def test_null_share_does_not_hide_the_following_bars(frame):
    ax = row_charts.create_row_axes(None, frame.head(1), [""])
    fractions = {"first": 0.25, "second": None, "third": 0.5}
    row_charts.draw_shares(
        ax, {name: (pl.Series([x], dtype=pl.Float64), "", BLUE) for name, x in fractions.items()}
    )
    assert (ax.patches[-1].get_x(), ax.patches[-1].get_width()) == (0.25, 0.5)


def test_empty_frame_is_unsupported(frame):
    with pytest.raises(UnsupportedError):
        row_charts.create_grouped_axes(None, frame.clear(), [], [], [])
    with pytest.raises(UnsupportedError):
        panels.draw_panels(frame.clear(), None, print, by=["domain"], legend={})
