import matplotlib.pyplot as plt
import polars as pl
import pytest
from scipy.stats import binomtest

import taulens as tl
from builders import INFRA, build_one_trial_run, build_run


@pytest.fixture
def two_runs(save, save_labels):
    """Labelled rates: 75% total and 25% critical for agent a, and 50% and 50% for agent b."""
    first, second = (build_one_trial_run(1, 1, 1, 1, agent=agent) for agent in "ab")
    labels = [save_labels(first, "a.csv", one="xmm."), save_labels(second, "b.csv", one="xx..")]
    return tl.load(save(first, "a.json"), save(second, "b.json"), labels=labels)


@pytest.mark.parametrize(
    "content", [build_one_trial_run(1, mode="solo"), build_one_trial_run(INFRA)]
)
def test_solo_runs_and_infra_errors_have_no_rate(save, content):
    rates = tl.user_errors(tl.load(save(content)))
    assert rates["source", "estimate", "n_assessed"].rows() == [("rules", None, 0)] * 3


def test_one_trial_per_task_gives_the_clopper_pearson_interval(two_runs):
    rates = tl.user_errors(two_runs).filter(source="labels", severity="total")
    for row, error_count in zip(rates.to_dicts(), (3, 2), strict=True):
        expected = (error_count / 4, *binomtest(error_count, 4).proportion_ci())
        assert (row["estimate"], row["conf_low"], row["conf_high"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("by", "group"), [("domain", "shop"), ("user", "user-a"), ("kind", "loop")]
)
def test_pooled_runs_share_their_tasks(two_runs, by, group):
    rates = tl.user_errors(two_runs, by=by).filter(source="labels")
    assert rates[by, "severity", "estimate", "n_assessed", "n_tasks"].rows() == [
        (group, "total", 5 / 8, 8, 4),
        (group, "critical", 3 / 8, 8, 4),
        (group, "helped", 0, 8, 4),
    ]


def test_a_pooled_rate_is_for_the_first_assessed_mode(save, save_labels):
    default, oracle = build_one_trial_run(1, 1), build_one_trial_run(1, 1, 1, mode="oracle-plan")
    paths = save(default, "a.json"), save(oracle, "b.json")
    study = tl.load(paths, labels=save_labels(oracle, one="x.."))
    rates = tl.user_errors(study, by="domain").filter(severity="total")
    assert rates["source", "mode", "n_assessed"].rows() == [
        ("rules", "default", 2),
        ("labels", "oracle-plan", 3),
    ]
    assert "Runs in oracle-plan mode are left out" in rates["notes"][0]


def test_errors_that_cluster_by_task_widen_the_interval(save, save_labels):
    content = build_run({f"t{index}": [1] * 4 for index in range(12)})
    widths = []
    for verdicts in ("x..." * 12, "xxxx" * 3 + "...." * 9):
        study = tl.load(save(content), labels=save_labels(content, one=verdicts))
        row = tl.user_errors(study).filter(source="labels").row(0, named=True)
        widths.append(row["conf_high"] - row["conf_low"])
    assert widths[1] > 1.5 * widths[0]


def test_an_unknown_grouping_is_rejected(two_runs):
    with pytest.raises(tl.InputError, match=r"`by` must be 'run' or .*; got 'agent'"):
        tl.user_errors(two_runs, by="agent")


def get_plotted_rates(rates):
    ax = tl.plots.user_errors(rates)
    plt.close(ax.figure)
    headings = [text.get_text() for text in ax.texts if text.get_text().endswith("/shop")]
    total, critical = (pl.Series(line.get_xdata()).drop_nans() for line in ax.lines)
    return list(zip(headings, total, critical, strict=True))


def test_sorted_rates_are_plotted_on_their_own_runs(two_runs):
    rates = tl.user_errors(two_runs).filter(source="labels").sort("estimate")
    expected = [("b/shop", 0.5, 0.5), ("a/shop", 0.75, 0.25)]
    assert get_plotted_rates(rates) == expected
    assert get_plotted_rates(rates["estimate", "severity", "source", "run"]) == expected


def test_a_table_shows_absent_severities_as_missing(two_runs):
    rates = tl.user_errors(two_runs, by="domain").filter(source="labels", severity="critical")
    table = tl.layouts.user_errors(rates["estimate", "severity", "source", "mode", "domain"])
    assert table.header[0] == "Domain"
    assert table.rows == [["shop", "labels", "–", "–", "37.5%", "–", "–", "–"]]


def test_a_finding_credits_labellers_without_the_notes(save, save_labels):
    content = build_one_trial_run(1, 1, 1)
    study = tl.load(save(content), labels=save_labels(content, one="x.?", two="xx?"))
    rates = tl.user_errors(study, by="domain").filter(source="labels").drop("notes")
    assert tl.findings.user_errors(rates) == [
        "Labels mark an error of the simulated user in 75.0% of 2 conversations on shop. These are "
        "default-mode runs. Labelled by model:one (a model) and model:two (a model). Where they "
        "differ, each counts for its share. They describe only those conversations."
    ]


def test_findings_claim_nothing_about_severities_that_were_filtered_out(two_runs):
    assert tl.findings.user_errors(tl.user_errors(two_runs).filter(severity="critical")) == []
    assert tl.findings.error_impact(tl.error_impact(two_runs).filter(severity="total")) == []
