import pytest

import taulens as tl


def build_result(rewards, domain="airline", **fields):
    return {
        "domain": domain,
        "score": sum(rewards),
        "max_score": float(len(rewards)),
        "pass_rate": 100 * sum(rewards) / len(rewards),
        "task_rewards": {str(index): reward for index, reward in enumerate(rewards)},
    } | fields


def build_assessment(*results):
    return {"participants": {"agent": "agent-id"}, "results": list(results)}


def test_result_is_a_run_with_a_note_on_crashed_tasks(save):
    study = tl.load(save(build_assessment(build_result([1, 0, 1, 1]))))
    columns = ("agent", "domain", "estimate", "n_tasks")
    assert tl.summary(study)[columns].rows() == [("agent-id", "airline", 0.75, 4)]
    assert "crashed task as reward 0" in study.runs["notes"].item()
    assert "disagrees" not in study.runs["notes"].item()


def test_domains_are_runs_and_repeats_are_trials(save):
    results = [build_result([1, 0]), build_result([1], "retail"), build_result([1, 1])]
    study = tl.load(save(build_assessment(*results)))
    assert tl.summary(study).sort("domain", "k")["domain", "k", "estimate"].rows() == [
        ("airline", 1, 0.75),
        ("airline", 2, 0.5),
        ("retail", 1, 1.0),
    ]


@pytest.mark.parametrize(("second_duration", "expected_count"), [(12.5, 2), (13.5, 4)])
def test_repeat_with_an_equal_duration_is_a_copy(save, second_duration, expected_count):
    results = [build_result([1, 0], time_used=seconds) for seconds in (12.5, second_duration)]
    assert tl.load(save(build_assessment(*results))).simulations.height == expected_count


@pytest.mark.parametrize(
    "wrap",
    [dict, lambda result: [result], lambda result: {"participants": {}, "results": [result]}],
    ids=["object", "array", "unregistered"],
)
def test_result_without_a_participant_accepts_an_agent_name(save, wrap):
    study = tl.load(save(wrap(build_result([1, 0]))), agent="model-a")
    assert tl.summary(study)["agent", "estimate"].rows() == [("model-a", 0.5)]


def test_stated_totals_that_disagree_with_task_rewards_are_noted(save):
    result = build_result([1, 0], score=2, max_score=5, pass_rate=40)
    study = tl.load(save(build_assessment(result)))
    assert tl.summary(study)["estimate", "n_planned"].rows() == [(0.5, 5)]
    expected = "score is 2, not 1; max_score is 5, not 2; pass_rate is 40, not 50"
    assert expected in study.runs["notes"].item()


def test_result_without_task_rewards_is_noted(save):
    study = tl.load(save(build_assessment({"status": "started"}, build_result([1]))))
    assert "Left out: 1 result without task_rewards" in study.runs["notes"].item()


@pytest.mark.parametrize(
    ("task_rewards", "message"), [({}, "are empty"), ({"0": "passed"}, "task_rewards")]
)
def test_unusable_task_rewards_are_rejected(save, task_rewards, message):
    with pytest.raises(tl.InputError, match=message):
        tl.load(save(build_assessment(build_result([1], task_rewards=task_rewards))))
