import gc
import weakref

import matplotlib.pyplot as plt
import pytest

import taulens as tl
from builders import INFRA, build_call_message, build_one_trial_run, build_run


def build_refund_run(*outcomes, **settings):
    """Build a run in which exactly the passing simulations perform the gold action."""
    content = build_one_trial_run(*outcomes, **settings)
    for simulation, outcome in zip(content["simulations"], outcomes, strict=True):
        if outcome:
            simulation["messages"] = [
                build_call_message("assistant", "refund", order=simulation["task_id"])
            ]
    return content


def test_dual_control_fails_on_roaming(data):
    study = tl.load(data / "study")
    rows = tl.breakdown(study).select("run", "item", "n_missed", "n_missed_as_stored", "n_tasks")
    assert set(rows.rows()) >= {
        ("gpt-4.1/telecom", "toggle_roaming", 13, 13, 15),
        ("gpt-4.1/telecom/solo", "toggle_roaming", 4, 4, 15),
        ("gpt-4.1/telecom", "enable_roaming", 8, 8, 11),
        ("gpt-4.1/telecom/solo", "enable_roaming", 0, 0, 11),
        ("ft:gpt-4.1:tau2-full-sft/telecom", "toggle_roaming", 8, 3, 15),
    }
    top = tl.gap_breakdown(study).filter(agent="gpt-4.1").head(2)
    assert top["item"].to_list() == ["toggle_roaming", "enable_roaming"]
    assert top["estimate"].to_list() == pytest.approx([9 / 15, 8 / 11])
    assert top["notes"].str.contains("Exploratory").all()


def test_invalid_arguments_are_a_miss_and_an_infra_error_is_not(save):
    content = build_run({"a": [1, 0, INFRA]})
    content["simulations"][0]["messages"] = [build_call_message("assistant", "refund", order="a")]
    content["simulations"][1]["messages"] = [build_call_message("assistant", "refund")]
    content["simulations"][1]["messages"][0]["tool_calls"][0]["arguments"] = "{not json"
    [row] = tl.breakdown(tl.load(save(content))).to_dicts()
    assert (row["estimate"], row["n_simulations"], row["n_missed_as_stored"]) == (0.5, 2, None)
    assert "Infrastructure errors dropped: 1" in row["notes"]


def test_a_task_counts_under_each_of_its_issues(save):
    content = build_run({"[x]a|b[PERSONA:None]": [1], "[x]b[PERSONA:Hard]": [0], "plain": [0]})
    issues = tl.breakdown(tl.load(save(content)), by="issue")
    assert issues.select("item", "estimate", "n_tasks").rows() == [("b", 0.5, 2), ("a", 1, 1)]


@pytest.mark.parametrize("analyze", [tl.breakdown, tl.gap_breakdown])
def test_an_invalid_by_value_raises_input_error(save, analyze):
    with pytest.raises(tl.InputError, match="`by` must be 'action' or 'issue'; got 'tool'"):
        analyze(tl.load(save(build_one_trial_run(1))), by="tool")


def test_a_breakdown_does_not_keep_its_study_alive(save):
    study = tl.load(save(build_refund_run(1, 0)))
    tl.breakdown(study)
    reference = weakref.ref(study)
    del study
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize(
    ("baseline_settings", "arm_settings", "expected"),
    [
        ({}, {"mode": "solo"}, "against solo, dual control"),
        ({}, {"mode": "oracle-plan"}, "against oracle-plan, the default mode"),
        ({}, {"mode": "oracle-plan-solo"}, "against oracle-plan-solo, the default mode"),
        ({}, {"agent": "b"}, "against the arm, the baseline"),
        ({}, {"agent": "b", "mode": "solo"}, "against the arm, the baseline"),
        ({"mode": "oracle-plan"}, {"mode": "solo"}, "against the arm, the baseline"),
        ({"mode": "solo"}, {}, "against the arm, the baseline"),
        ({"mode": "solo"}, {"agent": "b", "mode": "solo"}, "against the arm, the baseline"),
    ],
)
def test_only_one_agents_solo_run_against_its_default_run_is_dual_control(
    save, baseline_settings, arm_settings, expected
):
    baseline = tl.load(save(build_refund_run(1, 0, 0, 0, **baseline_settings), "baseline.json"))
    arm = tl.load(save(build_refund_run(1, 1, 1, 0, **arm_settings), "arm.json"))
    gaps = tl.gap_breakdown(tl.run_pairs(baseline, arm))
    assert gaps["estimate", "baseline_n_missed", "n_missed"].rows() == [(0.5, 3, 1)]
    assert tl.findings.gap_breakdown(gaps)[0] == f"Exploratory: {expected} loses most on refund."


def test_an_unpaired_run_is_omitted_with_a_warning(save):
    study = tl.load(save(build_refund_run(1, mode="solo")))
    with pytest.warns(tl.TaulensWarning, match="agent-a/shop/solo"):
        assert tl.gap_breakdown(study).is_empty()


def test_the_plot_selects_the_most_missed_items_in_any_row_order(save):
    content = build_run({"[x]rare|common[PERSONA:None]": [1], "[x]common[PERSONA:None]": [0]})
    items = tl.breakdown(tl.load(save(content)), by="issue")
    for frame in (items.reverse(), items.reverse()["run", "item", "side", "estimate"]):
        ax = tl.plots.breakdown(frame, rows=1)
        plt.close(ax.figure)
        assert ax.get_yticklabels()[-1].get_text() == "common"
