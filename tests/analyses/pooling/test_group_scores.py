import pytest

import taulens as tl
from builders import INFRA, build_one_trial_run, build_run, build_task, build_translation


def test_seeds_pool_as_trials(load_runs):
    study = load_runs(*(build_one_trial_run(1, seed % 2, seed=seed) for seed in (1, 2, 3)))
    scores = tl.summary(study, group_by="agent")
    assert scores["estimate"].to_list() == pytest.approx([5 / 6, 2 / 3, 1 / 2])
    assert scores["n_tasks", "n_runs", "n_simulations", "seed"].row(0) == (2, 3, 6, None)


def test_agents_are_averaged_within_the_shared_tasks_whatever_their_trials(load_runs):
    study = load_runs(
        build_run({"a": [1] * 4, "b": [1] * 4}), build_run({"a": [0]}, agent="agent-b")
    )
    [row] = tl.summary(study, group_by="domain").to_dicts()
    assert (row["estimate"], row["n_tasks"], row["agent"]) == (0.5, 1, None)
    assert "Left out: 1 task that some run did not score" in row["notes"]


def test_domains_have_equal_weight_and_a_missing_one_gives_no_score(load_runs):
    study = load_runs(
        build_one_trial_run(1, 1, 1),
        build_one_trial_run(0, domain="bank"),
        build_one_trial_run(1, 1, 1, agent="agent-b"),
    )
    complete, incomplete = tl.summary(study, group_by="agent").to_dicts()
    assert (complete["estimate"], complete["rank"], incomplete["estimate"]) == (0.5, None, None)
    assert incomplete["notes"].startswith("No overall estimate, as it lacks bank.")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (build_one_trial_run(1, mode="solo"), "over the modes default and solo"),
        (
            build_one_trial_run(1, domain_tools_version="v1"),
            "over the major versions of tau2 1 and 2",
        ),
        (
            build_one_trial_run(1, seed=2) | {"tasks": [build_task("t0", [])]},
            "differently graded versions of shop: the criteria of 1 task differ",
        ),
    ],
)
def test_unlike_scores_are_not_pooled(load_runs, other, message):
    with pytest.raises(tl.InputError, match=message):
        tl.summary(load_runs(build_one_trial_run(0), other), group_by="agent")


def test_translations_are_one_cluster_and_pool_as_the_mean_of_cells(load_runs):
    study = load_runs(
        build_translation({"a": [1], "b": [0], "c": [0]}, "en"),
        build_translation({"a": [1], "b": [0], "c": [INFRA]}, "es"),
    )
    [row] = tl.summary(study, group_by="agent", infra_errors="drop").to_dicts()
    assert (row["estimate"], row["estimate_other_rule"]) == pytest.approx((5 / 12, 1 / 3))
    assert row["n_tasks"] == 3


def test_groups_are_ranked_only_on_the_same_tasks_and_mode(load_runs):
    study = load_runs(
        build_one_trial_run(*[1] * 20),
        build_one_trial_run(*[0] * 20, agent="agent-b"),
        build_one_trial_run(*[1] * 5, agent="agent-c"),
        build_one_trial_run(*[1] * 20, mode="solo"),
    )
    scores = tl.summary(study, group_by=["agent", "mode"])
    assert scores.drop_nulls("rank")["group", "rank_low", "rank_high"].rows() == [
        ("agent-a/default", 1, 1),
        ("agent-b/default", 2, 2),
    ]


def test_a_metric_leaves_out_unknown_values_and_has_its_own_unit(load_runs, tmp_path):
    content = build_run({"a": [1, 1], "b": [0, 0]})
    for simulation, seconds in zip(content["simulations"], (10, 30, 100, None), strict=True):
        simulation["duration"] = seconds
    means = tl.summary(load_runs(content), metric="duration")
    assert means["estimate", "n_simulations", "unit"].row(0) == (60, 3, "number")
    assert "Left out: 1 simulation without a value of duration." in means["notes"][0]
    assert tl.layouts.scores(means).rows[0][1] == "60.00"
    tl.Page(tmp_path).numbers("mean", means)
    assert r"\tlMeanAgentAShopDuration}{60.00}" in (tmp_path / "numbers.tex").read_text()


def test_an_unpriced_agent_makes_a_pooled_cost_unknown(load_runs):
    priced, unpriced = build_one_trial_run(1, 1), build_one_trial_run(1, 1, agent="agent-b")
    for simulation, cost in zip(priced["simulations"], (0.1, 0.3), strict=True):
        simulation["agent_cost"] = cost
    study = load_runs(priced, unpriced)
    by_agent, pooled = (
        tl.costs(study, group_by=f).filter(side="agent") for f in ("agent", "domain")
    )
    assert by_agent["estimate"].to_list() == [pytest.approx(0.2), None]
    assert pooled["estimate"].to_list() == [None]


def test_difficulty_pools_within_each_bin(load_runs, save):
    study = load_runs(build_one_trial_run(1, 1, 0), build_one_trial_run(1, 0, 0, agent="agent-b"))
    features = save("task_id,level\nt0,1\nt1,1\nt2,5\n", "features.csv")
    bins = tl.difficulty(study, by="level", features=features, edges=[1, 3, 5], group_by="domain")
    assert bins["bin", "estimate", "n_tasks"].rows() == [
        ("1-2", 0.75, 2),
        ("3-4", None, 0),
        ("5+", 0, 1),
    ]


def test_error_rates_give_each_domain_equal_weight(load_runs, save):
    runs = [build_one_trial_run(1, 1, 1), build_one_trial_run(1, domain="bank")]
    kinds = {
        s["id"]: "none," if index == 0 else "other,minor"
        for index, r in enumerate(runs)
        for s in r["simulations"]
    }
    rows = "".join(f"{key},{kind},model\n" for key, kind in kinds.items())
    labels = save(f"simulation_id,kind,severity,labelled_by\n{rows}", "labels.csv")
    study = tl.load(load_runs(*runs).runs["path"], labels=labels)
    rates = tl.user_errors(study, group_by="agent").filter(source="labels", severity="total")
    assert rates["group", "estimate", "n_assessed", "n_runs"].rows() == [("agent-a", 0.5, 4, 2)]
