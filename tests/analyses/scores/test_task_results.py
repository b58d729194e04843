import pytest

import taulens as tl
from builders import INFRA, UNGRADED, build_one_trial_run, build_run

COLUMNS = ("agent", "task_id", "n_passed", "n_trials", "score")
OUTCOMES = {"x": [1, 1, 1, 0], "y": [1, INFRA, 0, 1], "z": [1, UNGRADED, 1, 1]}


def test_task_grid_has_each_runs_pass_rate_on_each_task(load_runs):
    study = load_runs(
        build_run(OUTCOMES, agent="a"), build_run({"x": [0, 0], "y": [0, 1]}, agent="b")
    )
    assert tl.task_grid(study).select(COLUMNS).rows() == [
        ("a", "x", 3, 4, 0.75),
        ("a", "y", 2, 4, 0.5),
        ("a", "z", 3, 3, 1.0),
        ("b", "x", 0, 2, 0.0),
        ("b", "y", 1, 2, 0.5),
    ]


def test_task_grid_can_drop_infra_errors(load_runs):
    grid = tl.task_grid(load_runs(build_run(OUTCOMES)), infra_errors="drop")
    assert grid["score"].to_list() == pytest.approx([3 / 4, 2 / 3, 1])


def test_flaky_tasks_are_sorted_by_distance_from_one_half(load_runs):
    flaky = tl.flaky_tasks(load_runs(build_run(OUTCOMES | {"never": [0] * 4})))
    assert flaky["task_id", "score"].rows() == [("y", 0.5), ("x", 0.75)]


@pytest.mark.parametrize("analyze", [tl.task_grid, tl.flaky_tasks])
def test_a_run_without_task_ids_is_omitted_with_a_warning(load_runs, analyze):
    content = build_one_trial_run(1, 0)
    for simulation in content["simulations"]:
        simulation["task_id"] = None
    study = load_runs(content)
    with pytest.warns(tl.TaulensWarning, match="agent-a/shop: .* task ids are missing"):
        assert analyze(study).is_empty()
