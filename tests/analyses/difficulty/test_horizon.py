import math

import msgspec
import polars as pl
import pytest

import taulens as tl
from builders import build_action, build_run, build_task
from taulens.synthetic import PlantedParameters, generate_run
from taulens.synthetic.domains import BROADBAND, sample_tasks

DEFAULT, SOLO = PlantedParameters(2.2, 0.55), PlantedParameters(2.2, 0.25)
SEED_COUNT = 120


def build_counted_run(outcomes):
    """Build a run from (user actions, outcomes) for each task."""
    tasks = [
        build_task(str(i), [build_action("tap", "user")] * n) for i, (n, _) in enumerate(outcomes)
    ]
    return build_run({str(i): trials for i, (_, trials) in enumerate(outcomes)}) | {"tasks": tasks}


def test_the_planted_gap_slope_and_horizon_are_recovered_and_covered(tmp_path):
    for seed in range(SEED_COUNT):
        for mode, plant in (("default", DEFAULT), ("solo", SOLO)):
            content = generate_run(f"seed-{seed}", mode, plant, n_tasks=50, n_trials=2, seed=seed)
            (tmp_path / f"{seed}-{mode}.json").write_bytes(msgspec.json.encode(content))
    study = tl.load(tmp_path)
    tasks = [task for seed in range(1000, 1200) for task in sample_tasks(BROADBAND, 50, seed)]
    gap = sum(
        SOLO.compute_pass_probability(task) - DEFAULT.compute_pass_probability(task)
        for task in tasks
    ) / len(tasks)
    fits = tl.horizon(study).filter(mode="default")
    checks = {
        "gap": (tl.ablation(study).filter(k=1)["estimate", "conf_low", "conf_high"], gap),
        "slope": (fits["slope", "slope_low", "slope_high"], -0.55),
        "odds": (fits["odds_lost", "odds_lost_low", "odds_lost_high"], 1 - math.exp(-0.55)),
        "horizon": (fits["horizon", "horizon_low", "horizon_high"].drop_nulls(), 2.2 / 0.55),
        "steepening": (tl.steepening(study)["estimate", "conf_low", "conf_high"], 0.3),
    }
    for name, (frame, expected) in checks.items():
        estimate, low, high = frame
        assert len(estimate) > 0.85 * SEED_COUNT, name
        assert estimate.median() == pytest.approx(expected, rel=0.1), name
        # 95% minus two standard errors at SEED_COUNT seeds.
        assert ((low <= expected) & (expected <= high)).mean() >= 0.91, name


def test_the_public_study_has_a_reason_for_each_missing_horizon(data):
    fits = tl.horizon(tl.load(data / "study"))
    assert fits.filter(pl.col("horizon").is_null() == pl.col("reason").is_null()).is_empty()
    # Its highest bins, at 3 and 4 user actions, are exactly 50%.
    assert fits.filter(run="gpt-4.1/telecom")["n_tasks", "reason"].row(0) == (
        28,
        "No horizon: pass^1 is not above 50% at any fitted count of user actions.",
    )
    assert set(fits.filter(domain="retail")["reason"]) == {
        "No fit: these tasks need no user actions."
    }


def test_a_crossing_beyond_the_observed_counts_is_not_a_horizon(save):
    outcomes = [(1, [1] * 4), (1, [1] * 4), (1, [1, 1, 1, 0]), (2, [1, 1, 1, 0]), (2, [1, 1, 0, 0])]
    [row] = tl.horizon(tl.load(save(build_counted_run(outcomes * 6)))).to_dicts()
    assert row["slope_high"] < 0
    assert row["horizon"] is None
    assert "stays above 50% over the observed 1 to 2 user actions" in row["reason"]


def test_perfect_separation_gets_a_reason_and_no_fit(save):
    [row] = tl.horizon(
        tl.load(save(build_counted_run([(n, [int(n < 6)]) for n in range(12)])))
    ).to_dicts()
    assert row["slope"] is None
    assert "separates passes from failures perfectly" in row["reason"]
