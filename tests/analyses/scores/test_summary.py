import csv
import json

import pytest

import taulens as tl
from builders import INFRA, UNGRADED, build_message, build_one_trial_run, build_run


def load_first_row(path, **options):
    return tl.summary(tl.load(path), **options).row(0, named=True)


def test_pass_hat_k_matches_an_independent_computation_on_every_public_run(data):
    with (data / "expected/pass-hat-k.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if not row["file"].startswith("formats/")]
    assert len(rows) == 45
    for row in rows:
        scores = tl.summary(tl.load(data / row["file"])).filter(k=int(row["k"]))
        assert scores.select("estimate", "n_tasks", "n_simulations").row(0) == pytest.approx(
            (float(row["estimate"]), int(row["n_tasks"]), int(row["n_simulations"])), abs=1e-9
        ), row


def test_a_partial_run_is_marked(data):
    row = load_first_row(data / "runs/partial-66-of-200.json")
    assert (row["partial"], row["n_planned"]) == (True, 200)
    assert "Partial run: 66 of 200" in row["notes"]


def test_extra_trials_of_one_task_do_not_hide_a_missing_one(save):
    content = build_run({"a": [1, 1], "b": []}, num_trials=1)
    assert "Partial run: 1 of 2" in load_first_row(save(content))["notes"]


def test_a_run_without_simulations_has_no_score(data):
    row = load_first_row(data / "runs/no-simulations.json")
    assert [row[name] for name in ("estimate", "conf_low", "mean_reward", "turns")] == [None] * 4
    assert (row["k"], row["n_simulations"], row["n_planned"]) == (1, 0, 20)


def test_infra_errors_count_as_failures_unless_dropped(save):
    path = save(build_run({"a": [1, INFRA, INFRA, INFRA], "b": [INFRA] * 4}))
    columns = ("estimate", "mean_reward", "n_tasks", "n_simulations", "n_infra_errors")
    counted, dropped = load_first_row(path), load_first_row(path, infra_errors="drop")
    assert [counted[name] for name in columns] == [0.125, 0.125, 2, 8, 7]
    assert [dropped[name] for name in columns] == [1.0, 1.0, 1, 1, 7]
    assert "dropped, pass^1 is 100.0%" in counted["notes"]
    assert "failures, pass^1 is 12.5%" in dropped["notes"]
    assert counted["turns"] == 2


def test_an_invalid_infra_errors_value_raises_input_error(save):
    with pytest.raises(tl.InputError, match="'fail' or 'drop'"):
        load_first_row(save(build_one_trial_run(1)), infra_errors="skip")


def test_an_ungraded_simulation_is_counted_but_not_scored(save):
    row = load_first_row(save(build_one_trial_run(1, UNGRADED, 0)))
    assert (row["estimate"], row["n_simulations"], row["n_ungraded"]) == (0.5, 2, 1)


def test_k_stops_at_the_fewest_trials_and_each_task_uses_its_own(save):
    scores = tl.summary(tl.load(save(build_run({"a": [1, 1, 0], "b": [1, 1]}))))
    assert scores["estimate"].to_list() == pytest.approx([(2 / 3 + 1) / 2, (1 / 3 + 1) / 2])


def test_only_a_full_reward_passes(save):
    row = load_first_row(save(build_one_trial_run(1 - 1e-7, 0.5)))
    assert (row["estimate"], row["mean_reward"]) == pytest.approx((0.5, 0.75))
    assert "neither 0 nor 1" in row["notes"]


def test_a_model_whose_costs_are_all_zero_is_unpriced(data):
    path = data / "study/ft-gpt-4.1_airline.json"
    costs = [record["user_cost"] for record in json.loads(path.read_bytes())["simulations"]]
    row = load_first_row(path)
    assert (row["agent_cost"], row["n_agent_priced"]) == (None, 0)
    assert (row["user_cost"], row["n_user_priced"]) == (pytest.approx(sum(costs) / 20), 20)


def test_cost_and_tokens_are_means_over_the_simulations_that_have_them(save):
    content = build_one_trial_run(1, 1, 1)
    reply = build_message("assistant", "Hi", usage={"prompt_tokens": 30, "completion_tokens": 4})
    content["simulations"][0] |= {"agent_cost": 0.3, "messages": [reply, reply]}
    content["simulations"][1] |= {"agent_cost": 0.1}
    row = load_first_row(save(content))
    assert (row["agent_cost"], row["n_agent_priced"]) == (pytest.approx(0.2), 2)
    assert (row["agent_prompt_tokens"], row["user_prompt_tokens"]) == (60, None)


def test_endings_are_counted(data):
    row = load_first_row(data / "study/ft-gpt-4.1_telecom.json")
    assert row["endings"] == "user_stop 34, max_steps 5, too_many_errors 1"


def test_a_solo_run_has_no_user_model(data):
    row = load_first_row(data / "study/gpt-4.1_telecom-solo.json")
    assert (row["mode"], row["user"], row["user_cost"]) == ("solo", None, None)


def test_batching_does_not_split_a_run(save, monkeypatch):
    monkeypatch.setattr("taulens.study.study._BATCH_MESSAGES", 50)
    outcomes = {
        "a": {"t0": [1, 1], "t1": [1, 0], "t2": [0, 0]},
        "b": {"t0": [1, 1], "t1": [1]},
        "c": {"t0": [0, 1]},
    }
    for agent, run_outcomes in outcomes.items():
        directory = save(build_run(run_outcomes, agent=agent), f"runs/{agent}.json").parent
    assert tl.summary(tl.load(directory))["agent", "k", "estimate", "partial"].rows() == [
        ("a", 1, 0.5, False),
        ("a", 2, pytest.approx(1 / 3), False),
        ("b", 1, 1.0, True),
        ("c", 1, 0.5, False),
        ("c", 2, 0.0, False),
    ]


def test_notes_on_the_score_follow_those_on_the_run(save):
    path = save(build_run({"a": [1, INFRA], "b": [1, 1], "c": []}))
    assert load_first_row(path, infra_errors="drop")["notes"].splitlines() == [
        "Partial run: 4 of 6 planned simulations.",
        "pass^k stops at k = 1: task a has only 1 scored trial, where others have up to 2.",
        "Infrastructure errors dropped: 1. As failures, pass^1 is 75.0%.",
    ]


def test_a_path_in_place_of_a_study_raises_input_error():
    with pytest.raises(tl.InputError, match="`study` must be of type Study; got 'runs'"):
        tl.summary("runs")
