"""Results on the paper's 26 runs. Expected values were computed from the raw JSON."""

import polars as pl
import pytest

import taulens as tl

pytestmark = pytest.mark.xdist_group("paper")


def test_coordination_intervals_are_corrected_for_skew(paper):
    rows = tl.coordination(paper).filter(run="gpt-4.1/telecom/solo")
    assert rows["estimate", "conf_low", "conf_high"].rows() == [
        pytest.approx((5.970102, 5.277368, 6.643349)),
        pytest.approx((18917.68, 14811.87, 23488.38)),
        pytest.approx((0.027769, 0.023631, 0.032212), abs=1e-6),
    ]


def test_a_horizon_requires_bins_on_both_sides_and_is_never_negative(paper):
    fits = tl.horizon(paper)
    row = fits.row(by_predicate=pl.col("run") == "gpt-4.1/telecom", named=True)
    assert row["horizon"] is None
    assert "above 50%" in row["reason"]
    assert fits.filter(run="gpt-4.1/telecom/solo")["horizon"].item() == pytest.approx(4.7, abs=0.05)
    assert fits["horizon_low"].min() >= 0


def test_user_error_rates_do_not_pool_modes(paper):
    rates = tl.user_errors(paper, by="domain").filter(domain="telecom", severity="total")
    assert rates["mode", "n_assessed"].rows() == [("default", 1824)]
    errors = tl.user_errors(paper, per_error=True).filter(domain="telecom", mode="default")
    assert rates["estimate"].item() == pytest.approx(errors["simulation_id"].n_unique() / 1824)


def test_items_that_cannot_affect_the_reward_are_sorted_last(paper):
    items = tl.breakdown(paper.filter(run="gpt-4.1/retail"))
    assert items["item"][0] == "modify_pending_order_items"
    assert items.filter(item="calculate")["estimate", "affects_reward"].row(0) == (0, False)
    assert items["affects_reward"].is_sorted(descending=True)


def test_the_audit_has_no_warning(paper):
    assert set(tl.audit(paper)["severity"]) == {"note"}


def test_compressed_copies_are_recognized_as_the_papers_files(paper):
    scores = tl.published(paper)
    assert scores.height == 12 * 4 + 10
    assert scores["papers_file"].all()


def test_a_caption_counts_only_the_rows_that_are_drawn(paper, tmp_path):
    tl.Page(str(tmp_path)).figure("horizon", tl.plots.horizon, tl.horizon(paper), "Slopes.")
    assert (tmp_path / "horizon.txt").read_text() == "Slopes. n = 94 tasks for each estimate.\n"


def test_the_power_headline_states_its_assumptions(paper):
    headline = tl.findings.power(tl.power(paper))[0]
    assert "one unadjusted test" in headline
    assert "assuming an independent baseline" in headline
