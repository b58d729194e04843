import re

import pytest

import taulens as tl
from builders import build_action, build_one_trial_run, build_task


def read_macros(directory):
    text = (directory / "numbers.tex").read_text("utf-8")
    return dict(re.findall(r"newcommand\{\\(\w+)\}\{(.*)\} %", text))


@pytest.fixture
def study(save):
    content = build_one_trial_run(1, 1, 1, 0, 0, agent="a")
    content["tasks"] = [
        build_task(f"t{index}", [build_action(f"step_{n}", "user") for n in range(count)])
        for index, count in enumerate([1, 1, 2, 2, 3])
    ]
    for simulation in content["simulations"]:
        simulation["agent_cost"] = 0.058
    return tl.load(save(content))


def test_each_difficulty_bin_has_a_macro(study, tmp_path):
    tl.Page(tmp_path).numbers("bin", tl.difficulty(study))
    macros = read_macros(tmp_path)
    values = [macros[f"tlBinAShop{name}"] for name in ("One", "Two", "Three")]
    assert values == [r"100.0\%", r"50.0\%", r"0.0\%"]


def test_open_bins_have_distinct_readable_names(study, tmp_path):
    tl.Page(tmp_path).numbers("bin", tl.difficulty(study, edges=[2]))
    macros = read_macros(tmp_path)
    assert (macros["tlBinAShopBelowTwo"], macros["tlBinAShopTwoPlus"]) == (r"100.0\%", r"33.3\%")


def test_a_cost_is_written_in_dollars(study, tmp_path):
    tl.Page(tmp_path).numbers("cost", tl.costs(study))
    assert read_macros(tmp_path)["tlCostAShopAgent"] == r"\$0.0580"


def test_calls_add_to_the_file_and_redefine_nothing_twice(study, tmp_path):
    page = tl.Page(tmp_path)
    page.numbers("score", tl.summary(study).with_columns(estimate=0.1))
    page.numbers("cost", tl.costs(study))
    page.numbers("score", tl.summary(study))
    macros = read_macros(tmp_path)
    assert (macros["tlScoreAShop"], macros["tlCostAShopAgent"]) == (r"60.0\%", r"\$0.0580")
    assert (tmp_path / "numbers.tex").read_text("utf-8").count("newcommand") == len(macros)


def test_a_frame_of_unknown_unit_is_refused(study, tmp_path):
    with pytest.raises(tl.InputError, match="keys and units are unknown"):
        tl.Page(tmp_path).numbers("cost", tl.costs(study).select("run", "estimate"))


def test_two_values_for_one_macro_are_refused(study, tmp_path):
    summary = tl.summary(study)
    with pytest.raises(tl.InputError, match=r"both 60\.0% and 10\.0%"):
        tl.Page(tmp_path).numbers("score", summary.vstack(summary.with_columns(estimate=0.1)))
