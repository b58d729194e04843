from copy import deepcopy

import taulens as tl
from builders import build_action, build_one_trial_run, build_run, build_task, set_action_checks


def test_wrong_task_ids_leave_the_overall_score_and_nothing_per_task(data):
    study = tl.load(data / "submissions/toolorchestra")
    scores = tl.summary(study)
    assert scores["estimate"].to_list() == [28 / 50, 96 / 114]
    assert all("Wrong task ids" in notes for notes in scores["notes"])
    assert tl.task_scores(study).is_empty()
    for table in ("simulations", "messages", "tool_calls", "checks"):
        assert study.sql(f"from {table} join tasks using (run, task_id)").is_empty()


def test_all_other_public_runs_have_valid_task_ids(data):
    runs = tl.load(data / "study", data / "runs", data / "submissions").runs
    assert all(
        ("toolorchestra" in path) != valid for path, valid in runs["path", "task_ids_valid"].rows()
    )


def swap_graded_tasks(content):
    content = deepcopy(content)
    for simulation in content["simulations"]:
        set_action_checks(simulation, build_task({"a": "b", "b": "a"}[simulation["task_id"]]))
    return content


def test_wrong_task_ids_over_several_trials_give_only_the_pass_rate(save):
    [row] = tl.summary(
        tl.load(save(swap_graded_tasks(build_run({"a": [1, 1], "b": [1, 0]}))))
    ).to_dicts()
    assert (row["k"], row["estimate"], row["conf_low"], row["n_tasks"]) == (1, 0.75, None, 2)


def test_wrong_task_ids_give_no_ablation_estimate(save, tmp_path):
    save(swap_graded_tasks(build_run({"a": [1], "b": [0]})), "default.json")
    save(build_run({"a": [1], "b": [1]}, mode="solo"), "solo.json")
    [row] = tl.ablation(tl.load(tmp_path)).to_dicts()
    assert (row["estimate"], row["p_value"], row["n_tasks"]) == (None, None, 0)
    assert "Wrong task ids" in row["notes"]


def test_only_a_task_edited_after_grading_is_unpaired(save, tmp_path):
    content = build_one_trial_run(1, 1, 0)
    for simulation, definition in zip(content["simulations"], content["tasks"], strict=True):
        set_action_checks(simulation, definition)
    set_action_checks(content["simulations"][0], build_task("t0", [build_action("retired")]))
    save(content, "default.json")
    save(build_one_trial_run(1, 1, 1, mode="solo"), "solo.json")
    study = tl.load(tmp_path)
    assert study.runs["task_ids_valid"].all()
    assert tl.ablation(study).select("n_tasks", "n_left_out").row(0) == (2, 1)


def test_a_task_edited_to_match_another_leaves_task_ids_valid(save):
    content = build_one_trial_run(1, 1, 0)
    for simulation, definition in zip(content["simulations"], content["tasks"], strict=True):
        set_action_checks(simulation, definition)
    set_action_checks(content["simulations"][0], content["tasks"][1])
    assert tl.load(save(content)).runs["task_ids_valid"].all()


def test_ids_that_number_the_rows_of_several_trials_are_not_counted_as_tasks(save):
    content = build_run({str(n): [1, 0] for n in range(6)})
    for row, simulation in enumerate(content["simulations"]):
        set_action_checks(simulation, build_task(simulation["task_id"]))
        simulation["task_id"] = str(row)
    [row] = tl.summary(tl.load(save(content))).to_dicts()
    assert (row["estimate"], row["conf_low"], row["n_tasks"]) == (0.5, None, 6)
