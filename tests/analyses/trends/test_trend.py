import json

import numpy as np
import pytest
from click.testing import CliRunner

import taulens as tl
from builders import build_one_trial_run
from taulens.cli import app

PATTERN = "step_{step}/*"


@pytest.fixture
def save_checkpoint(save):
    def save_run(step, pass_count, agent="agent-a", domain="shop"):
        outcomes = [1] * pass_count + [0] * (40 - pass_count)
        save(
            build_one_trial_run(*outcomes, agent=agent, domain=domain),
            f"step_{step}/{agent}-{domain}.json",
        )

    return save_run


def test_the_change_is_the_least_squares_fit_over_uneven_steps(save_checkpoint, tmp_path):
    for step, pass_count in {5: 4, 20: 39, 100: 40}.items():
        save_checkpoint(step, pass_count)
    arguments = ["trend", str(tmp_path), "--over", "step", "--factor-pattern", PATTERN]
    [row] = json.loads(CliRunner().invoke(app, [*arguments, "--format", "json"]).stdout)
    assert row["estimate"] == pytest.approx(95 * np.polyfit([5, 20, 100], [0.1, 0.975, 1], 1)[0])
    assert (row["best"], row["could_be_best"]) == (100, "20\n100")
    assert "20 and 100" in CliRunner().invoke(app, arguments).stdout


@pytest.mark.parametrize(("agents", "groups"), [("aa bb", ["a", "b"]), ("ab", ["overall"])])
def test_agents_get_separate_curves_unless_the_step_determines_them(
    save_checkpoint, tmp_path, agents, groups
):
    for names in agents.split():
        for step, agent in enumerate(names):
            save_checkpoint(step, 10 * step, agent)
    trends = tl.estimate_trend(tl.load(tmp_path, factor_pattern=PATTERN), over="step")
    assert dict(trends["group", "estimate"].rows()) == dict.fromkeys(groups, pytest.approx(0.25))


def test_a_checkpoint_without_a_domain_or_a_number_is_left_out(save_checkpoint, tmp_path):
    for step, pass_count in {1: 10, 2: 20, "final": 0}.items():
        save_checkpoint(step, pass_count)
        save_checkpoint(step, pass_count, domain="bank")
    save_checkpoint(3, 40)
    with pytest.warns(tl.TaulensWarning, match="its step is not a number"):
        [row] = tl.estimate_trend(tl.load(tmp_path, factor_pattern=PATTERN), over="step").to_dicts()
    assert (row["last"], row["estimate"]) == (2, pytest.approx(0.25))
    assert "Left out, as it lacks a domain: step 3." in row["notes"]
