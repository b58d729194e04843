import matplotlib.pyplot as plt
import pytest

import taulens as tl
from builders import UNGRADED, build_message, build_one_trial_run, build_run


def build_timed_run():
    """Build four passes of 30 to 33 seconds, each with three model calls after the greeting."""
    content = build_run({"a": [1, 1], "b": [1, 1]})
    for index, simulation in enumerate(content["simulations"]):
        simulation["duration"] = 30 + index
        simulation["messages"] = [
            build_message(role, str(index)) for role in ("assistant", "user") * 2
        ]
    return content


def test_usage_equal_to_the_limit_is_within_budget(save, audit_paths):
    save(build_timed_run())
    assert audit_paths(save("[[budgets]]\nmax_llm_calls = 3", "study.toml")).is_empty()


def test_a_tasks_budget_overrides_the_general_one(save, audit_paths):
    save(build_timed_run())
    text = '[[budgets]]\nmax_llm_calls = 2\ntasks = ["a"]\n'
    config = save(text + "[[budgets]]\nmax_llm_calls = 3\ntimeout_sec = 32", "study.toml")
    assert audit_paths(config)["check", "severity", "count"].rows() == [("over-budget", "error", 3)]
    scores = tl.budgets(tl.load(config), limits=[3, 2]).filter(k=1)
    assert scores["budget", "estimate", "n_over"].rows() == [
        ("2", 0, 4),
        ("3", 1, 0),
        ("declared", 0.25, 3),
        ("none", 1, 0),
    ]


def test_a_pass_of_unknown_usage_leaves_the_budgeted_score_null(save):
    content = build_timed_run()
    content["simulations"][0]["duration"] = None
    scores = tl.budgets(tl.load(save(content)), by="seconds", limits=[60]).filter(k=1)
    assert scores["estimate", "n_unchecked", "n_tasks"].rows() == [(None, 1, 0), (1, 0, 2)]


def test_a_run_without_scored_simulations_is_left_out_with_a_warning(save):
    study = tl.load(save(build_one_trial_run(UNGRADED)))
    with pytest.warns(tl.TaulensWarning, match="has no scored simulations"):
        assert tl.budgets(study).is_empty()


@pytest.mark.parametrize(("keyword", "value"), [("by", "tokens"), ("limits", "20"), ("limits", 20)])
def test_an_invalid_argument_is_named(save, keyword, value):
    with pytest.raises(tl.InputError, match=f"`{keyword}` must be .*; got {value!r}"):
        tl.budgets(tl.load(save(build_one_trial_run(1))), **{keyword: value})


def test_the_plot_sorts_the_budgets_of_a_reordered_frame(save):
    scores = tl.budgets(tl.load(save(build_timed_run())), by="seconds", limits=[9, 31, 100])
    ax = tl.plots.budgets(
        scores.select("run", "by", "budget", "k", "estimate", "n_tasks").reverse()
    )
    assert [label.get_text() for label in ax.get_xticklabels()] == ["9", "31", "100", "none"]
    assert ax.lines[0].get_xydata().tolist() == [[0, 0], [1, 0.5], [2, 1], [3, 1]]
    plt.close(ax.figure)
