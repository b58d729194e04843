import taulens as tl
from builders import build_action, build_run, build_task
from taulens.study.task_features import build_task_features

TELECOM_ID = "[mms_issue]bad_vpn|data_mode_off[PERSONA:Hard]"


def test_each_feature_is_derived_or_null(save):
    tasks = [
        build_task(
            TELECOM_ID, [build_action("toggle_data", "user"), build_action("get_customer_by_id")]
        ),
        build_task("transfer", [build_action("transfer_to_human_agents")]),
        build_task("untyped", [build_action("unlisted_tool")]),
        build_task("empty", []),
    ]
    setup = {"func_name": "move", "arguments": {"abroad": True, "city": "Oslo"}}
    tasks[0]["initial_state"] = {"initialization_actions": [setup]}
    task_ids = [TELECOM_ID, "transfer", "untyped", "empty"]
    study = tl.load(
        save(build_run(dict.fromkeys(task_ids, (1, 0)), domain="telecom") | {"tasks": tasks}),
        save("task_id,reward\nundefined,1\n", "rewards.csv"),
    )
    features = build_task_features(study).drop("run").sort("task_id")
    assert features.to_dict(as_series=False) == {
        "task_id": [TELECOM_ID, "empty", "transfer", "undefined", "untyped"],
        "user_actions": [1, 0, 0, None, 0],
        "agent_actions": [1, 0, 1, None, 1],
        "all_actions": [2, 0, 1, None, 1],
        "writes": [1, 0, 0, None, None],
        "issues": [2, None, None, None, None],
        "intent": ["mms_issue", None, None, None, None],
        "persona": ["Hard", None, None, None, None],
        "is_transfer": [False, False, True, None, False],
        "issue": [["bad_vpn", "data_mode_off"], None, None, None, None],
        "setup_function": [["move", "move(abroad=true)"], [], [], None, []],
        "gold_tool": [
            ["get_customer_by_id", "toggle_data"],
            [],
            ["transfer_to_human_agents"],
            None,
            ["unlisted_tool"],
        ],
    }
