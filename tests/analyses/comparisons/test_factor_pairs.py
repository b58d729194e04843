import json

import pytest
from click.testing import CliRunner

import taulens as tl
from builders import build_one_trial_run, build_translation
from taulens.cli import app


@pytest.mark.parametrize("solo_seeds", [(1, 2, 3), (4, 5, 6)])
def test_three_seeds_in_two_modes_are_three_pairs_or_one_gap(load_runs, solo_seeds):
    study = load_runs(
        *(build_one_trial_run(0, 0, seed=seed) for seed in (1, 2, 3)),
        *(
            build_one_trial_run(1, int(seed % 3 == 0), seed=seed, mode="solo")
            for seed in solo_seeds
        ),
    )
    pairs = tl.compare(study, vary="mode=default")
    assert (pairs["estimate"].to_list(), pairs["baseline_run"].n_unique()) == ([0.5, 0.5, 1], 3)
    assert pairs["change", "confounds"].row(0) == (
        "Mode: solo against default.",
        "User model: none in solo, user-a in default.",
    )
    pooled = tl.compare(study, vary="mode=default", group_by="mode").filter(k=1)
    assert pooled["estimate", "n_pairs", "n_tasks"].rows() == [pytest.approx((2 / 3, 3, 2))]


def test_a_determined_factor_is_a_confound_and_any_other_must_match(load_runs):
    study = load_runs(
        build_one_trial_run(0),
        build_one_trial_run(1, agent="agent-b", args={"reasoning_effort": "high"}),
        build_one_trial_run(1, agent="agent-b", args={"reasoning_effort": "high"}, mode="solo"),
    )
    with pytest.warns(
        tl.TaulensWarning, match="agent-b/shop/solo: No run that differs only in agent"
    ):
        [row] = tl.compare(study, vary={"agent": "agent-a"}).to_dicts()
    assert row["change"].startswith("Agent model")
    assert (
        row["confounds"]
        == 'Agent argument reasoning_effort: "high" in the arm, not set in the baseline.'
    )


def test_languages_pair_on_the_canonical_id(load_runs):
    study = load_runs(
        *(
            build_translation({"a": [1], "b": [int(language == "en")]}, language)
            for language in ("en", "es")
        )
    )
    [row] = tl.compare(study, vary="language=en").to_dicts()
    assert (row["n_tasks"], row["estimate"], row["tasks_lost"], row["confounds"]) == (
        2,
        -0.5,
        "b_es",
        "",
    )


@pytest.mark.parametrize("pattern", ["step_{step}/*", None])
def test_an_ablation_pairs_within_each_checkpoint(save, tmp_path, pattern):
    for step in (1, 2):
        save(build_one_trial_run(step - 1), f"step_{step}/default.json")
        save(build_one_trial_run(1, mode="solo"), f"step_{step}/solo.json")
    assert tl.ablation(tl.load(tmp_path, factor_pattern=pattern))["estimate"].to_list() == [1, 0]


def test_arms_with_one_model_name_are_never_pooled(load_runs):
    sides = [
        load_runs(build_one_trial_run(*o), directory=d)
        for d, o in {"old": (0, 0), "a": (1, 0), "b": (1, 1)}.items()
    ]
    gaps = tl.compare(*sides, group_by="agent")
    assert gaps["baseline", "arm", "estimate"].rows() == [("old", "a", 0.5), ("old", "b", 1)]


def test_gaps_on_different_tasks_are_compared_without_pairing(load_runs):
    study = load_runs(
        *(build_one_trial_run(*[0] * 20, domain=domain) for domain in ("bank", "shop")),
        build_one_trial_run(*[1] * 20, mode="solo"),
        build_one_trial_run(*[1] * 5, *[0] * 15, mode="solo", domain="bank"),
    )
    [row] = tl.ablation(study, interaction="domain=bank").to_dicts()
    assert (row["gap"], row["baseline_gap"], row["estimate"]) == (1, 0.25, 0.75)
    assert (row["n_tasks"], row["test"]) == (40, "wald")


@pytest.mark.parametrize(
    ("new_runs", "verdict", "status"),
    [
        ({"shop": [1] * 30, "bank": [1] * 30}, "pass", 0),
        ({"shop": [0] * 30, "bank": [0] * 30}, "fail", 1),
        ({"shop": [0, 1] * 15, "bank": [0, 1] * 15}, "inconclusive", 3),
        ({"shop": [1] * 30}, "inconclusive", 3),
        ({"shop": [1] * 30, "bank": [1] * 29}, "inconclusive", 3),
    ],
    ids=["better", "worse", "noisy", "lacks a domain", "partial"],
)
def test_the_gate_sets_the_exit_status(save, tmp_path, new_runs, verdict, status):
    for domain in ("shop", "bank"):
        save(build_one_trial_run(*[1, 0] * 15, domain=domain), f"old/{domain}.json")
    for domain, outcomes in new_runs.items():
        tasks = build_one_trial_run(*[1] * 30)["tasks"]
        save(build_one_trial_run(*outcomes, domain=domain) | {"tasks": tasks}, f"new/{domain}.json")
    arguments = ["compare", str(tmp_path / "old"), str(tmp_path / "new"), "--margin", "0.03"]
    result = CliRunner().invoke(app, [*arguments, "--format", "json"])
    assert ([row["verdict"] for row in json.loads(result.stdout)], result.exit_code) == (
        [verdict],
        status,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": "step=1"}, "`vary` must name a factor; got 'step'"),
        ({"vary": "agent=agent-c"}, "No run has agent 'agent-c'"),
        ({"vary": "mode=default"}, "No two runs on the same tasks differ in mode"),
        ({"margin": 3}, "such as 0.03 for 3 points; got 3"),
        ({"margin": 0.1, "metric": "turns"}, "`margin` applies to pass"),
        ({"interaction": "domain=shop"}, "requires two pairs of runs that differ in domain"),
    ],
)
def test_an_impossible_comparison_is_refused(load_runs, options, message):
    with pytest.raises(tl.InputError, match=message):
        tl.compare(
            load_runs(build_one_trial_run(1), build_one_trial_run(1, agent="agent-b")), **options
        )
