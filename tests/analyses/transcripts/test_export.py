import json

import pytest

import taulens as tl
from builders import INFRA, build_call_message, build_message, build_run, build_tool_result

OUTCOMES = {"a": [1, 0], "b": [1, 1], "c": [INFRA, 0]}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--outcome", "fail"], "a\nc\n"),
        (["--outcome", "error"], "c\n"),
        (["--cause", "early_termination"], "c\n"),
        (["--outcome", "pass", "--condition", "trial = 1 -- second"], "b\n"),
    ],
)
def test_task_ids_meet_every_criterion(save, cli, options, expected):
    result = cli("export", save(build_run(OUTCOMES)), "--format", "task-ids", *options)
    assert (result.stdout, result.stderr) == (expected, "")


def test_exported_results_load_again_without_credentials(load_runs, save):
    study = load_runs(build_run(OUTCOMES, args={"api_key": "sk-" + "x1" * 20}))
    text = tl.export_conversations(study, outcome="pass")
    assert "x1x1" not in text
    exported = tl.load(save(text, "export.json"))
    assert exported.simulations["task_id", "trial"].rows() == [("a", 0), ("b", 0), ("b", 1)]
    assert exported.runs["partial"].item()


def test_a_chat_record_has_only_what_the_agent_saw(load_runs):
    run = build_run({"a": [1]})
    run["simulations"][0]["messages"] = [
        build_message("assistant", "Hi"),
        build_call_message("user", "check_phone", "u"),
        build_tool_result("No signal.", "u"),
        build_message("user", "It is broken."),
        build_call_message("assistant", "refund", "r", order="a"),
        build_tool_result("Refunded.", "r"),
    ]
    call = {"name": "refund", "arguments": '{"order":"a"}'}
    assert json.loads(tl.export_conversations(load_runs(run), format="chat"))["messages"] == [
        {"role": "system", "content": "Be kind."},
        {"role": "assistant", "content": "Hi"},
        {"role": "user", "content": "It is broken."},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"id": "call_4_0", "type": "function", "function": call}],
        },
        {"role": "tool", "tool_call_id": "call_4_0", "content": "Refunded."},
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "requires one run"),
        ({"format": "task-ids"}, "one domain and language"),
        ({"cause": "typo"}, "`cause` must be one of missing_write"),
        ({"condition": "false"}, "No conversation meets"),
    ],
)
def test_an_ambiguous_or_empty_selection_is_refused(load_runs, options, message):
    study = load_runs(build_run(OUTCOMES), build_run(OUTCOMES, domain="bank"))
    with pytest.raises(tl.InputError, match=message):
        tl.export_conversations(study, **options)
