import taulens as tl
from builders import (
    build_action,
    build_call_message,
    build_one_trial_run,
    build_run,
    build_task,
    build_tool_result,
)


def test_a_pass_is_idle_unless_a_write_succeeded(save, tmp_path):
    content = build_one_trial_run(1, 1, 1, 1, domain="retail")
    calls = [
        ("get_order_details", False),
        ("unknown_tool", False),
        ("cancel_pending_order", True),
        ("cancel_pending_order", False),
    ]
    for simulation, (tool, is_error) in zip(content["simulations"], calls, strict=True):
        simulation["messages"] = [
            build_call_message("assistant", tool),
            build_tool_result("", error=is_error),
        ]
    save(content, "a.json")
    save(build_one_trial_run(0, agent="b", domain="retail"), "b.json")
    counts = tl.idle_passes(tl.load(tmp_path))
    assert counts["agent", "n_passed", "n_idle", "n_unknown"].rows() == [
        ("agent-a", 4, 2, 1),
        ("b", 0, 0, 0),
    ]
    assert tl.findings.idle_passes(counts) == [
        "Of 3 passes, 2 changed no state. For 1 more, the record does not tell."
    ]


def test_unreached_tools_issues_and_personas_are_listed(save):
    task_id = "[mms_issue]bad_vpn[PERSONA:Easy]"
    content = build_run({task_id: [1]}, domain="telecom")
    content["tasks"] = [build_task(task_id, [build_action("disconnect_vpn", "user")])]
    content["simulations"][0]["messages"] = [
        build_call_message("user", "toggle_data"),
        build_tool_result("On"),
    ]
    names = dict(tl.unreached(tl.load(save(content))).group_by("kind").agg("name").rows())
    assert names["missing-persona"] == ["Hard", "None"]
    assert len(names["missing-issue"]) == 18
    assert set(names["unneeded-write"]) - set(names["uncalled-tool"]) == {"toggle_data"}
    assert "disconnect_vpn" in set(names["uncalled-tool"]) - set(names["unneeded-write"])


def test_tools_of_unknown_type_are_listed_first(save, tmp_path):
    content = build_one_trial_run(1)
    content["simulations"][0]["messages"] = [
        build_call_message("assistant", "search"),
        build_tool_result(""),
    ]
    save(content)
    save("tool,mutates_state\nrefund,true\n", "tool-types.csv")
    assert tl.tool_types(tl.load(tmp_path)).rows() == [
        ("shop", "search", None, None),
        ("shop", "refund", True, "tool-types.csv"),
    ]
