import json

import pytest

import taulens as tl
from builders import (
    build_action,
    build_call_message,
    build_message,
    build_one_trial_run,
    build_task,
    build_tool_result,
)


def build_run_with_messages(*messages, **fields):
    content = build_one_trial_run(1)
    content["simulations"][0] |= {"messages": messages, **fields}
    return content


def test_every_sql_column_is_documented(save):
    study, columns = tl.load(save(build_one_trial_run(1))), tl.tables()
    assert columns["table"].unique(maintain_order=True).to_list()[:8] == [
        "runs",
        "tasks",
        "gold_actions",
        "simulations",
        "messages",
        "tool_calls",
        "checks",
        "reviews",
    ]
    for (table,), documented in columns.group_by("table"):
        assert study.sql(f"from {table}").columns == documented["column"].to_list()


@pytest.mark.parametrize("name", ["study/ft-gpt-4.1_telecom.json", "runs/v1.0-mock/results.json"])
def test_tables_match_the_json_of_a_real_run(data, name):
    simulations = json.loads((data / name).read_bytes())["simulations"]
    messages = [
        (simulation, message) for simulation in simulations for message in simulation["messages"]
    ]
    study = tl.load(data / name)

    stored = study.sql("select simulation_id, turn, role, content from messages").rows()
    assert set(stored) == {
        (simulation["id"], message["turn_idx"], message["role"], message["content"])
        for simulation, message in messages
    }

    results = {
        message["id"]: (message["content"], message["error"])
        for _, message in messages
        if message["role"] == "tool"
    }
    calls = study.sql("select call_id, name, arguments, side, result, error from tool_calls")
    sides = {"assistant": "agent", "user": "user"}
    assert {row[0]: (row[1], json.loads(row[2]), *row[3:]) for row in calls.rows()} == {
        tool_call["id"]: (
            tool_call["name"],
            tool_call["arguments"],
            sides[message["role"]],
            *results[tool_call["id"]],
        )
        for _, message in messages
        for tool_call in message.get("tool_calls") or []
    }

    prompt_tokens = sum(
        message["usage"]["prompt_tokens"]
        for _, message in messages
        if message["role"] == "user" and message["usage"]
    )
    assert study.simulations["user_prompt_tokens"].sum() == prompt_tokens
    assert study.simulations["n_turns"].sum() == sum(
        message["role"] != "tool" for _, message in messages
    )
    checks = [
        check
        for simulation in simulations
        for check in simulation["reward_info"]["action_checks"] or []
    ]
    counts = study.sql("select count(*), sum(met::int) from checks where component = 'ACTION'")
    assert counts.row(0) == (len(checks), sum(check["action_match"] for check in checks))


def build_two_calls(first_id, second_id):
    calls = [{"id": first_id, "name": "first"}, {"id": second_id, "name": "second"}]
    return {"role": "assistant", "tool_calls": calls}


@pytest.mark.parametrize(
    "messages",
    [
        [build_two_calls("a", "b"), build_tool_result("2", "b"), build_tool_result("1", "a")],
        [build_two_calls("a", "b"), build_message("tool", "1"), build_message("tool", "2")],
        [build_two_calls("a", "a"), build_tool_result("1", "a"), build_tool_result("2", "a")],
        [
            build_two_calls("", ""),
            {"role": "tool", "tool_messages": [build_tool_result("1"), build_tool_result("2")]},
        ],
    ],
    ids=["out of order", "trimmed", "repeated id", "bundled"],
)
def test_each_call_is_matched_to_its_result(save, messages):
    calls = tl.load(save(build_run_with_messages(*messages))).sql(
        "select name, result from tool_calls"
    )
    assert sorted(calls.rows()) == [("first", "1"), ("second", "2")]


def test_a_missing_result_or_error_flag_is_null(save):
    content = build_run_with_messages(
        build_call_message("user", "a"),
        build_message("tool", "ok"),
        build_call_message("assistant", "b"),
    )
    calls = tl.load(save(content)).sql("select side, result, error from tool_calls order by turn")
    assert calls.rows() == [("user", "ok", None), ("agent", None, None)]


def test_gold_actions_default_to_the_agent(save):
    content = build_one_trial_run(1)
    content["tasks"] = [build_task("t0", [{"name": "get_order"}, build_action("tap", "user", x=1)])]
    study = tl.load(save(content))
    assert study.gold_actions.select("side", "arguments").rows() == [
        ("agent", "{}"),
        ("user", '{"x":1}'),
    ]
    assert study.tasks.select("n_agent_actions", "n_user_actions").row(0) == (1, 1)


def test_checks_outside_the_reward_basis_do_not_gate(data):
    study = tl.load(data / "study/gpt-4.1_telecom.json")
    gating = study.sql("select distinct component from checks where gating order by 1")
    assert gating["component"].to_list() == ["ACTION", "ENV_ASSERTION"]


@pytest.mark.parametrize(
    ("review", "expected"),
    [
        ({"summary": "Fine.", "errors": [], "cost": 0.1}, (True, False)),
        ({"summary": "Bad.", "user_error": True, "errors": [{"source": "user"}]}, (True, True)),
        ({"summary": "", "user_error": False, "errors": [], "cost": None}, (False, None)),
        ({"errors": [{"reasoning": "Failed to parse LLM response: x"}], "cost": 1}, (False, None)),
    ],
)
def test_a_failed_review_is_invalid_rather_than_error_free(save, review, expected):
    study = tl.load(save(build_run_with_messages(review=review)))
    assert study.sql("select valid, user_error from reviews").rows() == [expected]


def test_sql_accepts_parameters_and_returns_integer_sums(save):
    study = tl.load(save(build_one_trial_run(1, 1, 0)))
    total = study.sql("select sum(passed::int) from simulations where task_id != ?", ["'; --"])
    assert (total.item(), type(total.item())) == (2, int)
