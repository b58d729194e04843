import pytest
from scipy import stats

import taulens as tl
from builders import build_one_trial_run, build_run


def test_the_interval_for_symmetric_task_costs_is_the_t_interval_over_tasks(load_runs, set_costs):
    # Skew correction has no effect here: the task means 0.2, 0.3, 0.4 and 0.5 are symmetric.
    content = build_run(dict.fromkeys("abcd", (1, 0)))
    set_costs(content, [0.1, 0.3, 0.3, 0.3, 0.2, 0.6, 0.45, 0.55])
    expected = stats.t.interval(0.95, df=3, loc=0.35, scale=stats.sem([0.2, 0.3, 0.4, 0.5]))
    [row] = tl.costs(load_runs(content)).to_dicts()
    assert (row["side"], row["n_priced"], row["n_simulations"]) == ("agent", 8, 8)
    assert row["estimate"] == pytest.approx(0.35)
    assert (row["conf_low"], row["conf_high"]) == pytest.approx(expected)


def test_each_side_is_averaged_over_its_priced_simulations(load_runs, set_costs):
    content = set_costs(build_run({"a": [1, 1], "b": [1, 1]}), [0.1, 0.2, 0.9, None])
    set_costs(content, [0.01, 0.02, 0.03, 0.06], side="user")
    assert tl.costs(load_runs(content))["side", "estimate", "n_priced", "n_simulations"].rows() == [
        ("agent", pytest.approx(0.4), 3, 4),
        ("user", pytest.approx(0.03), 4, 4),
    ]


def test_the_lower_bound_is_never_negative(load_runs, set_costs):
    study = load_runs(set_costs(build_one_trial_run(1, 1), [0.01, 1.0]))
    assert tl.costs(study)["conf_low"].item() == 0


def test_one_task_has_no_interval(load_runs, set_costs):
    study = load_runs(set_costs(build_run({"a": [1, 1]}), [0.25, 0.75]))
    assert tl.costs(study)["estimate", "conf_low", "conf_high"].rows() == [(0.5, None, None)]


def test_an_unpriced_run_has_no_row(load_runs):
    assert tl.costs(load_runs(build_one_trial_run(1, 0))).is_empty()
