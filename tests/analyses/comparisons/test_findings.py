import polars as pl
import pytest

import taulens as tl
from builders import build_one_trial_run, build_run
from taulens import findings


def test_the_adjusted_p_value_decides_the_conclusion(save, tmp_path):
    def add_pair(agent):
        save(build_one_trial_run(*[1] * 6, agent=agent), f"{agent}.json")
        save(build_one_trial_run(*[0] * 6, agent=agent, mode="solo"), f"{agent}-solo.json")
        return findings.gaps(tl.ablation(tl.load(tmp_path)))

    summary, finding = add_pair("a")
    assert summary == "The gap is distinguishable from noise."
    assert "−100.0 points" in finding
    assert "favours a/shop beyond noise: p = 0.0312." in finding
    summary, first, _ = add_pair("b")
    assert (
        summary == "Neither gap is distinguishable from noise, after Holm's adjustment for 2 tests."
    )
    assert "not distinguishable from noise: p = 0.0625 after Holm's adjustment for 2 pairs" in first


def test_a_partial_run_is_marked_in_a_sentence(data):
    sentences = findings.scores(tl.summary(tl.load(data / "runs/partial-66-of-200.json")))
    assert "51.2% for grok-4-fast-reasoning/airline (partial)" in sentences[1]


def test_findings_describe_the_k_that_a_filtered_result_has(load_runs):
    study = load_runs(build_run({"a": [1, 0]}), build_run({"a": [1, 1]}, mode="solo", max_steps=50))
    gaps = tl.ablation(study).filter(k=2)
    assert "pass^2 is 100.0% against 0.0% on 1 task" in findings.gaps(gaps)[1]
    assert findings.confounds(gaps)[0].endswith("In 1 of 1 pair, recorded settings differ too.")


def test_a_dropped_confounds_column_is_not_read_as_no_confounds(load_runs):
    gaps = tl.ablation(
        load_runs(build_one_trial_run(1), build_one_trial_run(1, mode="solo", max_steps=50))
    )
    with pytest.raises(tl.InputError, match="lacks 'confounds'"):
        findings.confounds(gaps.drop("confounds"))


def test_plans_for_different_gaps_are_not_described_as_one(load_runs):
    study = load_runs(build_one_trial_run(1, 0, 1))
    plans = pl.concat(tl.power(study, gap=gap) for gap in (0.1, 0.2))
    for describe_plans in (findings.power, tl.layouts.power):
        with pytest.raises(tl.InputError, match=r"one value of `gap`; got 0\.1 and 0\.2"):
            describe_plans(plans)
