import pytest

import taulens as tl
from builders import INFRA, build_one_trial_run, build_task


def build_run(*outcomes, **settings):
    """Build a run in which a do-nothing agent passes the first two tasks and fails the others."""
    content = build_one_trial_run(*outcomes, **settings)
    content["tasks"] = [
        build_task(f"t{index}", [])
        if index < 2
        else build_task(f"t{index}", reward_basis=["ACTION"])
        for index in range(len(outcomes))
    ]
    return content


def test_the_airline_comparison_on_earned_tasks_is_6_to_8_of_14(data):
    gap = tl.earned_gaps(tl.load(data / "study")).filter(domain="airline").row(0, named=True)
    assert (gap["n_tasks"], gap["all_n_tasks"]) == (14, 20)
    assert (gap["baseline_estimate"], gap["arm_estimate"]) == pytest.approx((6 / 14, 8 / 14))


def test_ranks_change_if_do_nothing_tasks_decide_them(save, tmp_path):
    save(build_run(1, 1, 0, agent="idle"), "idle.json")
    save(build_run(0, 0, 1, agent="busy"), "busy.json")
    scores = tl.earned(tl.load(tmp_path))
    assert scores["agent", "all_rank", "rank", "estimate", "floor"].rows() == [
        ("busy", 2, 1, 1, pytest.approx(2 / 3)),
        ("idle", 1, 2, 0, pytest.approx(2 / 3)),
    ]
    with pytest.raises(tl.TaulensError, match="no row with k = 2"):
        tl.plots.earned(scores, k=2)


@pytest.mark.filterwarnings("error::taulens.TaulensWarning")
def test_infra_errors_overrides_the_rule_of_a_pairing(save, tmp_path):
    save(build_run(1, 1, 1, 1, agent="a"), "a.json")
    save(build_run(1, 1, 1, INFRA, agent="bb"), "b.json")
    study = tl.load(tmp_path)
    pairing = tl.run_pairs(study, infra_errors="drop")

    def get_gaps(source, **options):
        return tl.earned_gaps(source, **options)["all_estimate", "estimate", "n_tasks"].row(0)

    assert get_gaps(pairing) == get_gaps(study, infra_errors="drop") == (0, 0, 1)
    assert get_gaps(pairing, infra_errors="fail") == get_gaps(study) == (-1 / 4, -1 / 2, 2)


def test_an_unpaired_run_is_omitted_with_a_warning(save, tmp_path):
    save(build_run(1, 1, 1), "a.json")
    save(build_run(1, 1, 0, mode="solo"), "b.json")
    save(build_run(1, 1, 0, mode="solo", domain="bank"), "c.json")
    with pytest.warns(tl.TaulensWarning, match="agent-a/bank/solo: No default-mode run"):
        assert tl.earned_gaps(tl.load(tmp_path))["run"].to_list() == ["agent-a/shop/solo"]


@pytest.mark.parametrize("analyze", [tl.earned, tl.earned_gaps, tl.task_signal])
def test_a_mistyped_infra_error_rule_is_rejected(save, analyze):
    with pytest.raises(tl.InputError, match=r"`infra_errors` must be .*; got 'dorp'"):
        analyze(tl.load(save(build_one_trial_run(1))), infra_errors="dorp")
