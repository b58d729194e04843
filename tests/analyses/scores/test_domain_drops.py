import math

import pytest
from scipy import stats

import taulens as tl
from builders import build_one_trial_run


@pytest.fixture
def study(load_runs):
    return load_runs(
        build_one_trial_run(1, 1, 1, 0, domain="shop"),
        build_one_trial_run(1, 0, 0, 0, 0, domain="bank"),
    )


def test_the_interval_of_the_change_combines_both_score_intervals(study):
    shop, bank = stats.binomtest(3, 4).proportion_ci(), stats.binomtest(1, 5).proportion_ci()
    base_row, row = tl.domain_drops(study, base="shop").to_dicts()
    assert (base_row["domain"], base_row["change"]) == ("shop", None)
    assert row["change"] == pytest.approx(-0.55)
    assert row["change_low"] == pytest.approx(-0.55 - math.hypot(0.2 - bank.low, shop.high - 0.75))
    assert row["change_high"] == pytest.approx(-0.55 + math.hypot(bank.high - 0.2, 0.75 - shop.low))


def test_an_unknown_base_raises_input_error(study):
    with pytest.raises(tl.InputError, match=r"`base` .*bank.*got 'retail'"):
        tl.domain_drops(study, base="retail")
