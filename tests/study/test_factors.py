import pytest

import taulens as tl
from builders import build_one_trial_run
from taulens.study.factor_patterns import match_factor_pattern, suggest_factor_pattern


@pytest.fixture
def sweep(save, tmp_path):
    for step in ("1000", "0200", "30"):
        save(build_one_trial_run(1, 0), f"runs/step_{step}/shop.json")
    return tmp_path / "runs"


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("step_{step}/*", "/x/step_1/step_2/air/results.json", {"step": "2"}),
        ("{variant}/*", "/x/y/base/air.json", {"variant": "base"}),
        ("*_lr{lr}", "/x/air_lr0.5.json.zst", {"lr": "0.5"}),
        ("{model}/**/seed={seed}/*", "/big/seed=7/a.json", {"model": "big", "seed": "7"}),
        ("[a]{n}\\*", "/x/[a]3/a.json", {"n": "3"}),
        ("step_{step}/*", "/x/last_step_2/a.json", {}),
    ],
)
def test_a_pattern_matches_whole_path_components(pattern, path, expected):
    assert match_factor_pattern(pattern, path) == expected


def test_a_suggested_pattern_names_each_directory_that_differs():
    paths = ["lr0.1/ckpt-5/air/results.json", "lr0.2/ckpt-10/air/results.json"]
    assert suggest_factor_pattern(paths) == "lr{lr}/ckpt-{ckpt}/*/*"


def test_a_numeric_factor_sorts_labels_colors_filters_and_reaches_results(sweep):
    study = tl.load(sweep, factor_pattern="step_{step}/*")
    assert tl.summary(study)["run", "step", "agent_order"].rows() == [
        (f"agent-a/shop (step {step})", step, index) for index, step in enumerate((30, 200, 1000))
    ]
    for analyze in (tl.frontier, tl.failures, tl.power, tl.earned):
        assert analyze(study.filter(step="0200"))["step"].to_list() == [200]
    assert study.sql("select sum(step) from runs").item() == 1230
    assert study.notes.is_empty()


def test_runs_that_differ_only_in_their_directory_get_a_suggestion(sweep):
    assert all("--factor-pattern 'step_{step}/*'" in n for n in tl.summary(tl.load(sweep))["notes"])


def test_a_study_file_declares_patterns_and_values(sweep, save):
    config = """
        factor_pattern = "step_{step}/*"
        factors = { prompt = "plain" }
        [[runs]]
        path = "runs/step_30"
        factors = { prompt = "short", step = 0 }
        [[runs]]
        path = "runs"
    """
    study = tl.load(save(config, "study.toml"))
    assert study.runs["step", "prompt"].rows() == [(0, "short"), (200, "plain"), (1000, "plain")]


def test_the_conditions_of_a_table_are_factors(save):
    rows = "".join(f"a,1,{checkpoint},low\n" for checkpoint in (10, 9))
    study = tl.load(save(f"task_id,reward,checkpoint,reasoning_effort\n{rows}", "rewards.csv"))
    assert study.runs["checkpoint", "reasoning_effort"].rows() == [(9, "low"), (10, "low")]


def test_a_factor_named_like_a_result_column_does_not_replace_it(sweep):
    study = tl.load(sweep, factor_pattern="step_{k}/*")
    for scores in (tl.summary(study), tl.summary(study, group_by="k")):
        assert scores["k", "factor_k"].rows() == [(1, 30), (1, 200), (1, 1000)]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("step_*/*", "must name each factor in braces"),
        ("{a}_{a}/*", "must name each factor once"),
        ("epoch_{epoch}/*", "matches no run's path"),
        ("step_{policy}/*", "'policy' cannot name a factor"),
        ("{seed}/*", "seed must be an integer; got 'step_"),
        ("{agent}/*", "record the agent 'agent-a' are declared as"),
    ],
)
def test_an_unusable_pattern_is_refused(sweep, pattern, message):
    with pytest.raises(tl.InputError, match=message):
        tl.load(sweep, factor_pattern=pattern)
