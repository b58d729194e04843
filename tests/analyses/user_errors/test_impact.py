import pytest

import taulens as tl
from builders import INFRA, build_one_trial_run


@pytest.mark.filterwarnings("error::taulens.TaulensWarning")
def test_a_gap_that_user_errors_could_explain_does_not_survive(save, save_labels):
    default, solo = build_one_trial_run(*[0] * 8, 1, 1), build_one_trial_run(*[1] * 10, mode="solo")
    labels = save_labels(default, one="xxxx....x.")
    study = tl.load(save(default, "a.json"), save(solo, "b.json"), labels=labels)
    scores = tl.error_impact(study).filter(source="labels", severity="total")
    assert scores["estimate", "without", "bound_low", "bound_high"].rows() == [(0.2, 0.2, 0.1, 0.6)]
    gaps = tl.error_gaps(study).filter(severity="total")
    assert gaps["source", "bound_low", "bound_high", "survives", "n_simulations"].rows() == [
        ("rules", 0.8, 0.8, True, 10),
        ("labels", 0.4, 0.9, False, 10),
    ]


def test_a_pairing_of_two_studies_uses_the_labels_of_both(save, save_labels):
    first, second = (
        build_one_trial_run(0, 0, 0, 0, agent="a"),
        build_one_trial_run(1, 1, 1, 1, agent="b"),
    )
    baseline = tl.load(save(first, "a.json"), labels=save_labels(first, "a.csv", one="x..."))
    arm = tl.load(save(second, "b.json"), labels=save_labels(second, "b.csv", one=".xx."))
    gaps = tl.error_gaps(tl.run_pairs(baseline, arm)).filter(source="labels", severity="total")
    assert gaps["n_affected", "n_assessed", "estimate", "bound_low"].rows() == [(3, 8, 1, 0.25)]


@pytest.mark.parametrize(
    ("pairing_rule", "rule", "expected_gap"),
    [("fail", None, 0.5), ("drop", None, 0), ("fail", "drop", 0), ("drop", "fail", 0.5)],
)
def test_infra_errors_overrides_the_rule_of_a_pairing(save, pairing_rule, rule, expected_gap):
    paths = (
        save(build_one_trial_run(1, INFRA), "a.json"),
        save(build_one_trial_run(1, 1, mode="solo"), "b.json"),
    )
    pairs = tl.mode_pairs(tl.load(paths), infra_errors=pairing_rule)
    assert tl.error_gaps(pairs, infra_errors=rule)["estimate"].to_list() == [expected_gap] * 2


def test_a_study_without_pairs_gives_no_rows_and_a_warning(save):
    with pytest.warns(tl.TaulensWarning, match="No (ablation|comparison)"):
        assert tl.error_gaps(tl.load(save(build_one_trial_run(1)))).is_empty()
