import json

import pytest

import taulens as tl
from builders import build_action, build_one_trial_run, build_task


def compute_usage_per_user_action(path):
    """Return the turns and the dollars per user action, from the raw JSON of a run."""
    content = json.loads(path.read_bytes())
    action_counts = {
        definition["id"]: sum(
            gold["requestor"] == "user" for gold in definition["evaluation_criteria"]["actions"]
        )
        for definition in content["tasks"]
    }
    simulations = [record for record in content["simulations"] if action_counts[record["task_id"]]]
    turns = sum(
        message["role"] != "tool" for record in simulations for message in record["messages"]
    )
    dollars = sum(record["agent_cost"] + record["user_cost"] for record in simulations)
    return turns / sum(action_counts.values()), dollars / sum(action_counts.values())


def test_coordination_is_the_extra_usage_per_user_action(data):
    dual_turns, dual_dollars = compute_usage_per_user_action(data / "study/gpt-4.1_telecom.json")
    solo_turns, solo_dollars = compute_usage_per_user_action(
        data / "study/gpt-4.1_telecom-solo.json"
    )
    frame = tl.coordination(tl.load(data / "study"))
    estimates = {
        (agent, measure): value
        for agent, measure, value in frame["agent_label", "measure", "estimate"].rows()
    }
    assert estimates["gpt-4.1", "turns"] == pytest.approx(dual_turns - solo_turns)
    assert estimates["gpt-4.1", "dollars"] == pytest.approx(dual_dollars - solo_dollars)
    assert estimates["ft:gpt-4.1:tau2-full-sft", "dollars"] is None


def test_coordination_requires_tasks_with_user_actions(save, tmp_path):
    for mode in ("default", "solo"):
        save(
            build_one_trial_run(1, mode=mode)
            | {"tasks": [build_task("t0", [build_action("refund")])]},
            f"{mode}.json",
        )
    assert tl.coordination(tl.load(tmp_path)).is_empty()
