import warnings

import pytest

import taulens as tl
from builders import INFRA, build_action, build_one_trial_run, build_run, build_task
from taulens.core.errors import TaulensWarning

NO_DEFAULT_RUN = "No default-mode run of the same agent, domain, language and tau2 version"


def build_user_action_run(*, turn_counts=(2, 2), **settings):
    """Build a run of two tasks, with one and three user actions."""
    content = build_one_trial_run(1, 0, **settings)
    content["tasks"] = [
        build_task("t0", [build_action("tap", "user")]),
        build_task("t1", [build_action("tap", "user")] * 3),
    ]
    for simulation, turn_count in zip(content["simulations"], turn_counts, strict=True):
        simulation["messages"] *= turn_count // 2
    return content


@pytest.fixture
def study_with_unpaired_runs(load_runs):
    return load_runs(
        build_user_action_run(),
        *(build_user_action_run(agent=agent, mode="solo") for agent in ("agent-a", "b", "c")),
    )


@pytest.mark.parametrize("name", ["ablation", "task_gaps", "coordination", "steepening"])
def test_an_analysis_of_modes_warns_about_unpaired_runs(study_with_unpaired_runs, name):
    with pytest.warns(TaulensWarning) as caught:
        frame = getattr(tl, name)(study_with_unpaired_runs)
    assert set(frame["run"]) == {"agent-a/shop/solo"}
    assert [str(warning.message) for warning in caught] == [
        f"b/shop/solo and c/shop/solo: {NO_DEFAULT_RUN} to pair with."
    ]


def test_a_pairing_has_one_note_per_unpaired_run(study_with_unpaired_runs):
    pairs = tl.mode_pairs(study_with_unpaired_runs)
    assert [(note.code, note.run) for note in pairs.notes] == [
        ("unpaired-run", "b/shop/solo"),
        ("unpaired-run", "c/shop/solo"),
    ]
    assert pairs.remark == f"{NO_DEFAULT_RUN} to pair with b/shop/solo and c/shop/solo."


def test_power_does_not_warn_about_unpaired_runs(study_with_unpaired_runs):
    with warnings.catch_warnings(action="error", category=TaulensWarning):
        plans = tl.power(study_with_unpaired_runs)
    assert plans["baseline_run", "run"].rows() == [
        ("agent-a/shop", "agent-a/shop/solo"),
        (None, "b/shop/solo"),
        (None, "c/shop/solo"),
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ablation", "No ablation: every run is in the default mode"),
        ("compare", "No comparison: pass --vary"),
        ("coordination", "no run is in solo mode"),
    ],
)
def test_an_empty_result_warns_that_there_is_nothing_to_pair(load_runs, name, message):
    with pytest.warns(TaulensWarning, match=message):
        assert getattr(tl, name)(load_runs(build_one_trial_run(1))).is_empty()


def test_compare_warns_about_an_unpaired_arm_but_not_about_the_inferred_baseline(load_runs):
    study = load_runs(
        build_one_trial_run(1, agent="a"),
        build_one_trial_run(1, agent="ab"),
        build_one_trial_run(1, agent="ab", mode="solo"),
    )
    with pytest.warns(TaulensWarning) as caught:
        gaps = tl.compare(study)
    assert gaps["baseline_run", "run", "notes"].rows() == [("a/shop", "ab/shop", "")]
    assert [str(warning.message) for warning in caught] == [
        "ab/shop/solo: No baseline of the same domain, mode and language to pair with."
    ]
    assert tl.run_pairs(study).remark.splitlines() == [
        "The baseline is a, as the shorter of the two agents' names.",
        "No baseline of the same domain, mode and language to pair with ab/shop/solo.",
    ]


@pytest.mark.parametrize(
    ("name", "reason"),
    [("task_gaps", "No task is scored in both"), ("coordination", "No paired task has a user")],
)
def test_a_pair_without_rows_is_named_in_a_warning(load_runs, name, reason):
    study = load_runs(build_run({"x": [1]}), build_run({"y": [1]}, mode="solo"))
    with pytest.warns(TaulensWarning, match=f"solo: Not compared with agent-a/shop. {reason}"):
        assert getattr(tl, name)(study).is_empty()


def test_an_explicit_infra_errors_overrides_the_rule_of_a_pairing(load_runs):
    study = load_runs(build_one_trial_run(1, 1), build_one_trial_run(1, INFRA, mode="solo"))
    failing, dropping = (tl.mode_pairs(study, infra_errors=rule) for rule in ("fail", "drop"))
    assert tl.task_gaps(study)["task_id"].to_list() == ["t1", "t0"]
    assert tl.task_gaps(dropping)["task_id"].to_list() == ["t0"]
    assert tl.task_gaps(failing, infra_errors="drop")["task_id"].to_list() == ["t0"]
    assert tl.task_gaps(dropping, infra_errors="fail")["task_id"].to_list() == ["t1", "t0"]


def test_invalid_arguments_name_the_keyword(load_runs):
    study = load_runs(build_one_trial_run(1))
    with pytest.raises(tl.InputError, match=r"`infra_errors` must be .*; got 'dorp'"):
        tl.mode_pairs(study, infra_errors="dorp")
    with pytest.raises(tl.InputError, match="`pairs` must be of type Pairing"):
        tl.gaps(study)
    with pytest.raises(tl.InputError, match="`arms` must be of type Study"):
        tl.compare(study, "b.json")


def test_coordination_divides_the_extra_turns_by_the_user_actions(load_runs):
    study = load_runs(
        build_user_action_run(turn_counts=(6, 14)), build_user_action_run(mode="solo")
    )
    frame = tl.coordination(study).select("measure", "dual_control", "solo", "estimate", "n_tasks")
    assert frame.rows() == [
        ("turns", 20 / 4, 4 / 4, 16 / 4, 2),
        ("tokens", None, None, None, 0),
        ("dollars", None, None, None, 0),
    ]
