import msgspec
import pytest

from builders import build_action, build_task
from taulens.grading.modes import infer_mode
from taulens.grading.tasks import Task, hash_actions, hash_grading, hash_task_text

PINNED_TASK = {
    "id": "a",
    "user_scenario": {"persona": "Terse.", "instructions": {"reason": "Refund.", "extra": None}},
    "evaluation_criteria": {
        "actions": [{"name": "refund", "arguments": {"amount": 2.0}}],
        "communicate_info": ["327"],
    },
}


def compute_fingerprint(content):
    return hash_grading(msgspec.convert(content, Task))


@pytest.mark.parametrize(
    ("agent", "user", "mode"),
    [
        ("llm_agent", "user_simulator", "default"),
        ("llm_agent_solo", "dummy_user", "solo"),
        ("llm_agent_gt", "user_simulator", "oracle-plan"),
        ("llm_agent_solo_gt", "dummy_user", "oracle-plan-solo"),
        ("my_agent", "dummy_user", "solo"),
        ("my_solo_agent", "user_simulator", "default"),
    ],
)
def test_the_mode_follows_from_the_implementations(agent, user, mode):
    assert infer_mode(agent, user) == mode


def test_defaults_key_order_and_task_text_do_not_change_the_fingerprint():
    minimal = build_task("a", [{"name": "pay", "arguments": {"x": 2, "y": "z"}}])
    explicit = build_task(
        "a",
        [
            {
                "name": "pay",
                "requestor": "assistant",
                "arguments": {"y": "z", "x": 2.0},
                "info": "hi",
            }
        ],
        communicate_info=[],
        reward_basis=["COMMUNICATE", "DB"],
    )
    assert compute_fingerprint(minimal) == compute_fingerprint(
        explicit | {"ticket": "Pay up.", "annotations": 1}
    )


@pytest.mark.parametrize(
    "modified_task",
    [
        build_task("a", [build_action("refund", order="b")]),
        build_task("a", reward_basis=["DB"]),
        build_task("a", communicate_info=["4"]),
        build_task("a") | {"initial_state": {"initialization_actions": [{"func_name": "lock"}]}},
        build_task("a") | {"user_tools": []},
    ],
)
def test_a_graded_field_changes_the_fingerprint(modified_task):
    assert compute_fingerprint(modified_task) != compute_fingerprint(build_task("a"))


def test_null_actions_differ_from_an_empty_list_as_they_disable_the_database_check():
    null_actions = {"id": "a", "evaluation_criteria": {"actions": None}}
    assert compute_fingerprint(null_actions) != compute_fingerprint(build_task("a", []))


def test_fingerprints_equal_those_of_release_0_1_0():
    """Users' manifests and releases.toml store these values."""
    decoded = msgspec.convert(PINNED_TASK, Task)
    assert hash_grading(decoded) == "8261759e567898b3"
    assert hash_task_text(decoded) == "8d5d8aae19cb59ab"
    assert hash_actions(decoded.gold_actions) == "0782406990e7dc34"
