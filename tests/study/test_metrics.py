import pytest

import taulens as tl
from builders import build_one_trial_run


def estimate_latency(save, *cells):
    rows = "".join(f"t{index};1;{cell}\n" for index, cell in enumerate(cells))
    study = tl.load(save(f"task_id;reward;Latency\n{rows}", "rewards.csv"))
    return tl.summary(study, metric="latency")["estimate", "n_tasks"].row(0)


def test_a_column_of_a_reward_table_is_a_metric(save):
    assert estimate_latency(save, "1,5", "2,500", "", "5", "n/a") == (3, 3)


@pytest.mark.parametrize(
    ("cell", "message"), [("1,234", "could separate thousands or decimals"), ("slow", "got 'slow'")]
)
def test_a_cell_that_is_no_clear_number_is_named(save, cell, message):
    with pytest.raises(tl.InputError, match=message):
        estimate_latency(save, "1", "2", cell)


def test_a_file_by_simulation_supplies_a_metric(save):
    content = build_one_trial_run(1, 0)
    rows = "".join(
        f"{s['id']},{value}\n" for s, value in zip(content["simulations"], (2, 5), strict=True)
    )
    study = tl.load(save(content), features=save(f"simulation_id,politeness\n{rows}", "own.csv"))
    assert tl.summary(study, metric="politeness")["estimate"].item() == 3.5
    assert "own.csv" in study.inputs


@pytest.mark.parametrize(
    ("metric", "message"),
    [("cost", "No simulation records the metric cost"), ("joy", "must be one of duration")],
)
def test_an_unknown_metric_is_refused(save, metric, message):
    with pytest.raises(tl.InputError, match=message):
        tl.summary(tl.load(save(build_one_trial_run(1))), metric=metric)
