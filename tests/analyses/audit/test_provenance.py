import pytest

import taulens as tl
from builders import build_run


@pytest.fixture
def study(save):
    """Runs `a` and `b` differ only in the agent. `c` has another ticket, policy and step limit."""
    outcomes = {"x": [1], "y": [0]}
    changed = build_run(outcomes, agent="c", max_steps=50)
    changed["tasks"][0]["ticket"] = "Hurry."
    changed["info"]["environment_info"]["policy"] = "Be firm."
    contents = [build_run(outcomes, agent="a"), build_run(outcomes, agent="b"), changed]
    return tl.load(save(content, f"{index}.json") for index, content in enumerate(contents))


def test_fingerprints_separate_grading_from_text(study):
    runs = tl.identity(study)
    for column in ("tasks_hash", "policy_hash"):
        assert runs[column].is_unique().to_list() == [False, False, True]
    assert (runs["contract_hash"].n_unique(), runs["contract_hash"].null_count()) == (1, 0)


def test_comparability_names_each_difference(study):
    reasons = "wording of 1 task\npolicy\nstep limit"
    assert tl.comparability(study)["comparable", "reasons"].rows() == [
        (True, ""),
        (False, reasons),
        (False, reasons),
    ]


def test_a_diff_lists_changed_and_equal_parts(study):
    assert tl.diff(study.select("a"), study.select("c")).rows() == [
        ("tasks", None, "same", None),
        ("grading", None, "same", None),
        ("wording", "x", "changed", "ticket"),
        ("policy", None, "removed", "Be kind."),
        ("policy", None, "added", "Be firm."),
        ("setting", "agent", "changed", "a → c"),
        ("setting", "max_steps", "changed", "200 → 50"),
    ]


def test_a_diff_names_the_side_that_has_several_runs(study):
    with pytest.raises(tl.InputError, match="`after` must be one run"):
        tl.diff(study.select("a"), study)


def test_the_audit_table_lists_a_reordered_frame_by_severity(study):
    findings = tl.audit(study).remove(check="repeated-conversation")
    findings = findings.select("check", "severity", "message", "status").reverse()
    assert [row[:2] for row in tl.layouts.audit(findings).rows] == [
        ["warning", "policy-drift"],
        ["note", "task-drift"],
    ]
