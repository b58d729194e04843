import matplotlib.pyplot as plt
import pytest

import taulens as tl
from builders import build_one_trial_run


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def list_texts(ax):
    return {text.get_text() for text in ax.figure.findobj(plt.Text)}


def test_only_a_baseline_of_another_mode_is_labelled_dual_control(load_runs):
    study = load_runs(
        build_one_trial_run(0, 1),
        build_one_trial_run(1, 1, mode="solo"),
        build_one_trial_run(0, 0, agent="b", mode="solo"),
    )
    modes = list_texts(tl.plots.modes(tl.ablation(study.filter(agent="agent-a"))))
    agents = list_texts(tl.plots.modes(tl.compare(study.filter(mode="solo"))))
    labels = {"dual control", "solo", "baseline", "arm"}
    assert modes & labels == {"dual control", "solo"}
    assert agents & labels == {"baseline", "arm"}


def test_a_gap_without_its_task_count_is_still_annotated(load_runs):
    gaps = tl.ablation(load_runs(build_one_trial_run(0, 1), build_one_trial_run(1, 1, mode="solo")))
    ax = tl.plots.ablation(gaps.drop("n_tasks"))
    assert [text.get_text() for text in ax.texts] == ["50.0% → 100.0%"]
