import numpy as np
import polars as pl
import pytest
from scipy import stats

import taulens as tl


def test_a_symmetric_sample_has_the_t_interval_of_its_task_means():
    frame = pl.DataFrame({"task_id": [1, 1, 2, 3, 4, 5, 5], "x": [0, 2, 2, 3, 4, 5, None]})
    [row] = tl.estimate_mean(frame, "x").to_dicts()
    expected = stats.ttest_1samp([1, 2, 3, 4, 5], 0).confidence_interval()
    assert (row["estimate"], row["conf_low"], row["conf_high"]) == pytest.approx((3, *expected))
    assert (row["n_tasks"], row["notes"]) == (5, "Left out: 1 row without a value.")


def test_a_boolean_column_has_the_exact_interval_even_without_variance():
    [row] = tl.estimate_mean(pl.DataFrame({"task_id": range(20), "x": False}), "x").to_dicts()
    assert row["conf_high"] == pytest.approx(stats.binomtest(0, 20).proportion_ci().high)


@pytest.mark.parametrize(("repeats", "test"), [(1, "sign-flip"), (2, "envelope")])
def test_a_difference_is_paired_by_task(repeats, test):
    baseline, gaps = np.array([10, 500, 30, 70, 900, 5]), np.array([1, 2, 3, 4, 5, 6])
    frame = pl.concat(
        pl.DataFrame({"task_id": range(6), "side": side, "x": values})
        for side, values in [("old", baseline), *[("new", baseline + gaps)] * repeats]
    )
    [row] = tl.estimate_difference(frame, "x", vary="side=old").to_dicts()
    expected = stats.ttest_1samp(gaps, 0)
    assert (row["conf_low"], row["conf_high"]) == pytest.approx(expected.confidence_interval())
    assert row["p_value"] == pytest.approx(2 / 2**6 if repeats == 1 else expected.pvalue, rel=1e-3)
    assert (row["test"], row["side"]) == (test, "new")


@pytest.mark.parametrize(
    ("value", "options", "message"),
    [
        ("y", {}, "`frame` has no column 'y'"),
        ("run", {}, "must be a numeric or Boolean column"),
        ("x", {"is_fraction": True}, "must be from 0 to 1; x ranges from 1.0 to 2.0"),
        ("x", {"group_by": []}, "has several runs, so `frame` needs their `domain`"),
    ],
)
def test_an_unusable_frame_is_refused(value, options, message):
    with pytest.raises(tl.InputError, match=message):
        tl.estimate_mean(
            pl.DataFrame({"run": ["a", "b"], "task_id": 0, "x": [1, 2]}), value, **options
        )
