import pytest

import taulens as tl
from builders import INFRA, build_action, build_one_trial_run, build_run, build_task
from taulens.core.errors import TaulensWarning


@pytest.fixture
def run_ablation(load_runs):
    return lambda *runs, **options: tl.ablation(load_runs(*runs), **options)


def test_public_solo_gaps_match_the_reference_values(data):
    gaps = tl.ablation(tl.load(data / "study"))
    columns = ("baseline_estimate", "estimate", "n_tasks", "n_gained", "n_lost", "p_value")
    fine_tune, base = gaps.select(*columns, "p_adjusted").rows()
    assert base == pytest.approx((18 / 40, 2 / 40, 40, 13, 11, 0.8388, 0.8388), abs=1e-4)
    assert fine_tune == pytest.approx((30 / 40, 4 / 40, 40, 7, 3, 0.3438, 0.6875), abs=1e-4)
    assert all("solo had 100 steps and default 200; no " in text for text in gaps["confounds"])
    assert ["commit" in text for text in gaps["confounds"]] == [False, True]


def test_every_mode_is_compared_with_the_default_at_every_k(run_ablation):
    outcomes = {
        "default": [1, 0],
        "solo": [1, 1],
        "oracle-plan": [0, 0],
        "oracle-plan-solo": [1, 0],
    }
    gaps = run_ablation(*(build_run({"a": trials}, mode=mode) for mode, trials in outcomes.items()))
    assert gaps.select("mode", "k", "estimate").rows() == [
        ("solo", 1, 0.5),
        ("solo", 2, 1.0),
        ("oracle-plan", 1, -0.5),
        ("oracle-plan", 2, 0.0),
        ("oracle-plan-solo", 1, 0.0),
        ("oracle-plan-solo", 2, 0.0),
    ]
    assert set(gaps["confounds"]) == {""}


def test_other_agents_and_domains_are_not_paired(run_ablation):
    others = build_one_trial_run(1, agent="b"), build_one_trial_run(1, domain="bank")
    with pytest.warns(TaulensWarning, match="agent-a/shop/solo: No default-mode run"):
        assert run_ablation(build_one_trial_run(1, mode="solo"), *others).is_empty()


def test_only_shared_tasks_with_equal_criteria_are_paired(run_ablation):
    solo = build_run({"b": [1], "c": [1], "d": [1]}, mode="solo")
    solo["tasks"][1] = build_task("c", [build_action("other")])
    [row] = run_ablation(build_run({"a": [1], "b": [0], "c": [1]}), solo).to_dicts()
    assert (row["baseline_estimate"], row["estimate"], row["n_tasks"]) == (0, 1, 1)
    assert "1 task graded by different criteria" in row["notes"]
    assert "1 task of default" in row["notes"]
    assert "1 task of solo" in row["notes"]


def test_k_is_limited_by_the_paired_tasks_alone(run_ablation):
    gaps = run_ablation(
        build_run({"a": [1, 1, 1], "b": [1]}), build_run({"a": [1, 0]}, mode="solo")
    )
    assert gaps.select("k", "estimate").rows() == [(1, -0.5), (2, -1.0)]
    assert gaps["partial"].all()


def test_tied_baselines_are_each_compared(run_ablation):
    gaps = run_ablation(
        build_one_trial_run(1), build_one_trial_run(0), build_one_trial_run(1, mode="solo")
    )
    assert gaps["estimate"].to_list() == [0, 1]
    assert all("2 runs could be the baseline" in notes for notes in gaps["notes"])


def test_a_baseline_with_the_same_settings_is_preferred_with_a_note(run_ablation):
    arguments = {"temperature": 1}
    [row] = run_ablation(
        build_one_trial_run(1),
        build_one_trial_run(0, args=arguments),
        build_one_trial_run(1, mode="solo", args=arguments),
    ).to_dicts()
    assert row["estimate"] == 1
    assert "Not used as baseline" in row["notes"]


def test_an_absent_argument_differs_from_a_set_one(run_ablation):
    [confounds] = run_ablation(
        build_one_trial_run(1), build_one_trial_run(1, mode="solo", args={"seed": None})
    )["confounds"]
    assert confounds == "Agent argument seed: null in solo, not set in default."


def test_a_lower_limit_that_was_reached_is_counted(run_ablation):
    solo = build_one_trial_run(0, 1, mode="solo", max_steps=30)
    solo["simulations"][0]["termination_reason"] = "max_steps"
    [confounds] = run_ablation(build_one_trial_run(1, 1), solo)["confounds"]
    assert "solo had 30 steps and default 200; 1 solo conversation reached the limit" in confounds


def test_the_rule_for_infra_errors_applies_to_pairs(run_ablation):
    runs = build_one_trial_run(1, 1), build_one_trial_run(1, INFRA, mode="solo")
    assert run_ablation(*runs).select("estimate", "n_tasks").row(0) == (-0.5, 2)
    assert run_ablation(*runs, infra_errors="drop").select("estimate", "n_tasks").row(0) == (0, 1)


def test_holm_adjusts_within_each_k(run_ablation):
    def build_pair(name):
        task_ids = "abcdef"
        return [
            build_run(dict.fromkeys(task_ids, (0, 0)), agent=name),
            build_run(dict.fromkeys(task_ids, (1, 1)), agent=name, mode="solo"),
        ]

    gaps = run_ablation(*build_pair("x"), *build_pair("y"))
    assert gaps.select("p_value", "p_adjusted").rows() == [(2 / 64, 4 / 64)] * 4
