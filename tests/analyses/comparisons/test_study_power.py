from itertools import product

import numpy as np
import pytest

import taulens as tl
from builders import build_one_trial_run, build_run


def test_sd_is_that_of_the_paired_differences(data):
    study = tl.load(data / "study").filter(agent="gpt-4.1", domain="telecom")
    [row] = tl.power(study).to_dicts()
    assert row["sd"] == pytest.approx(np.std([1] * 13 + [-1] * 11 + [0] * 16, ddof=1))
    normal_approximation = (2.8016 * row["sd"] / 0.1) ** 2
    assert normal_approximation < row["tasks_needed"] < 1.1 * normal_approximation
    planned = tl.power(study, tasks=row["tasks_needed"])
    assert planned["detectable_gap"].item() == pytest.approx(0.1, abs=0.001)


def test_one_trial_cannot_be_extrapolated_to_more(data):
    study = tl.load(data / "study")
    assert tl.power(study)["trials_needed"].count() == 0
    assert tl.power(study, trials=4)["detectable_gap"].count() == 0


def test_more_trials_reduce_only_the_variance_within_tasks(save, tmp_path):
    # Each outcome of four Bernoulli(0.5) trials in both runs occurs once.
    outcome_pairs = list(product(product([0, 1], repeat=4), repeat=2))
    for index, mode in enumerate(("default", "solo")):
        random = {str(task): pair[index] for task, pair in enumerate(outcome_pairs)}
        fixed = {task: trials[:1] * 4 for task, trials in random.items()}
        save(build_run(random, agent="random", mode=mode), f"random-{mode}.json")
        save(build_run(fixed, agent="fixed", mode=mode), f"fixed-{mode}.json")
    study = tl.load(tmp_path)
    random_plan, fixed_plan = (
        tl.power(study.filter(agent=agent), gap=0.04).to_dicts()[0] for agent in ("random", "fixed")
    )
    assert random_plan["trials_needed"] == pytest.approx(2.8016**2 * 0.5 / (256 * 0.04**2), abs=1.5)
    assert fixed_plan["trials_needed"] is None
    assert "it takes more tasks" in fixed_plan["notes"]


def test_an_unpaired_run_gets_a_conservative_plan_and_an_empty_run_gets_none(data):
    study = tl.load(data / "study/gpt-4.1_airline.json", data / "runs/no-simulations.json")
    unpaired, empty = tl.power(study).to_dicts()
    assert (unpaired["baseline_run"], empty["detectable_gap"]) == (None, None)
    assert unpaired["sd"] ** 2 == pytest.approx(2 * np.var([0, 1] * 10, ddof=1))


@pytest.mark.parametrize(
    ("keyword", "value"), [("gap", 10), ("chance", 80), ("tasks", 0), ("trials", 0)]
)
def test_an_out_of_range_value_is_named_with_its_keyword(save, keyword, value):
    with pytest.raises(tl.InputError, match=rf"`{keyword}` must be .*; got {value}\."):
        tl.power(tl.load(save(build_one_trial_run(1))), **{keyword: value})
