"""Tables, plots and findings of results that a user has filtered, reordered or narrowed."""

import matplotlib.pyplot as plt
import polars as pl
import pytest

import taulens as tl
from builders import build_one_trial_run, build_run, build_task


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def study(load_runs, set_costs):
    content = build_run({"a": [1, 1, 1], "b": [1, 1, 0]})
    content["tasks"] = [build_task(task_id, reward_basis=["ACTION"]) for task_id in "ab"]
    return load_runs(set_costs(content, [0.25] * 6))


@pytest.mark.parametrize(
    ("is_synthetic", "notes", "is_qualified"),
    [
        (False, "", False),
        (False, "A caveat.", True),
        (True, "Any text that marks generated data.", False),
        (True, "Any text that marks generated data.\nA caveat.", True),
    ],
)
def test_the_synthetic_note_does_not_qualify_a_run(study, is_synthetic, notes, is_qualified):
    summary = tl.summary(study).with_columns(synthetic=is_synthetic, notes=pl.lit(notes))
    assert tl.findings.scores(summary)[0].endswith("qualify 1 run.") == is_qualified


def test_a_summary_without_k_1_is_not_described_as_unscored_or_unpriced(study):
    summary = tl.summary(study).filter(k=2)
    assert tl.findings.scores(summary) == []
    assert tl.findings.costs(summary) == [
        "The agent's calls in one conversation cost, on average, $0.2500 for agent-a/shop."
    ]
    assert tl.layouts.endings(summary).rows == [["agent-a/shop", "user_stop 6"]]


def test_a_cost_is_printed_without_its_denominator(study):
    table = tl.layouts.resources(tl.summary(study).drop("n_agent_priced", "n_recorded"))
    assert dict(zip(table.header, table.rows[0], strict=True))["Agent cost"] == "$0.2500"


def test_the_run_table_lists_models_and_limits(study):
    assert tl.layouts.runs(study.runs).rows == [
        ["agent-a/shop", "agent-a", "user-a", "0.json", "3", "200"]
    ]


@pytest.mark.parametrize("analyze", [tl.summary, tl.reliability, tl.earned])
def test_the_score_plot_draws_any_score_by_run_and_k(study, analyze):
    ax = tl.plots.scores(analyze(study), k=2)
    assert list(ax.lines[-1].get_xdata()) == pytest.approx([2 / 3])


def test_a_pass_k_curve_is_drawn_in_order_of_k(study):
    [curve] = tl.plots.pass_k(tl.summary(study).reverse()).lines
    assert list(curve.get_xdata()) == [1, 2, 3]
    assert list(curve.get_ydata()) == pytest.approx([5 / 6, 2 / 3, 1 / 2])


def test_pass_at_k_is_drawn_only_if_it_has_values(study):
    reliability = tl.reliability(study)
    pass_at_k, _ = tl.plots.pass_k(reliability).lines
    assert list(pass_at_k.get_ydata()) == pytest.approx([5 / 6, 1, 1])
    assert tl.plots.pass_k(reliability["run", "k", "estimate"]).get_ylabel() == "pass^k (%)"


def test_tasks_of_unknown_domains_are_not_aligned_by_id(load_runs):
    study = load_runs(
        build_one_trial_run(1, 0, domain="bank"), build_one_trial_run(0, 1, domain="shop")
    )
    ax = tl.plots.task_grid(tl.task_grid(study)["run", "task_id", "score"])
    left_edges = [{path.vertices[0][0] for path in cells.get_paths()} for cells in ax.collections]
    assert left_edges == [{0}, {0.5}, {0}, {0.5}]
