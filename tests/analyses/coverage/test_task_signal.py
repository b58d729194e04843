from statistics import correlation

import pytest

import taulens as tl
from builders import build_one_trial_run, build_run, set_action_checks


def test_tasks_are_classified_by_their_outcomes(save, tmp_path):
    outcomes = {
        "a": {"easy": [1, 1], "faulty": [0, 0], "noisy": [1, 0], "separating": [1, 1]},
        "b": {"easy": [1, 1], "faulty": [0, 0], "noisy": [1, 1], "separating": [0, 0]},
    }
    for agent, task_outcomes in outcomes.items():
        content = build_run(task_outcomes, agent=agent)
        for simulation in content["simulations"]:
            reward_info = simulation["reward_info"]
            reward_info["db_check"] = {"db_match": bool(reward_info["reward"])}
        save(content, f"{agent}.json")
    tasks = tl.task_signal(tl.load(tmp_path))
    assert tasks["task_id", "pattern", "spread", "same_failure", "discrimination"].rows() == [
        ("easy", "always", 0, None, None),
        ("faulty", "never", 0, "DB", None),
        ("noisy", "flaky", 0.5, None, None),
        ("separating", "split", 1, None, None),
    ]


def test_discrimination_is_the_item_rest_correlation_if_runs_share_all_tasks(save, tmp_path):
    outcomes = {
        "a": (1, 1, 1, 0, 1),
        "b": (1, 1, 0, 0, 1),
        "c": (1, 0, 0, 1, 1),
        "d": (0, 0, 0, 1, 1),
    }
    for agent, row in outcomes.items():
        save(build_one_trial_run(*row, agent=agent), f"{agent}.json")
    rows = outcomes.values()
    expected = [
        correlation([row[index] for row in rows], [sum(row) - row[index] for row in rows])
        for index in range(4)
    ]
    actual = tl.task_signal(tl.load(tmp_path))["discrimination"].to_list()
    assert actual[:4] == pytest.approx(expected)
    assert actual[4] is None  # Every run passes it.


def test_discrimination_adjusts_for_the_difficulty_of_unshared_tasks(save, tmp_path):
    outcomes = {
        "a": {"1": [1], "2": [1]},
        "b": {"1": [0], "2": [0]},
        "c": {"1": [0], "3": [1]},
    }
    for agent, task_outcomes in outcomes.items():
        save(build_run(task_outcomes, agent=agent), f"{agent}.json")
    # Residuals on the other task are 1/2, -1/2 and 0. With pass rates 1, 0, 0, r = sqrt(3) / 2.
    first_task = tl.task_signal(tl.load(tmp_path)).filter(task_id="1")
    assert first_task["discrimination"].item() == pytest.approx(3**0.5 / 2)


def test_a_run_with_invalid_task_ids_is_named_in_a_note_or_a_warning(save, tmp_path):
    content = build_one_trial_run(1, 0, agent="invalid")
    for simulation, task in zip(content["simulations"], content["tasks"][::-1], strict=True):
        set_action_checks(simulation, task)
    save(content, "invalid.json")
    with pytest.warns(tl.TaulensWarning, match="invalid/shop: Left out for wrong task ids"):
        assert tl.task_signal(tl.load(tmp_path)).is_empty()
    save(build_one_trial_run(1), "valid.json")
    notes = tl.task_signal(tl.load(tmp_path))["notes"].to_list()
    assert notes == ["Left out for wrong task ids: invalid/shop."]
