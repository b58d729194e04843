"""Pooled gaps, gates and trends whose runs do not all cover the same tasks, seeds or languages."""

import polars as pl
import pytest

import taulens as tl
from builders import INFRA, UNGRADED, build_one_trial_run, build_run, build_translation

PASSES = {f"t{index}": [1] for index in range(200)}


def get_verdicts(study, **options):
    gate = tl.compare(study, vary="agent=agent-a", margin=0.1, **options)
    return gate["verdict"].to_list(), gate["notes"][0]


def test_the_same_tasks_pass_the_gate(load_runs):
    study = load_runs(build_run(PASSES), build_run(PASSES, agent="agent-b"))
    assert get_verdicts(study)[0] == ["pass"]


@pytest.mark.parametrize(
    ("arm", "reason"),
    [
        (dict(list(PASSES.items())[:100]), "tasks are not scored on both sides"),
        ({task: [1, UNGRADED] for task in PASSES}, "are ungraded"),
    ],
)
def test_missing_results_make_the_gate_inconclusive(load_runs, arm, reason):
    verdicts, notes = get_verdicts(load_runs(build_run(PASSES), build_run(arm, agent="agent-b")))
    assert verdicts == ["inconclusive"]
    assert reason in notes


@pytest.mark.parametrize("group_by", [None, "domain"])
@pytest.mark.parametrize(
    ("extra", "name"),
    [(build_run(PASSES, domain="bank"), "bank"), (build_translation(PASSES, "es"), "shop (es)")],
)
def test_a_missing_domain_or_language_makes_the_gate_inconclusive(load_runs, extra, name, group_by):
    study = load_runs(build_run(PASSES), extra, build_run(PASSES, agent="agent-b"))
    verdicts, notes = get_verdicts(study, group_by=group_by)
    assert verdicts == ["inconclusive"]
    assert name in notes


def test_a_rerun_of_failures_is_not_pooled_into_a_gap(load_runs):
    failures = dict(list(PASSES.items())[100:])
    study = load_runs(
        build_run(PASSES),
        build_run(PASSES | {task: [0] for task in failures}, agent="agent-b"),
        build_run(failures, agent="agent-b"),
    )
    gap = tl.compare(study, vary="agent=agent-a", group_by="agent")
    assert gap["arm_estimate"].to_list() == [0.5]


def test_a_pooled_ablation_uses_every_seed_of_the_baseline(load_runs):
    study = load_runs(
        *(build_one_trial_run(*[int(seed == 1)] * 2, seed=seed) for seed in (1, 2, 3, 4)),
        build_one_trial_run(1, 0, seed=1, mode="solo"),
    )
    gap = tl.ablation(study, group_by="mode")
    assert gap["baseline_estimate", "estimate"].rows() == [(0.25, 0.25)]


def test_repeats_with_one_seed_give_one_pair_each(load_runs):
    study = load_runs(*(build_one_trial_run(1, 0, agent=name) for name in "aaabbb"))
    assert tl.compare(study, vary="agent=a").height == 3


def test_differing_settings_are_named(load_runs):
    study = load_runs(build_one_trial_run(0, max_steps=30), build_one_trial_run(1))
    assert "differ in their step limit" in tl.summary(study, group_by="agent")["notes"].item()


def test_a_trend_omits_a_running_checkpoint_and_locates_errors(save, tmp_path):
    runs = [build_one_trial_run(*outcomes) for outcomes in ([0, 0], [1, INFRA], [1, 1])]
    runs[2]["simulations"].pop()
    for step, run in enumerate(runs):
        save(run, f"step_{step}/run.json")
    study = tl.load(tmp_path, factor_pattern="step_{step}/*")
    [trend] = tl.estimate_trend(study, over="step").to_dicts()
    assert (trend["estimate"], trend["n_tasks"], trend["last"]) == (0.5, 2, 1)
    assert "Infrastructure errors: 1 at step 1." in trend["notes"]
    assert "dropped, the change is +100.0" in trend["notes"]


def build_frame(*runs):
    rows = [
        (f"{agent}/{domain}/{mode}", agent, domain, mode, task, value)
        for agent, domain, mode, value in runs
        for task in "ab"
    ]
    return pl.DataFrame(rows, ["run", "agent", "domain", "mode", "task_id", "value"], orient="row")


def test_a_frame_uses_only_the_policies_and_agents_that_all_sides_have():
    frame = build_frame(
        ("a", "telecom", "default", 0.0),
        ("a", "telecom-workflow", "default", 1.0),
        ("b", "telecom", "default", 1.0),
        ("a", "telecom", "solo", 1.0),
    )
    means = tl.estimate_mean(frame.filter(mode="default"), "value", group_by="agent")
    assert means["estimate"].to_list() == [0, 1]
    assert "telecom-workflow" in means["notes"][0]
    assert tl.estimate_difference(frame, "value", vary="mode=default")["estimate"].item() == 1


def test_a_frame_of_translations_needs_their_canonical_id():
    frame = pl.DataFrame(
        {"language": ["en", "es"], "task_id": ["1", "1_es"], "canonical": "1", "value": [1, 0]}
    )
    with pytest.raises(tl.InputError, match="canonical_task_id"):
        tl.estimate_mean(frame, "value")
    gap = tl.estimate_difference(frame, "value", vary="language=en", task="canonical")
    assert gap["estimate"].item() == -1
