"""Pooled results on the paper's runs. Expected values were computed from the raw JSON."""

import polars as pl
import pytest

import taulens as tl

pytestmark = pytest.mark.xdist_group("paper")

ESTIMATE = ("estimate", "conf_low", "conf_high")


def assert_rows(frame, expected):
    assert frame.rows() == [pytest.approx(row, abs=1e-6) for row in expected]


def test_overall_scores_use_the_policy_that_every_agent_has(paper):
    scores = tl.summary(paper.filter(mode="default"), group_by="agent")
    assert_rows(
        scores.filter(k=1).select("group", *ESTIMATE, "rank", "rank_low", "rank_high"),
        [
            ("claude-3-7-sonnet", 0.593567, 0.540444, 0.645576, 1, 1, 3),
            ("gpt-4.1", 0.547778, 0.494786, 0.599351, 3, 1, 4),
            ("gpt-4.1-mini", 0.534561, 0.482851, 0.585746, 4, 2, 4),
            ("o4-mini", 0.575322, 0.522264, 0.626120, 2, 1, 4),
        ],
    )
    assert_rows(scores.filter(k=4).select(ESTIMATE).head(1), [(0.403626, 0.343765, 0.468856)])
    assert "telecom-workflow" in scores.filter(group="o4-mini")["notes"][0]
    assert "Within noise, o4-mini and gpt-4.1 could rank first" in tl.findings.scores(scores)[0]


def test_the_solo_gap_pools_agents_and_policies_within_the_task(paper):
    for study, expected, p_value in (
        (paper.filter(domain="telecom"), (0.212719, 0.128585, 0.289518), 6.658e-07),
        (paper, (0.179825, 0.114620, 0.238828), 2.313e-08),
    ):
        gap = tl.ablation(study, group_by="mode").filter(k=1, mode="solo")
        assert_rows(gap.select(ESTIMATE), [expected])
        assert gap["p_value"].item() == pytest.approx(p_value, rel=1e-3)


def test_the_gaps_depend_on_the_policy(paper):
    rows = (
        tl.ablation(paper, interaction="domain=telecom")
        .filter(k=1)
        .select("run", *ESTIMATE, "p_value")
    )
    assert_rows(
        rows.filter(pl.col("run").str.contains("o4-mini.*flow/solo|4.1.*oracle-plan$")).drop("run"),
        [(-0.337719, -0.417172, -0.246622, 0), (-0.125, -0.197575, -0.048115, 0.000555)],
    )
    pooled = tl.ablation(paper, interaction={"domain": "telecom"}, group_by="mode")
    assert_rows(
        pooled.filter(k=1, mode="solo").select(ESTIMATE), [(-0.065789, -0.135305, 0.005994)]
    )


def test_the_gate_uses_the_overall_score(paper):
    gate = tl.compare(paper.filter(mode="default"), vary="agent=gpt-4.1", margin=0.03)
    assert_rows(
        gate.select("arm", "verdict", "estimate", "smallest_margin"),
        [
            ("claude-3-7-sonnet", "pass", 0.045789, 0.003345),
            ("gpt-4.1-mini", "inconclusive", -0.013216, 0.058766),
            ("o4-mini", "pass", 0.027544, 0.020544),
        ],
    )
    assert gate["p_value"].to_list() == pytest.approx([0.06784, 0.5736, 0.2533], rel=1e-3)


def test_the_solo_gap_lies_in_the_tasks_abroad(paper):
    study = paper.filter(mode=["default", "solo"])
    strongest = tl.find_subgroups(study).filter(rank=1)
    assert strongest["feature"].to_list() == ["setup_function=set_user_location"] * 4
    assert (strongest["p_adjusted"] < 0.05).all()
    pooled = tl.find_subgroups(study.filter(domain="telecom"), group_by="mode")
    assert_rows(
        pooled.head(1)["n_tasks", "estimate", "complement_estimate"], [(64, 0.46875, -0.115)]
    )
    assert "lies wholly in the 64 tasks" in tl.findings.subgroups(pooled)[0]
    abroad = study.filter(domain="telecom").filter_tasks(pooled["feature"][0])
    assert tl.ablation(abroad, group_by="mode")["estimate"][0] == pytest.approx(0.46875)


def test_a_sweep_has_its_trend_and_winner(paper, tmp_path):
    checkpoints = [
        ("gpt-4.1-mini", 0), ("gpt-4.1-mini", 1), ("gpt-4.1", 0), ("o4-mini", 0), ("o4-mini", 1),
        ("claude-3-7-sonnet", 0), ("claude-3-7-sonnet", 1), ("claude-3-7-sonnet", 2),
    ]  # fmt: skip
    runs = paper.filter(mode="default", domain=["airline", "retail", "telecom"]).runs
    rows = paper.simulations.join(runs["run", "agent_label", "domain"], "run")
    for number, (agent, trial) in enumerate(checkpoints, 1):
        table = rows.filter(agent_label=agent, trial=trial)["domain", "task_id", "reward"]
        table.write_csv(tmp_path / f"step_{100 * number:04}.csv")
    sweep = tl.load(tmp_path, factor_pattern="step_{step}", agent="model")
    trend = tl.estimate_trend(sweep, over="step")
    assert_rows(trend.select(*ESTIMATE, "p_value"), [(0.070848, 0.005527, 0.135411, 0.03344)])
    assert_rows(
        trend["best", "best_estimate", "best_conf_low", "best_conf_high"],
        [(700, 0.602339, 0.514226, 0.664724)],
    )
    assert "Any of the 8 checkpoints could be the best." in tl.findings.trend(trend)[1]


def test_a_query_gives_the_same_estimates_as_the_analyses(paper):
    rows = paper.sql("from simulations join runs using (run) where domain != 'telecom-workflow'")
    means = tl.estimate_mean(rows.filter(mode="default"), "passed", group_by="agent_label")
    assert_rows(means.head(1).select(ESTIMATE), [(0.593567, 0.540444, 0.645576)])
    gaps = tl.estimate_difference(rows, "reward", vary="mode=default", group_by="agent_label")
    assert_rows(
        gaps.filter(mode="solo")["agent_label", "estimate"],
        [("gpt-4.1", 0.173246), ("o4-mini", 0.252193)],
    )
