import numpy as np
import pytest

import taulens as tl
from builders import UNGRADED, build_one_trial_run, build_run


def test_pass_at_k_rises_where_pass_hat_k_falls(save):
    study = tl.load(save(build_run({"always": [1, 1, 1], "flaky": [1, 0, 0], "never": [0, 0, 0]})))
    frame = tl.reliability(study)
    assert frame["estimate"].to_list() == pytest.approx([4 / 9, 1 / 3, 1 / 3])
    assert frame["pass_at_k"].to_list() == pytest.approx([4 / 9, (1 + 2 / 3) / 3, 2 / 3])
    assert (frame["pass_at_k_low"] < frame["pass_at_k"]).all()
    assert frame.select("n_always", "n_flaky", "n_never").row(0) == (1, 1, 1)


def test_trial_sd_is_the_standard_deviation_of_the_score_between_trials(save):
    outcomes = np.random.default_rng(0).random((10, 400)) < np.linspace(0, 1, 10)[:, None]
    study = tl.load(
        save(build_run({str(i): row.astype(int).tolist() for i, row in enumerate(outcomes)}))
    )
    assert tl.reliability(study)["trial_sd"][0] == pytest.approx(outcomes.mean(0).std(), rel=0.1)


def test_flakiness_is_null_with_one_trial(save):
    row = tl.reliability(tl.load(save(build_one_trial_run(1, 0)))).row(0, named=True)
    assert (row["n_flaky"], row["trial_sd"]) == (None, None)


def test_a_run_without_a_score_has_one_null_row(save):
    frame = tl.reliability(tl.load(save(build_one_trial_run(UNGRADED))))
    assert frame["k", "estimate", "n_tasks"].rows() == [(1, None, 0)]
