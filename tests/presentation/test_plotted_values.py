"""Every figure draws its frame's values beside their own labels, in any order of the rows."""

from collections import Counter, defaultdict

import matplotlib as mpl
import numpy as np
import polars as pl
import pytest

import taulens as tl

pytestmark = [
    pytest.mark.xdist_group("presentation"),
    pytest.mark.parametrize("is_reversed", [False, True], ids=["ordered", "reversed"]),
]

ESTIMATE = ("estimate", "conf_low", "conf_high")
AT_K_1 = pl.col("k") == 1


def add_prefix(prefix):
    return tuple(prefix + name for name in ESTIMATE)


# The result, the rows that are drawn, the columns in a row's label, and its values on the x axis.
ROW_CHARTS = {
    "scores": ("summary", AT_K_1, ["run"], ESTIMATE),
    "domain_drops": ("domain_drops", AT_K_1, ["run"], ESTIMATE),
    "costs": ("costs", True, ["run"], ESTIMATE),
    "ablation": ("ablation", AT_K_1, ["run"], ESTIMATE),
    "compare": ("compare", AT_K_1, ["run"], ESTIMATE),
    "modes": ("ablation", AT_K_1, ["run"], (*add_prefix("baseline_"), *add_prefix("arm_"))),
    "gained_and_lost": ("ablation", AT_K_1, ["run"], (-pl.col("n_lost"), "n_gained")),
    "earned": ("earned", AT_K_1, ["run"], (*ESTIMATE, *add_prefix("all_"))),
    "horizon": ("horizon", True, ["run"], ("odds_lost", "odds_lost_low", "odds_lost_high")),
    "breakdown": ("breakdown", True, ["run", "item"], ESTIMATE),
    "gap_breakdown": ("gap_breakdown", True, ["run", "item"], ESTIMATE),
    "subgroups": (
        "find_subgroups",
        pl.col("rank") == 1,
        ["run", "feature"],
        (*ESTIMATE, *add_prefix("complement_")),
    ),
    "causes": (
        "diagnose_failures",
        True,
        ["group", pl.col("cause").str.replace("_", " ")],
        ESTIMATE,
    ),
    "user_errors": ("user_errors", pl.col("severity") != "helped", ["run"], ESTIMATE),
    "detections": (
        "run_detectors",
        pl.col("estimate") > 0,
        ["group", pl.col("kind").str.replace_all("_", " ")],
        ESTIMATE,
    ),
    "error_impact": (
        "error_impact",
        pl.col("severity") == "total",
        ["run", "source"],
        ("estimate", "bound_low", "bound_high", "without"),
    ),
    "leaderboard": ("leaderboard", pl.col("rank") == 1, ["domain", "model"], ESTIMATE),
    "voice_against_text": (
        "leaderboard",
        (pl.col("rank") == 1) & pl.col("usual") & (pl.col("modality") == "voice"),
        ["domain", "model"],
        ESTIMATE,
    ),
}
ALL_ROWS = {
    "breakdown": {"rows": 999},
    "gap_breakdown": {"rows": 999},
    "leaderboard": {"top": 99},
    "causes": {"rows": 99},
}
# The result, the rows that are drawn, and the value that a point's x position stands for.
PANEL_CHARTS = {
    "pass_k": ("reliability", True, "k"),
    "difficulty": ("difficulty", AT_K_1 & (pl.col("domain") == "broadband"), "bin"),
    "budgets": ("budgets", AT_K_1 & (pl.col("budget") != "declared"), "budget"),
    "frontier": ("frontier", pl.col("on_frontier").is_not_null(), "agent_cost"),
}
OTHER_CHARTS = {
    "responsibility",
    "endings",
    "failures",
    "coverage",
    "task_grid",
    "comparability",
    "leaderboard_history",
    "trend",
    "benchmark_scores",
}


@pytest.fixture
def draw(compute_result, is_reversed):
    def draw_result(plot_name, result_name, **options):
        frame = compute_result(result_name)
        ax = getattr(tl.plots, plot_name)(frame.reverse() if is_reversed else frame, **options)
        return frame, ax

    return draw_result


def list_points(ax):
    """Return the marks, the ends of the intervals and the ends of the bars."""
    points = [point for line in ax.lines for point in line.get_xydata()]
    for collection in ax.collections:
        if isinstance(collection, mpl.collections.LineCollection):
            points += [point for segment in collection.get_segments() for point in segment]
        else:
            points += list(np.ma.filled(collection.get_offsets(), np.nan))
    points += [(bar.get_x() + bar.get_width(), bar.get_center()[1]) for bar in list_bars(ax)]
    return [(x, y) for x, y in points if np.isfinite([x, y]).all()]


def list_bars(ax):
    return [bar for container in ax.containers for bar in container]


def remove_spaces(text):
    return "".join(str(text).split())


def list_row_labels(ax):
    """Return each row's label, after the heading of its group."""
    headings = {t.xy[1]: t.get_text() for t in ax.texts if isinstance(t, mpl.text.Annotation)}
    labels, heading = [], ""
    for y, label in enumerate(ax.get_yticklabels()):
        if y in headings:
            heading = (heading if y - 1 in headings else "") + headings[y]
        labels.append(remove_spaces(heading + label.get_text()))
    return labels


def contains_all(drawn, expected):
    return all(np.isclose(drawn, value).any() for value in expected if value is not None)


def test_every_figure_is_covered(is_reversed):
    names = {name for name in dir(tl.plots) if name[0] != "_"} - {"venue"}
    assert names == {*ROW_CHARTS, *PANEL_CHARTS, *OTHER_CHARTS}


@pytest.mark.parametrize("name", ROW_CHARTS)
def test_a_row_has_its_own_values(draw, name):
    result_name, is_drawn, label_columns, value_columns = ROW_CHARTS[name]
    frame, ax = draw(name, result_name, **ALL_ROWS.get(name, {}))
    frame = frame.filter(is_drawn)
    x_by_row = defaultdict(list)
    for x, y in list_points(ax):
        x_by_row[round(y)].append(x)
    labels, values = list_row_labels(ax), frame.select(value_columns)
    assert values.drop_nulls().height > 0
    for names, expected in zip(frame.select(label_columns).rows(), values.rows(), strict=True):
        rows = [
            y for y, label in enumerate(labels) if all(remove_spaces(n) in label for n in names)
        ]
        # A solo run's label starts with that of the default run.
        rows = [y for y in rows if ("/solo" in labels[y]) == ("/solo" in names[0])]
        if any(value is not None for value in expected):
            assert any(contains_all(x_by_row[y], expected) for y in rows), (names, expected)


@pytest.mark.parametrize("name", PANEL_CHARTS)
def test_a_point_has_its_own_position_and_interval(draw, name):
    result_name, is_drawn, x_column = PANEL_CHARTS[name]
    frame, first_panel = draw(name, result_name)
    frame = frame.filter(is_drawn).drop_nulls("estimate")
    panels = {}
    for ax in first_panel.figure.axes:
        panels[ax] = defaultdict(list)
        for x, y in list_points(ax):
            panels[ax][x].append(y)

    def is_position_of(ax, x, value):
        if x_column == "agent_cost":
            return np.isclose(x, 100 * value)
        if x_column == "k":
            return round(x) == value
        labels = [label.get_text().split()[0] for label in ax.get_xticklabels()]
        return labels[round(x)] in (value.split()[0], "tr." if value == "transfer" else None)

    assert frame.height > 0
    for row in frame.to_dicts():
        assert any(
            contains_all(y_values, [row[column] for column in ESTIMATE])
            and is_position_of(ax, x, row[x_column])
            for ax, points in panels.items()
            if row["domain"] in ax.get_title("left")
            and (row["agent_label"] if name == "difficulty" else row["mode"])
            in ax.get_title("left")
            for x, y_values in points.items()
        ), row


def get_bar_widths(ax):
    """Return the nonzero widths in each row, by the row's label and the legend's entry."""
    legend = [text.get_text() for text in ax.figure.legends[0].texts]
    labels = list_row_labels(ax)
    return {
        (labels[round(bar.get_center()[1])], entry): bar.get_width()
        for entry, container in zip(legend, ax.containers, strict=True)
        for bar in container
        if bar.get_width()
    }


@pytest.mark.parametrize("name", ["endings", "failures"])
def test_stacked_bars_are_the_shares_of_each_ending(draw, name):
    frame, ax = draw(name, name)
    expected = Counter()
    for run, ending, share in frame.select("run", "ending", "share").rows():
        expected[run, "normal stop" if ending.endswith("_stop") else ending] += share
    assert get_bar_widths(ax) == pytest.approx(dict(expected))


def test_coverage_bars_are_the_shares_of_each_class(draw):
    frame, ax = draw("coverage", "coverage")
    widths = get_bar_widths(ax)
    for row in frame.to_dicts():
        shares = [n / row["n_tasks"] for c, n in row.items() if c.startswith("n_class_") and n]
        drawn = [width for (label, _), width in widths.items() if label == row["task_set"]]
        assert sorted(drawn) == pytest.approx(sorted(shares))
        assert widths[row["task_set"], "must act"] == pytest.approx(
            row["n_class_must_act"] / row["n_tasks"]
        )


def test_the_task_grid_is_darker_for_higher_scores(draw):
    frame, ax = draw("task_grid", "task_grid")
    labels, shades = list_row_labels(ax), defaultdict(Counter)
    for collection in ax.collections:
        for path in collection.get_paths():
            run = labels[round(path.vertices[:4, 1].mean())]
            shades[run][-sum(collection.get_facecolor()[0])] += 1
    for (run,), rows in frame.partition_by("run", as_dict=True).items():
        expected = [count for _, count in sorted(Counter(rows["score"]).items())]
        assert [count for _, count in sorted(shades[run].items())] == expected


def test_the_comparability_matrix_marks_each_pair(draw):
    frame, ax = draw("comparability", "comparability")
    runs = [label.rstrip("0123456789") for label in list_row_labels(ax)]
    markers = {
        (runs[round(x)], runs[round(y)]): line.get_marker()
        for line in ax.lines
        for x, y in line.get_xydata()
    }
    assert len(markers) == 2 * frame.height
    for run, other_run, is_comparable in frame.select("run", "other_run", "comparable").rows():
        assert markers[run, other_run] == {True: "o", False: "x", None: "_"}[is_comparable]


def test_the_leaderboard_history_has_each_record_at_its_date(draw):
    frame, first_panel = draw("leaderboard_history", "leaderboard")
    points = {ax.get_title("left"): list_points(ax) for ax in first_panel.figure.axes}
    records = frame.filter("record").drop_nulls("date")
    assert records.height > 0
    for domain, date, estimate in records.select("domain", "date", "estimate").rows():
        assert (mpl.dates.datestr2num(date), estimate) in points[domain]


def test_a_benchmark_has_each_score_at_its_language_and_domain(draw):
    frame, first = draw("benchmark_scores", "estimate_benchmark_scores")
    drawn = [
        (ax.get_title("left").replace("\n", " "), ax.get_xticklabels()[round(x)].get_text(), y)
        for ax in first.figure.axes
        for line in ax.lines
        if line.get_marker() != "None"
        for x, y in line.get_xydata()
    ]
    expected = [
        (row["domain"] or "mean of the domains", row["language"] or "all", row["estimate"])
        for row in frame.filter(k=1).to_dicts()
    ]
    assert sorted(drawn) == sorted(expected)


def test_a_curve_has_its_estimates_fit_and_band(draw):
    frame, ax = draw("trend", "estimate_trend(per_checkpoint=True)")
    lines = list_points(ax)
    band = [tuple(point) for area in ax.collections for point in area.get_paths()[0].vertices]
    assert frame.height == 4
    for row in frame.to_dicts():
        assert {(row["position"], row[name]) for name in ("estimate", "fitted")} <= set(lines)
        assert {(row["position"], row[name]) for name in ESTIMATE[1:]} <= set(band)


@pytest.mark.parametrize(
    ("name", "result_name"),
    [
        ("scores", "summary(group_by=...)"),
        ("scores", "estimate_mean"),
        ("compare", "gaps(group_by=...)"),
        ("compare", "gaps(interaction=...)"),
        ("compare", "estimate_difference"),
    ],
)
def test_a_group_has_its_own_values_in_its_unit(draw, name, result_name):
    frame, ax = draw(name, result_name)
    labels = list_row_labels(ax)
    for group, *expected in frame.filter(AT_K_1).select("group", *ESTIMATE).rows():
        index = labels.index(remove_spaces(group))
        assert contains_all([x for x, y in list_points(ax) if y == index], expected)
    assert ax.xaxis.get_major_formatter()(0.5) == ("0.5" if "estimate" in result_name else "50")
