import taulens as tl
from builders import build_one_trial_run


def test_the_frontier_compares_only_priced_runs_on_the_same_tasks(load_runs, set_costs):
    agents = {
        "best": ([1, 1], 3),
        "cheap": ([1, 0], 1),
        "dominated": ([0, 1], 2),
        "other tasks": ([1], 0.1),
        "unpriced": ([1, 1], 0),
    }
    contents = (
        set_costs(build_one_trial_run(*outcomes, agent=agent), [cost] * len(outcomes))
        for agent, (outcomes, cost) in agents.items()
    )
    assert dict(tl.frontier(load_runs(*contents))["agent", "on_frontier"].rows()) == {
        "best": True,
        "cheap": True,
        "dominated": False,
        "other tasks": None,
        "unpriced": None,
    }


def test_a_partly_priced_run_is_not_compared(load_runs, set_costs):
    costs = {"a": [1, 1], "b": [2, 2], "c": [0.1, None]}
    study = load_runs(
        *(set_costs(build_one_trial_run(1, 0, agent=agent), costs[agent]) for agent in costs)
    )
    assert tl.frontier(study)["on_frontier"].to_list() == [True, False, None]
