import msgspec
import pytest

from builders import build_action
from taulens.grading.signal import classify_task
from taulens.grading.tasks import GREETING, Criteria
from taulens.grading.weak_checks import find_weak_checks

WRITES = {"refund": True, "get_order": False, "transfer_to_human_agents": False}
ASSERTIONS = [{"func_name": "is_fixed"}]


def build_criteria(basis, actions=None, **checks):
    calls = None if actions is None else [build_action(name) for name in actions]
    return msgspec.convert({"reward_basis": basis.split(), "actions": calls, **checks}, Criteria)


@pytest.mark.parametrize(
    ("criteria", "signal_class", "do_nothing"),
    [
        (None, "no_criteria", "passes"),
        (build_criteria("DB", ["get_order", "refund"]), "must_act", "fails"),
        (build_criteria("DB", ["unknown_tool", "refund"]), "must_act", "fails"),
        (build_criteria("ACTION", ["get_order"]), "must_act", "fails"),
        (
            build_criteria("ENV_ASSERTION", ["refund"], env_assertions=ASSERTIONS),
            "assert_only",
            "fails",
        ),
        (build_criteria("DB COMMUNICATE", [], communicate_info=["327"]), "say_only", "fails"),
        (build_criteria("DB COMMUNICATE", [], communicate_info=["help"]), "say_only", "passes"),
        (build_criteria("DB NL_ASSERTION", [], nl_assertions=["Is kind."]), "judge_only", "judge"),
        (build_criteria("DB", ["get_order"]), "abstain", "passes"),
        (build_criteria("DB", []), "abstain", "passes"),
        (build_criteria("DB", None, env_assertions=[]), "abstain", "passes"),
        (build_criteria("DB", None), "vacuous", "passes"),
        (
            build_criteria("COMMUNICATE", ["refund"], nl_assertions=["Is kind."]),
            "vacuous",
            "passes",
        ),
        (build_criteria("DB", ["cancel_everything"]), "undetermined", "undetermined"),
    ],
)
def test_a_task_gets_the_first_applicable_class(criteria, signal_class, do_nothing):
    signal = classify_task(criteria, [GREETING], WRITES)
    assert (signal.signal_class, signal.do_nothing) == (signal_class, do_nothing)


def test_zero_signal_and_doing_nothing_are_different_measures():
    read_only = classify_task(build_criteria("DB", ["get_order"]), [], WRITES)
    communicate_only = classify_task(
        build_criteria("COMMUNICATE", [], communicate_info=["327"]), [], WRITES
    )
    assert (read_only.zero_signal, read_only.do_nothing) == (False, "passes")
    assert (communicate_only.zero_signal, communicate_only.do_nothing) == (True, "fails")


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("4", ["too-short"]),
        ("1,000", ["never-matches"]),
        ("Help", ["in-greeting"]),
        ("1000", []),
        ("退", []),
    ],
)
def test_ineffective_required_strings_are_reported(text, kinds):
    weak_checks = find_weak_checks(
        build_criteria("COMMUNICATE", communicate_info=[text]), [GREETING]
    )
    assert [check.kind for check in weak_checks] == kinds


def test_checks_outside_the_basis_and_empty_components_are_reported():
    criteria = build_criteria("DB COMMUNICATE", ["refund"], env_assertions=ASSERTIONS * 2)
    assert [(c.kind, c.component, c.n_checks) for c in find_weak_checks(criteria, [])] == [
        ("inert", "ENV_ASSERTION", 2),
        ("nothing-to-check", "COMMUNICATE", 0),
    ]
