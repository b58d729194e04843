import copy

import pytest

import taulens as tl
from builders import build_one_trial_run, build_run

REVIEW = {"summary": "The user lied.", "user_error": True, "cost": 0.1}


def assign_sequential_ids(content, start_time):
    for index, simulation in enumerate(content["simulations"]):
        simulation |= {"id": str(index), "start_time": start_time}
    return content


@pytest.mark.parametrize("header", ["simulation_id,task_id,trial", "simulation_id,task_id,other"])
def test_an_id_that_repeats_across_trials_is_not_a_duplicate(save, header):
    rows = "\n".join(f"{n},t{n},{trial},{int(trial == 0)}" for n in range(3) for trial in range(4))
    path = save(f"{header},reward\n{rows}", "r.csv")
    study = tl.load(path, column_map={"condition": []})
    assert tl.summary(study)["estimate", "n_simulations"].row(0) == (0.25, 12)
    assert study.simulations["simulation_id"].is_unique().all()
    assert "error" not in tl.audit(study)["severity"]


@pytest.mark.parametrize("start_time", [None, "2025-01-01T00:00:00"])
@pytest.mark.parametrize("settings", [{}, {"args": {"temperature": 1}}, {"agent": "b"}])
def test_runs_with_equal_ids_and_other_outcomes_are_both_kept(save, tmp_path, start_time, settings):
    save(assign_sequential_ids(build_one_trial_run(1, 1, 1, 0), start_time), "a.json")
    save(assign_sequential_ids(build_one_trial_run(0, 0, 1, 0, **settings), start_time), "b.json")
    study = tl.load(tmp_path)
    assert tl.summary(study)["estimate", "n_simulations"].rows() == [(0.75, 4), (0.25, 4)]
    assert "duplicate-run" not in tl.audit(study)["check"]
    assert "Not independent" not in tl.compare(*map(study.select, study.runs["run"]))["notes"][0]


def test_two_agents_tables_with_equal_ids_are_not_duplicates(save, tmp_path):
    for agent, reward in (("a", 1), ("b", 0)):
        text = f"agent,simulation_id,task_id,reward\n{agent},0,x,{reward}\n{agent},1,y,1"
        save(text, f"{agent}.csv")
    study = tl.load(tmp_path)
    assert study.runs["n_recorded"].to_list() == [2, 2]
    assert tl.audit(study).is_empty()


def test_an_earlier_checkpoint_with_numbered_ids_is_a_duplicate(save, tmp_path):
    content = assign_sequential_ids(build_one_trial_run(1, 0, 1, 1), None)
    save(content | {"simulations": content["simulations"][:2]}, "a.json")
    save(content, "b.json")
    assert tl.summary(tl.load(tmp_path))["estimate"].to_list() == [0.75]


@pytest.mark.parametrize("columns", ["*", "run, simulation_id, task_id, trial, reward"])
@pytest.mark.parametrize("has_numbered_ids", [True, False])
def test_an_exported_table_does_not_displace_its_run(save, tmp_path, columns, has_numbered_ids):
    content = build_run({"a": [1, 0], "b": [1, 1]})
    if has_numbered_ids:
        content = assign_sequential_ids(copy.deepcopy(content), "2025-01-01T00:00:00")
    exported = tl.load(save(content)).sql(f"select {columns} from simulations")
    exported.write_csv(tmp_path / "all.csv")
    study = tl.load(tmp_path)
    assert study.runs["run"].to_list() == ["agent-a/shop"]
    assert study.sql("select count(*) from messages").item() == 8


def test_one_run_saved_twice_counts_once(data):
    study = tl.load(data / "runs/same-run-a.json", data / "runs/same-run-b.json")
    [row] = tl.summary(study).to_dicts()
    assert (row["n_simulations"], row["k"]) == (20, 1)
    assert "same-run-b.json" in row["notes"]


def test_an_identical_file_counts_once(save, tmp_path):
    content = build_one_trial_run(1, 0)
    save(content, "a.json")
    save(content, "b.json")
    study = tl.load(tmp_path)
    assert study.sql("select count(*) from messages").item() == 4
    assert "b.json is the same file" in study.runs["notes"].item()


def test_an_id_repeated_within_a_run_counts_once(save):
    content = build_one_trial_run(1, 0)
    content["simulations"].append(content["simulations"][0] | {"trial": 1})
    study = tl.load(save(content))
    assert tl.summary(study).select("estimate", "n_simulations").rows() == [(0.5, 2)]
    assert study.sql("select count(*) from messages").item() == 4


def test_an_earlier_checkpoint_does_not_split_the_finished_run(save, tmp_path):
    content = build_one_trial_run(1, 1, 0, 0)
    save(content | {"simulations": content["simulations"][:2]}, "a-early.json")
    save(content, "b-final.json")
    assert tl.summary(tl.load(tmp_path)).select("estimate", "partial").rows() == [(0.5, False)]


def test_reviews_of_a_subset_attach_to_the_complete_run(save, tmp_path):
    content = build_one_trial_run(1, 0, 1)
    save(content, "results.json")
    reviewed = content["simulations"][1] | {"review": REVIEW}
    save(content | {"simulations": [reviewed]}, "results_reviewed.json")
    study = tl.load(tmp_path)
    assert study.runs["n_recorded"].to_list() == [3]
    assert study.sql("select task_id, user_error from reviews").rows() == [("t1", True)]


def test_the_reviewed_duplicate_is_preferred_and_a_changed_reward_is_noted(save, tmp_path):
    content = build_one_trial_run(1)
    save(content, "a.json")
    content["simulations"][0] |= {"review": REVIEW, "reward_info": {"reward": 0}}
    save(content, "b.json")
    [row] = tl.summary(tl.load(tmp_path)).to_dicts()
    assert row["path"].endswith("b.json")
    assert "another reward for 1" in row["notes"]


def test_runs_that_both_number_their_simulations_from_zero_are_not_duplicates(save, tmp_path):
    for day, agent in enumerate("ab", 1):
        content = build_one_trial_run(1, agent=agent)
        content["simulations"][0] |= {"id": 0, "start_time": f"2025-01-0{day}"}
        save(content, f"{agent}.json")
    assert tl.load(tmp_path).runs["n_recorded"].to_list() == [1, 1]


def test_a_graded_run_takes_precedence_over_its_ungraded_duplicate(save, tmp_path):
    content = build_one_trial_run(1, 0)
    ungraded = [simulation | {"reward_info": None} for simulation in content["simulations"]]
    save(content | {"simulations": ungraded}, "a.json")
    save(content, "b.json")
    assert tl.summary(tl.load(tmp_path))["estimate"].to_list() == [0.5]
