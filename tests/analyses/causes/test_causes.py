import json

import pytest

import taulens as tl
from builders import (
    INFRA,
    build_action,
    build_call_message,
    build_message,
    build_one_trial_run,
    build_run,
    build_task,
    build_tool_result,
)

CANCEL = ("cancel_pending_order", {"order_id": "#1", "reason": "mistake"})
ADDRESS = ("modify_user_address", {"user_id": "u1", "city": "Lima"})


def build_failure(gold, calls, *, domain="retail", reward_info=None, **criteria):
    """Build a run of one failed task. A call is a tool, its arguments and optionally its result."""
    run = build_run({"t": [0]}, domain=domain)
    actions = [build_action(name, **arguments) for name, arguments in gold]
    run["tasks"] = [build_task("t", actions, **criteria)]
    messages = [build_message("assistant", "Hello."), build_message("user", "Help me.")]
    for index, (name, arguments, *result) in enumerate(calls):
        messages.append(build_call_message("assistant", name, str(index), **arguments))
        messages.append(build_tool_result(next(iter(result), "Done."), str(index)))
    checks = reward_info or {"db_check": {"db_match": False}}
    run["simulations"][0] |= {"messages": messages, "reward_info": {"reward": 0, **checks}}
    return run


def replace_arguments(call, **arguments):
    return call[0], call[1] | arguments


def list_findings(study):
    findings = tl.diagnose_failures(study, per_simulation=True)
    return findings["cause", "argument", "turn"].rows()


@pytest.mark.parametrize(
    ("gold", "calls", "expected"),
    [
        ([CANCEL], [], [("missing_write", None, None)]),
        ([], [CANCEL], [("extra_write", None, 2)]),
        ([CANCEL], [replace_arguments(CANCEL, reason="late")], [("wrong_argument", "reason", 2)]),
        ([CANCEL], [replace_arguments(CANCEL, order_id="#2")], [("wrong_record", "order_id", 2)]),
        (
            [CANCEL],
            [("return_delivered_order_items", {"order_id": "#1"})],
            [("wrong_tool", None, 2)],
        ),
        (
            [CANCEL],
            [(*replace_arguments(CANCEL, reason="x"), "Error: invalid")],
            [("write_error", None, 2)],
        ),
        ([CANCEL], [CANCEL], [("unexplained", None, None)]),
        # Only the last address counts, and a refused call changes nothing.
        (
            [ADDRESS],
            [ADDRESS, replace_arguments(ADDRESS, city="Oslo")],
            [("wrong_argument", "city", 4)],
        ),
        (
            [ADDRESS, CANCEL],
            [
                replace_arguments(ADDRESS, city="Oslo"),
                ADDRESS,
                (*replace_arguments(CANCEL, order_id="#2"), "Error: no"),
            ],
            [("missing_write", None, None)],
        ),
        # The gold write restates the record, so omitting it is no cause.
        (
            [ADDRESS, CANCEL],
            [("get_user_details", {"user_id": "u1"}, '{"user_id": "u1", "city": "Lima"}')],
            [("missing_write", None, None)],
        ),
        (
            [("modify_pending_order_items", {"order_id": "#1", "new_item_ids": ["a", "b"]})],
            [("modify_pending_order_items", {"order_id": "#1", "new_item_ids": ["b", "a"]})],
            [("item_order", "new_item_ids", 2)],
        ),
    ],
)
def test_writes_are_aligned_with_the_gold_writes(load_runs, gold, calls, expected):
    assert list_findings(load_runs(build_failure(gold, calls))) == expected


def test_a_transcript_marks_the_turn_with_both_values(load_runs):
    study = load_runs(build_failure([CANCEL], [replace_arguments(CANCEL, reason="<b>late")]))
    transcript = tl.show(study, cause="wrong_argument")
    lines = repr(transcript).splitlines()
    assert lines[-3].lstrip().startswith("2 ")
    assert lines[-2].endswith("reason (agent): expected mistake, actual <b>late.")
    assert "actual &lt;b&gt;late." in transcript._repr_html_()


def test_a_dispatched_call_is_that_of_the_inner_tool(load_runs):
    def build_dispatched_call(**arguments):
        inner = {"agent_tool_name": "close_debit_card_4721", "arguments": json.dumps(arguments)}
        return "call_discoverable_agent_tool", inner

    gold, call = (
        build_dispatched_call(card_id="c", reason="lost"),
        build_dispatched_call(reason="stolen", card_id="c"),
    )
    study = load_runs(build_failure([gold], [call], domain="banking_knowledge"))
    findings = tl.diagnose_failures(study, per_simulation=True)
    assert findings["tool", "argument", "actual"].rows() == [
        ("close_debit_card_4721", "reason", "stolen")
    ]


def test_banking_arguments_without_effect_are_no_findings(save):
    give = ("give_discoverable_user_tool", {"discoverable_tool_name": "get_referral_link"})
    close = ("close_bank_account_7392", {"account_id": "a"})
    calls = [
        replace_arguments(give, arguments="{}"),
        replace_arguments(close, waive_early_closure_fee=False),
        ("submit_referral", {"user_id": "u"}, "Failed to submit referral."),
    ]
    run = build_failure([give, close], calls, domain="banking_knowledge")
    assert list_findings(tl.load(save(run))) == [("unexplained", None, None)]


def test_an_action_check_is_explained_only_by_its_compared_arguments(save):
    gold = ("transfer_to_human_agents", {"reason": "fraud", "summary": ""})
    call = replace_arguments(gold, reason="other", summary="Text.")
    run = build_failure([gold], [call], domain="banking_knowledge", reward_basis=["ACTION"])
    [action] = run["tasks"][0]["evaluation_criteria"]["actions"]
    action["compare_args"] = ["reason"]
    checks = [{"action": action, "action_match": False}]
    run["simulations"][0]["reward_info"] = {"reward": 0, "action_checks": checks}
    assert list_findings(tl.load(save(run))) == [("wrong_argument", "reason", 2)]


def test_a_custom_domain_needs_its_tool_types_and_uses_declared_rules(save):
    toggle = ("toggle_light", {})
    path = save(build_failure([toggle], [toggle, toggle], domain="home"))
    assert list_findings(tl.load(path)) == [("unexplained", None, None)]
    types = save("tool,mutates_state\ntoggle_light,true", "types.csv")
    assert list_findings(tl.load(path, tool_types=types)) == [("extra_write", None, 4)]
    rules = save('version = 1\n[domains.home]\ntoggle_tools = ["toggle_light"]', "rules.toml")
    assert list_findings(tl.load(path, tool_types=types, rules=rules)) == [
        ("missing_write", None, None)
    ]
    study = tl.load(save('tool_types = "types.csv"\nrules = "rules.toml"', "study.toml"))
    assert "missing_write in toggle_light" in str(tl.show(study, task="t"))
    assert "rules.toml" in study.inputs
    with pytest.raises(tl.InputError, match="unknown field `toggles`"):
        tl.load(path, rules=save("version = 1\n[domains.home]\ntoggles = []", "bad.toml"))


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        (
            ["reset_apn_settings"],
            [
                ("reboot_device", True),
            ],
        ),
        (
            ["reboot_device", "reset_apn_settings", "reboot_device", "toggle_airplane_mode"],
            [("toggle_airplane_mode", None)],
        ),
        ([], [("reset_apn_settings", False)]),
    ],
)
def test_a_telecom_fix_is_followed_through_the_writes(load_runs, calls, expected):
    assertion = {"func_name": "assert_can_send_mms"}
    run = build_failure(
        [("reset_apn_settings", {}), ("reboot_device", {})],
        [(name, {}) for name in calls],
        domain="telecom",
        reward_info={"env_assertions": [{"env_assertion": assertion, "met": False}]},
        env_assertions=[assertion],
        reward_basis=["ENV_ASSERTION"],
    )
    run["simulations"][0]["messages"][0]["content"] = "Please restart the phone."
    findings = tl.diagnose_failures(load_runs(run), per_simulation=True)
    assert findings["tool", "mentioned"].rows() == expected


def test_rates_follow_the_rule_for_errors_and_a_run_without_failures_has_no_row(load_runs):
    study = load_runs(build_one_trial_run(1, 1, 0, INFRA), build_one_trial_run(1, agent="b"))
    rates = [tl.diagnose_failures(study, infra_errors=rule) for rule in ("fail", "drop")]
    assert rates[0]["cause", "estimate"].rows() == [
        ("early_termination", 0.25),
        ("unexplained", 0.25),
    ]
    assert rates[1]["cause", "estimate"].rows() == [("unexplained", pytest.approx(1 / 3))]
    with pytest.warns(tl.TaulensWarning, match="No scored conversation failed"):
        assert tl.diagnose_failures(study.filter(agent="b")).is_empty()


def test_a_gap_is_not_split_if_one_side_has_no_messages(load_runs):
    solo = build_failure([CANCEL], []) | {
        "info": build_run({}, domain="retail", mode="solo")["info"]
    }
    solo["simulations"][0]["messages"] = []
    [row] = tl.split_gaps_by_cause(load_runs(build_failure([CANCEL], []), solo)).to_dicts()
    assert row["estimate"] is None
    assert "holds no messages" in row["notes"]
