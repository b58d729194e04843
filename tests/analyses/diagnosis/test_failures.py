import matplotlib.pyplot as plt
import polars as pl

import taulens as tl
from builders import (
    INFRA,
    build_call_message,
    build_message,
    build_one_trial_run,
    build_tool_result,
)


def test_a_check_outside_the_reward_basis_is_never_reported(data):
    study = tl.load(data / "study/ft-gpt-4.1_telecom.json")
    assert study.sql("select count(*) from checks where component = 'DB' and not met").item() > 0
    causes = tl.failures(study).group_by("component").agg(pl.col("n_simulations").sum())
    assert dict(causes.rows()) == {"not checked": 6, "ENV_ASSERTION": 4}


def test_failures_are_grouped_by_ending(save):
    content = build_one_trial_run(0, 0, 0, INFRA, 1)
    first, second, third, *_ = content["simulations"]
    first["messages"] = [build_message("user", "###OUT-OF-SCOPE###")]
    second["messages"] = [
        build_call_message("assistant", "transfer_to_human_agents"),
        build_tool_result("ok"),
    ]
    third["messages"] = [build_call_message("assistant", "transfer_funds"), build_tool_result("ok")]
    third["reward_info"] |= {"db_check": {"db_match": False}}
    study = tl.load(save(content))
    assert set(tl.failures(study).select("ending", "component", "share").rows()) == {
        ("out_of_scope", "not recorded", 0.25),
        ("transfer", "not recorded", 0.25),
        ("user_stop", "DB", 0.25),
        ("infrastructure_error", "not checked", 0.25),
    }
    assert tl.failures(study, infra_errors="drop")["n_failures"].to_list() == [3] * 3


def test_endings_are_fractions_of_all_simulations(save):
    counts = tl.endings(tl.load(save(build_one_trial_run(1, 0, 0, INFRA))))
    assert counts["ending", "n_simulations", "share"].rows() == [
        ("user_stop", 3, 0.75),
        ("infrastructure_error", 1, 0.25),
    ]


def test_the_plot_of_filtered_endings_states_the_runs_total(save):
    counts = tl.endings(tl.load(save(build_one_trial_run(1, 0, 0, INFRA))))
    frames = (counts, counts.remove(ending="user_stop"))
    annotations = [tl.plots.endings(frame).texts[0].get_text() for frame in frames]
    plt.close("all")
    assert annotations == ["1 of 4 early", "1 of 4 shown"]
