"""Every table command gives its function's rows, on synthetic, public and degenerate runs."""

import json

import pytest
from click.testing import CliRunner

import taulens as tl
from builders import INFRA, UNGRADED, build_one_trial_run
from taulens.cli import app
from taulens.cli.registry import iter_declarations
from taulens.commands.declaration import AnalysisCommand
from taulens.synthetic import PlantedParameters, generate_run

pytestmark = pytest.mark.filterwarnings("ignore::taulens.TaulensWarning")

NAMES = [
    declaration.name
    for declaration in iter_declarations()
    if isinstance(declaration, AnalysisCommand)
    and declaration.name not in ("leaderboard", "corrected-rate")  # They need other inputs.
]
CALLS = [
    *((name, {}) for name in [*NAMES, "audit"]),
    *(("difficulty", {"by": by}) for by in ("writes", "issues", "persona")),
    ("breakdown", {"by": "issue"}),
    ("user-errors", {"by": "kind"}),
]
DEGENERATE_RUNS = {
    "no simulations": [build_one_trial_run()],
    "nothing graded": [build_one_trial_run(UNGRADED), build_one_trial_run(UNGRADED, mode="solo")],
    "only infrastructure errors": [
        build_one_trial_run(INFRA),
        build_one_trial_run(INFRA, mode="solo"),
    ],
    "no tasks": [
        build_one_trial_run(1, 0) | {"tasks": []},
        build_one_trial_run(1, mode="solo") | {"tasks": []},
    ],
}
ARGUMENT_LISTS = [
    *([name, *(f"--{k}={v}" for k, v in options.items())] for name, options in CALLS),
    *(["ablation", "--by", by] for by in ("task", "action", "issue")),
    ["user-errors", "--per-error"],
    ["coverage", "--per-task"],
]


def run_command(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def synthetic_runs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("runs")
    for mode, slope in (("default", 0.6), ("solo", 0.3)):
        run = generate_run("ant", mode, PlantedParameters(2, slope, 0.3), n_tasks=16, n_trials=2)
        (directory / f"{mode}.json").write_text(json.dumps(run))
    return directory


@pytest.mark.parametrize(("name", "options"), CALLS, ids=str)
def test_a_command_prints_the_rows_of_its_function(synthetic_runs, name, options):
    names = {"diagnose": "diagnose_failures", "detect": "run_detectors"}
    function = getattr(tl, names.get(name, name.replace("-", "_")))
    expected = function(tl.load(synthetic_runs), **options).to_dicts()
    flags = (f"--{key}={value}" for key, value in options.items())
    rows = json.loads(run_command(name, synthetic_runs, *flags, "--format", "json"))
    assert rows == [pytest.approx(row) for row in expected]


def test_every_table_names_the_runs_of_its_rows(data):
    paths = [data / "study", data / "runs/airline-4x4.json"]
    for arguments in ARGUMENT_LISTS:
        rows = json.loads(run_command(*arguments, *paths, "--format", "json"))
        table = run_command(*arguments, *paths)
        assert rows or arguments[0] in ("published", "agreement")
        if arguments[0] != "audit":
            assert [row["run"] for row in rows if row.get("run", "") not in table] == []


@pytest.mark.parametrize("case", DEGENERATE_RUNS)
def test_degenerate_runs_give_no_invented_estimate(save, tmp_path, case):
    for index, content in enumerate(DEGENERATE_RUNS[case]):
        save(content, f"{index}.json")
    for arguments in ARGUMENT_LISTS:
        rows = json.loads(run_command(*arguments, tmp_path, "--format", "json"))
        run_command(*arguments, tmp_path)
        is_from_messages = arguments[0] in ("user-errors", "breakdown", "detect")
        if case == "no simulations" or (case == "nothing graded" and not is_from_messages):
            assert {row.get("estimate") for row in rows} <= {None}, arguments


def test_compare_takes_paths_or_names(data):
    by_path = run_command("compare", data / "study/gpt*", data / "study/ft*", "--format", "json")
    names = ["gpt-4.1", "ft:gpt-4.1:tau2-full-sft", "--in", data / "study"]
    assert run_command("compare", *names, "--format", "json") == by_path
    assert [row["n_gained"] for row in json.loads(by_path)] == [6, 6, 12, 16]


def test_difficulty_takes_a_filter_and_edges(data):
    options = ["--where", "run=gpt-4.1/telecom", "--edges", "2,6", "--format", "json"]
    rows = json.loads(run_command("difficulty", data / "study", "--by", "user-actions", *options))
    assert [(row["bin"], row["n_tasks"]) for row in rows] == [
        ("transfer", 12),
        ("2-5", 21),
        ("6+", 7),
    ]


def test_help_lists_each_command_once_with_its_complete_description():
    text = run_command("--help")
    lines = text.partition("Main commands:\n")[2].splitlines()
    listed = [line.split()[0] for line in lines if line[:2] == "  " and line[2] != " "]
    assert listed[:3] == ["summary", "ablation", "compare"]
    assert sorted(listed) == sorted(app.commands)
    for command in app.commands.values():
        assert " ".join(command.help.partition("\n\n")[0].split()) in " ".join(text.split())
