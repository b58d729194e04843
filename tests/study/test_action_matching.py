import taulens as tl
from builders import build_call_message, build_one_trial_run
from taulens.study.action_matching import match_gold_actions


def test_matching_from_messages_reproduces_every_stored_verdict(data):
    actions = match_gold_actions(tl.load(data / "study", data / "runs", data / "submissions"))
    stored = actions.drop_nulls("met_as_stored")
    assert stored.height > 2000
    assert stored["met"].to_list() == stored["met_as_stored"].to_list()


def test_arguments_are_compared_by_value_and_invalid_json_matches_nothing(save):
    content = build_one_trial_run(1, 1, 1)
    texts = ['{ "order" :  "t0" }', '{"order": "another"}', "{not json"]
    for simulation, text in zip(content["simulations"], texts, strict=True):
        simulation["messages"] = [build_call_message("assistant", "refund")]
        simulation["messages"][0]["tool_calls"][0]["arguments"] = text
    actions = match_gold_actions(tl.load(save(content)))
    assert actions["task_id", "met"].rows() == [("t0", True), ("t1", False), ("t2", False)]
