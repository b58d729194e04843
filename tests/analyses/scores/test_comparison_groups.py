"""Only runs with the same tasks, grading, mode and language are ranked or subtracted."""

import pytest

import taulens as tl
from builders import build_one_trial_run, build_run, build_task

VERSION_2 = {
    "language": "en",
    "domain_tools_version": "speech-identity-v1",
    "communicate_scoring": {"scorer": "semantic", "judge": {"model": "judge-a"}},
}


def build_airline_run(task_count, outcome, **settings):
    return build_run({str(n): [outcome] for n in range(task_count)}, domain="airline", **settings)


def test_a_subset_of_upstreams_tasks_is_marked_and_not_ranked_or_subtracted(load_runs):
    study = load_runs(
        build_airline_run(10, 1),
        build_airline_run(50, 0, agent="b"),
        build_run({str(n): [1] for n in range(114)}, domain="retail"),
    )
    summary = tl.summary(study)
    assert summary["subset"].to_list() == [True, False, False]
    assert "Subset: 10 of the 50 tasks of airline" in summary["notes"][0]
    assert tl.layouts.scores(summary).rows[0][0] == "agent-a/airline (subset)"
    assert not any("ranges from" in sentence for sentence in tl.findings.scores(summary))
    assert tl.domain_drops(study)["change"].count() == 0


def test_a_subset_of_a_directory_or_of_another_run_is_marked(load_runs, save, tmp_path):
    study = load_runs(build_one_trial_run(1, 1), build_one_trial_run(1, 0, 0, agent="b"))
    assert study.runs["subset"].to_list() == [True, False]
    save([build_task(f"t{n}") for n in range(5)], "shop/tasks.json")
    assert (
        "3 of the 5 tasks"
        in tl.load(tmp_path / "runs/1.json", tmp_path / "shop").runs["notes"].item()
    )


def test_runs_on_the_same_upstream_split_are_subtracted(data):
    study = tl.load(data / "study")
    assert set(study.runs["task_split"]) == {"test"}
    assert tl.domain_drops(study)["change"].count() == 4


@pytest.mark.parametrize(
    ("settings", "reason", "confound"),
    [
        ({}, "major version of tau2", "Major version of tau2: 1 or earlier in the arm, 2 in"),
        (VERSION_2 | {"language": "es"}, "language", "Language: es in the arm, en in"),
        (VERSION_2 | {"communicate_scoring": {"scorer": "substring"}}, "scorer", "substring in"),
        (
            VERSION_2 | {"communicate_scoring": {"scorer": "semantic", "judge": {"model": "b"}}},
            "judge",
            "Judge: ",
        ),
    ],
)
def test_another_grader_or_language_is_reported_and_not_ranked(
    load_runs, settings, reason, confound
):
    study = load_runs(
        build_one_trial_run(1, 0, **VERSION_2),
        build_one_trial_run(1, 1, agent="agent-b2", **settings),
    )
    sides = [study.select(name) for name in study.runs["run"]]
    [pair] = tl.comparability(study).to_dicts()
    assert pair["comparable"] is False
    assert reason in pair["reasons"]
    assert confound in tl.compare(*sides)["confounds"].item()
    assert tl.diff(*sides).filter(part="setting", change="changed").height > 1
    assert tl.earned(study)["rank"].count() == 0


def test_an_ablation_pairs_within_a_language(load_runs):
    spanish = VERSION_2 | {"language": "es"}
    study = load_runs(
        build_one_trial_run(1, **VERSION_2),
        build_one_trial_run(0, **spanish),
        build_one_trial_run(1, mode="solo", **spanish),
    )
    assert tl.ablation(study)["estimate"].to_list() == [1]


def test_an_ablation_states_what_the_mode_changes(load_runs):
    gaps = tl.ablation(load_runs(build_one_trial_run(0), build_one_trial_run(1, mode="solo")))
    for text in (gaps["notes"].item(), " ".join(tl.findings.confounds(gaps))):
        assert "ticket" in text
        assert "policy text" in text


def test_a_gap_finding_names_both_runs_and_the_test_family(load_runs):
    study = load_runs(
        *(
            build_one_trial_run(*[outcome] * 8, agent=agent, domain=domain)
            for agent, outcome in (("z", 1), ("longer", 0))
            for domain in ("bank", "shop")
        )
    )
    sentence = tl.findings.gaps(tl.compare(study))[1]
    assert sentence.startswith("longer/bank against z/bank: pass^1 is 0.0% against 100.0%")
    assert "favours z/bank beyond noise: p = 0.0156 after Holm's adjustment for 2 pairs" in sentence


@pytest.mark.parametrize(
    "criteria", [{"acceptable_outcomes": [{"actions": []}]}, {}], ids=["unknown key", "run fails"]
)
def test_a_task_with_criteria_that_tau2_lacks_has_no_floor(load_runs, criteria):
    content = build_one_trial_run(1 if criteria else 0)
    content["tasks"][0]["evaluation_criteria"] = {"actions": None, "notes": None, **criteria}
    study = load_runs(content)
    assert tl.summary(study)["floor"].item() is None
    assert tl.coverage(study)["n_undetermined", "n_cannot_fail"].row(0) == (1, 0)
