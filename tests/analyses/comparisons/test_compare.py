import pytest

import taulens as tl
from builders import INFRA, build_action, build_one_trial_run, build_task


def test_public_fine_tune_gaps_match_the_reference_values(data):
    base, tuned = (tl.load(data / "study" / pattern) for pattern in ("gpt*", "ft*"))
    gaps = tl.compare(base, tuned)
    assert gaps.select("domain", "mode", "n_gained", "n_lost").rows() == [
        ("airline", "default", 6, 3),
        ("retail", "default", 6, 6),
        ("telecom", "default", 12, 0),
        ("telecom", "solo", 16, 2),
    ]
    assert gaps["p_value"].to_list() == pytest.approx([0.5078, 1, 0.000488, 0.001312], rel=1e-3)
    assert tl.compare(tl.load(data / "study")).drop("agent_order").equals(gaps.drop("agent_order"))


def test_the_tasks_gained_and_lost_are_listed(load_runs):
    before, after = (
        load_runs(build_one_trial_run(1, 0, 0, 1)),
        load_runs(build_one_trial_run(0, 1, 1, 1, agent="b"), directory="b"),
    )
    [row] = tl.compare(before, after).to_dicts()
    assert (row["estimate"], row["tasks_gained"], row["tasks_lost"]) == (0.25, "t1\nt2", "t0")
    assert (row["change"], row["confounds"]) == (
        "Agent model: b in the arm, agent-a in the baseline.",
        "",
    )
    tasks = tl.task_gaps(tl.run_pairs(before, after))
    assert tasks.select("task_id", "estimate").rows() == [
        ("t0", -1),
        ("t3", 0),
        ("t1", 1),
        ("t2", 1),
    ]


def test_two_runs_with_one_label_keep_separate_scores_and_messages(load_runs):
    pairs = tl.run_pairs(
        load_runs(build_one_trial_run(0, 0), directory="old"),
        load_runs(build_one_trial_run(1, 1), directory="new"),
    )
    assert tl.gaps(pairs).select("baseline_run", "run", "estimate").rows() == [
        ("agent-a/shop (old)", "agent-a/shop (new)", 1)
    ]
    counts = pairs.study.sql("select count(*) from messages group by run")
    assert counts.to_series().to_list() == [4, 4]


def test_shared_simulations_are_noted_as_not_independent(data):
    first, second = (tl.load(data / f"runs/same-run-{name}.json") for name in "ab")
    assert "share 20 simulations" in tl.compare(first, second)["notes"].item()


def test_a_changed_policy_on_the_same_tasks_can_be_compared_by_naming_both(data):
    original, revised = (
        tl.load(data / f"runs/airline-4x4{suffix}.json") for suffix in ("", "-tighter-policy")
    )
    gaps = tl.compare(original, revised)
    assert gaps["estimate"].to_list() == pytest.approx([0.125, 5 / 12 - 0.25, 0.0625, 0])
    assert "Policy: " in gaps["confounds"][0]


def test_equal_ids_of_unrelated_domains_are_not_paired(data):
    airline, retail = (tl.load(data / f"study/gpt-4.1_{d}.json") for d in ("airline", "retail"))
    with pytest.raises(tl.InputError, match="Cannot pair"):
        tl.compare(airline, retail, across_domains=True)


def test_groups_cross_domains_only_with_across_domains(load_runs):
    before = load_runs(build_one_trial_run(0), build_one_trial_run(0, agent="b"))
    after = load_runs(
        build_one_trial_run(1, domain="x"),
        build_one_trial_run(1, domain="x", agent="b"),
        directory="x",
    )
    with pytest.raises(tl.InputError, match="--across-domains"):
        tl.compare(before, after)
    gaps = tl.compare(before, after, across_domains=True)
    assert gaps["baseline_run"].to_list() == ["agent-a/shop", "b/shop"]


def test_telecom_workflow_pairs_with_telecom_unless_it_has_a_baseline(load_runs):
    runs = [
        build_one_trial_run(1, domain="telecom-workflow", mode="solo"),
        build_one_trial_run(1, domain="telecom"),
    ]
    assert "Domain: telecom-workflow in solo" in tl.ablation(load_runs(*runs))["confounds"].item()
    workflow_baseline = build_one_trial_run(0, domain="telecom-workflow")
    assert tl.ablation(load_runs(*runs, workflow_baseline))["estimate"].to_list() == [1]


def test_a_study_declares_a_baseline_with_many_arms(load_runs, save):
    outcomes = {"a": 0, "b": 1, "c": 1}
    load_runs(
        *(build_one_trial_run(*[outcome] * 7, agent=agent) for agent, outcome in outcomes.items())
    )
    config = '[[comparisons]]\nbaseline = "a"\narms = ["b/shop", { agent = "c" }]'
    gaps = tl.compare(tl.load(save(config, "study.toml")))
    assert gaps.select("run", "p_value", "p_adjusted").rows() == [
        ("b/shop", 2 / 128, 4 / 128),
        ("c/shop", 2 / 128, 4 / 128),
    ]
    with pytest.raises(tl.InputError, match="No run or agent is called 'z'"):
        tl.compare(tl.load(save(config.replace('"a"', '"z"'), "study.toml")))


def test_other_differences_are_listed_as_confounds(load_runs):
    arm = build_one_trial_run(1, 1, 0, agent="b", git_commit="abc")
    arm["info"]["user_info"]["llm"] = "user-b"
    arm["tasks"][0]["user_scenario"]["instructions"] = "Reworded."
    arm["tasks"][2] = build_task("t2", [build_action("other")])
    [row] = tl.compare(
        load_runs(build_one_trial_run(0, 1, 1)), load_runs(arm, directory="b")
    ).to_dicts()
    assert row["confounds"].splitlines() == [
        "User model: user-b in the arm, user-a in the baseline.",
        "Task wording: differs in 1 of the 2 paired tasks; "
        "on the others the gap in pass^1 is 0.0 points.",
        "Git commit: abc in the arm, unknown in the baseline.",
    ]
    assert row["n_left_out"] == 1


def test_a_gap_with_infra_errors_is_given_under_both_rules(save):
    before = tl.load(save(build_one_trial_run(1, 1, 0, 0), "a.json"))
    after = tl.load(save(build_one_trial_run(INFRA, INFRA, 1, 0, agent="b"), "b.json"))
    assert tl.compare(before, after)["estimate", "estimate_other_rule"].row(0) == (-0.25, 0.5)


def test_a_policy_that_only_the_simulations_record_is_a_confound(save):
    runs = [build_one_trial_run(1, agent=agent) for agent in "ab"]
    for content, policy in zip(runs, ["Be kind.", "Be kind.\nRefund all."], strict=True):
        content["simulations"][0]["policy"] = policy
    studies = (tl.load(save(content, f"{n}.json")) for n, content in enumerate(runs))
    assert "simulations record it: 1 line added" in tl.compare(*studies)["confounds"][0]


def test_a_step_limit_counts_the_passes_that_exceed_it(save):
    long = build_one_trial_run(1, 1)
    long["simulations"][0]["messages"] *= 4
    short = build_one_trial_run(0, 1, agent="b", max_steps=5)
    confounds = tl.compare(tl.load(save(long, "a.json")), tl.load(save(short)))["confounds"][0]
    assert "Up to 1 baseline conversation ran longer, of which 1 passed." in confounds
