import numpy as np
import polars as pl
import pytest

import taulens as tl
from builders import build_one_trial_run

TASK_INDICES = np.arange(40)
FEATURES = pl.DataFrame(
    {
        "task_id": [f"t{index}" for index in TASK_INDICES],
        "tier": np.where(TASK_INDICES < 15, "gold", "plain"),
        "size": np.where(TASK_INDICES < 15, 1, 2),
        "odd": TASK_INDICES % 2 == 1,
        "rare": TASK_INDICES < 9,
    }
)


def search_gaps(load_runs, gaps):
    runs = build_one_trial_run(*[0] * len(gaps)), build_one_trial_run(*map(int, gaps), mode="solo")
    return tl.find_subgroups(load_runs(*runs), features=FEATURES)


def test_a_planted_split_is_first_and_is_reported_once(load_runs):
    gaps = TASK_INDICES < 14
    splits = search_gaps(load_runs, gaps)
    assert splits["feature", "equivalent_features"].rows() == [
        ("tier=gold", "not tier=plain\nnot size>=2"),
        ("odd=true", "not odd=false"),
    ]
    expected = (15, 14 / 15, 0, np.corrcoef(gaps, TASK_INDICES < 15)[0, 1])
    assert splits["n_tasks", "estimate", "complement_estimate", "correlation"].row(
        0
    ) == pytest.approx(expected)
    [finding] = tl.findings.subgroups(splits)
    assert "lies wholly in the 15 tasks with tier=gold" in finding
    assert "an association" in finding


@pytest.mark.parametrize(
    "gaps", [TASK_INDICES % 3 == 0, TASK_INDICES >= 0], ids=["noise", "constant"]
)
def test_a_gap_that_no_feature_explains_gives_no_finding(load_runs, gaps):
    splits = search_gaps(load_runs, gaps)
    assert (splits["p_adjusted"] > 0.5).all()
    assert tl.findings.subgroups(splits) == []


def test_too_few_tasks_give_a_note_and_no_split(load_runs):
    [row] = search_gaps(load_runs, [1] * 19).to_dicts()
    assert (row["feature"], row["estimate"]) == (None, None)
    assert "No feature leaves 10 tasks on each side." in row["notes"]
