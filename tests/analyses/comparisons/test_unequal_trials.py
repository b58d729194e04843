import numpy as np
import polars as pl
import pytest
from scipy import stats

import taulens as tl
from builders import INFRA, build_run


def test_unequal_trial_counts_use_the_wald_test(save):
    # Nine tasks lose one of four trials. The sign flip would give 2 / 2**9 = 0.0039.
    baseline = build_run({f"t{n}": [int(n >= 9), 1, 1, 1] for n in range(114)})
    arm = build_run({f"t{n}": [1] for n in range(114)}, agent="b")
    pairs = tl.run_pairs(tl.load(save(baseline, "a.json")), tl.load(save(arm, "b.json")))
    [row] = tl.gaps(pairs).to_dicts()
    padded = np.array([0.25] * 9 + [0] * 105 + [1, -1])
    expected_p = 2 * stats.norm.sf(padded.mean() / (padded.std() / np.sqrt(116)))
    assert (row["estimate"], row["test"]) == (pytest.approx(9 / 4 / 114), "wald")
    assert row["p_value"] == pytest.approx(expected_p)
    assert row["p_value"] > 0.05
    assert tl.gap_breakdown(pairs)["test"].to_list() == ["wald"]


@pytest.mark.parametrize("trial_count", [4, 8])
def test_the_false_positive_rate_is_controlled_for_a_strong_agent(tmp_path, trial_count):
    rng = np.random.default_rng(trial_count)
    rows = [
        (agent, f"d{domain}", task, trial, int(rng.random() < 0.98))
        for domain in range(100)
        for agent, trials in (("a", 1), ("ab", trial_count))
        for task in range(50)
        for trial in range(trials)
    ]
    columns = ["agent", "domain", "task_id", "trial", "reward"]
    pl.DataFrame(rows, columns, orient="row").write_csv(tmp_path / "rewards.csv")
    p_values = tl.compare(tl.load(tmp_path / "rewards.csv"))["p_value"]
    assert p_values.len() == 100
    assert (p_values < 0.05).mean() <= 0.055


def test_a_task_with_few_trials_is_named_and_barely_widens_the_interval(save):
    outcomes = {f"t{n}": [1, 0, 1, 0] for n in range(40)}
    even = tl.load(save(build_run(outcomes | {"short": [1, 1, 1, 1]}), "even.json"))
    uneven = tl.load(save(build_run(outcomes | {"short": [1, INFRA, INFRA, INFRA]}, agent="b")))
    rows = [tl.summary(study, infra_errors="drop").row(0, named=True) for study in (even, uneven)]
    even_width, uneven_width = (row["conf_high"] - row["conf_low"] for row in rows)
    assert 1 < uneven_width / even_width < 1.05
    expected = "pass^k stops at k = 1: task short has only 1 scored trial"
    assert expected in rows[1]["notes"]
    assert expected in tl.reliability(uneven, infra_errors="drop")["notes"].item()
    assert expected in tl.compare(even, uneven, infra_errors="drop")["notes"].item()
    assert "stops at" not in tl.summary(uneven)["notes"][0]
