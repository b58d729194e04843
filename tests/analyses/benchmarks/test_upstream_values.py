"""Scores of tau2 2.0 output against the values that upstream's own code gives."""

import csv
import json
from collections import defaultdict

import numpy as np
import pytest

import taulens as tl

GPT, GROK = "gpt-live-1_openai_2026-10-20", "grok-voice-think-fast-2-0_xai_2026-10-20"


@pytest.fixture
def samples(data):
    return data / "tau2-2.0"


def index_scores(scores):
    names = {
        "overall": "overall",
        "language": "{language}",
        "domain": "{domain}",
        "cell": "{language}-{domain}",
    }
    return {names[r["level"]].format(**r): r["estimate"] for r in scores.filter(k=1).to_dicts()}


def compute_scores(path):
    """Return the scores of one file of `expected.csv`, by its `cell` and `k`."""
    if path.name == "benchmark-pass3.json":
        scores = tl.estimate_benchmark_scores(tl.load(path.parent), metric="crossed_pass_3")
        return {(cell, "crossed-3"): value for cell, value in index_scores(scores).items()}
    study = tl.load(path)
    if path.is_dir() or path.name == "benchmark-submission.json":
        scores = tl.estimate_benchmark_scores(study)
        return {(cell, "1"): value for cell, value in index_scores(scores).items()}
    rows = tl.summary(study, infra_errors="drop")["k", "estimate"].rows()
    return {("", str(k)): value for k, value in rows}


def test_every_expected_value(samples):
    expected = defaultdict(dict)
    for row in csv.DictReader((samples / "expected.csv").read_text().splitlines()):
        expected[row["file"]][row["cell"], row["k"]] = float(row["value"])
    assert sum(map(len, expected.values())) == 172
    for name, values in expected.items():
        actual = compute_scores(samples / name)
        assert {key: actual[key] for key in values} == pytest.approx(values, abs=1e-12), name


def test_banking_and_intake_stay_outside_the_overall_score(samples):
    scores = tl.summary(tl.load(samples / "leaderboard"), group_by="agent", infra_errors="drop")
    assert scores["benchmark_version", "estimate", "rank"].rows() == [
        ("voice-v2", pytest.approx(0.799126, abs=1e-6), 1),
        ("voice-v2-banking", pytest.approx(0.331615, abs=1e-6), None),
        ("voice-v2-entity", pytest.approx(0.603333, abs=1e-6), None),
        ("voice-v2", pytest.approx(0.713696, abs=1e-6), 2),
    ]


def test_a_sample_states_what_it_lacks(samples, cli):
    result = cli("summary", samples / "matrix-mock-strong")
    assert "80.1% (" in result.stdout
    assert "lacks 9 of the 18 cells and 420 of the 450 tasks" in result.stdout
    assert result.stderr == ""


def test_languages_pair_on_every_canonical_task(samples):
    gaps = tl.compare(tl.load(samples / "matrix-mock-strong"), vary="language=en").filter(k=1)
    assert gaps["language", "domain", "n_tasks"].rows() == [
        (language, domain, count)
        for language in ("es", "zh")
        for domain, count in (("airline", 4), ("retail", 3), ("telecom", 3))
    ]


def test_two_packages_pair_with_translations_as_one_cluster(samples, save):
    files = [samples / "leaderboard" / name / "benchmark-submission.json" for name in (GPT, GROK)]
    packages = [json.loads(file.read_text()) for file in files]
    # Copies without their metadata files.
    studies = [tl.load(save(p, f"{i}/benchmark-submission.json")) for i, p in enumerate(packages)]
    [gap] = tl.compare(*studies, group_by="agent").to_dicts()

    differences = defaultdict(lambda: defaultdict(float))
    for sign, package in zip((-1, 1), packages, strict=True):
        for trial in package["trials"]:
            task = trial["canonical_task_id"]
            differences[trial["domain"]][task] += sign * (trial.get("reward") or 0) / 6
    strata = np.array([list(tasks.values()) for tasks in differences.values()])
    standard_error = np.sqrt((strata.var(1, ddof=1) / 50).sum()) / 3
    assert (gap["estimate"], gap["n_tasks"]) == (pytest.approx(strata.mean()), 150)
    assert gap["conf_high"] - gap["conf_low"] == pytest.approx(3.92 * standard_error, rel=0.1)


def test_an_export_beside_its_matrix_counts_once(samples):
    study = tl.load([samples / "matrix-mock-strong", samples / "exports"])
    assert (study.runs.height, study.simulations.height) == (9, 60)


def test_each_board_has_its_own_rule_and_ranking(samples):
    entries = tl.leaderboard(tl.load(samples / "leaderboard"))
    rows = entries.filter(~entries["domain"].is_in(["retail", "telecom"]))
    assert [
        (*row[:3], round(row[3], 4), row[4])
        for row in rows["board", "domain", "model", "estimate", "rank"].rows()
    ] == [
        ("1.x", "airline", "Pine Voice 1.0", 0.92, 1),
        ("2.0", "airline", "phonic-1", 0.8, 1),
        ("voice-v2", "overall", "gpt-live-1", 0.7991, 1),
        ("voice-v2", "overall", "grok-voice-think-fast-2.0", 0.7137, 2),
        ("voice-v2", "airline", "gpt-live-1", 0.8333, 1),
        ("voice-v2", "airline", "grok-voice-think-fast-2.0", 0.6388, 2),
        ("voice-v2-banking", "banking_knowledge", "gpt-live-1", 0.3316, 1),
        ("voice-v2-entity", "intake", "gpt-live-1", 0.34, 1),
    ]
    telecom = entries.filter(board="voice-v2", domain="telecom")
    assert telecom["rank_low", "rank_high"].rows() == [(1, 2), (1, 2)]


def test_intake_tasks_all_need_an_action(data):
    [row] = tl.coverage(tl.load(data / "domains" / "intake")).to_dicts()
    assert (row["n_tasks"], row["n_class_must_act"], row["floor"]) == (200, 200, 0)


def test_a_judged_string_is_no_weak_substring_check(samples):
    judged, substring = (
        tl.load(samples / name)
        for name in ("matrix-mock-strong/en-airline", "runs/airline-substring")
    )
    assert "too-short" in tl.weak_checks(substring)["kind"]
    assert "too-short" not in tl.weak_checks(judged)["kind"]
    verdicts = [
        tl.coverage(study, per_task=True).filter(task_id="3")["do_nothing"].item()
        for study in (judged, substring)
    ]
    assert verdicts == ["judge", "fails"]
    notes = [tl.layouts.resources(tl.summary(study)).notes for study in (judged, substring)]
    assert notes == [["A judge also ran, at a price that tau2 does not record."], []]
