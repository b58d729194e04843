import json

import pytest

from builders import INFRA, build_one_trial_run, build_run

CONTRACT = {
    "summary": "run path agent user domain mode k estimate conf_low conf_high n_tasks "
    "n_simulations n_planned n_infra_errors n_ungraded notes",
    "ablation": "agent domain mode k baseline_estimate estimate conf_low conf_high p_value "
    "p_adjusted n_tasks n_gained n_lost confounds notes",
}


@pytest.fixture
def runs(save):
    save(build_one_trial_run(1, 0, 0), "runs/default.json")
    save(build_one_trial_run(1, 1, 0, mode="solo"), "runs/solo.json")
    return save("Read me.", "runs/README.md").parent


@pytest.mark.parametrize("command", CONTRACT)
def test_json_alone_is_on_stdout_with_the_promised_columns_unrounded(cli, runs, command):
    done = cli(command, runs, "--format", "json")
    row = json.loads(done.stdout)[0]
    assert set(CONTRACT[command].split()) <= row.keys()
    assert row["estimate"] == 1 / 3
    assert "README.md" in done.stderr


@pytest.mark.parametrize(
    ("format", "expected"),
    [("table", "33.3%"), ("csv", repr(1 / 3)), ("markdown", "| 33.3% |"), ("latex", r"& 33.3\% &")],
)
def test_every_format_shows_the_score(cli, runs, format, expected):
    assert expected in cli("summary", runs, "--format", format).stdout


def test_infra_errors_can_be_dropped(cli, save):
    path = save(build_run({"a": [1, INFRA, INFRA, INFRA], "b": [INFRA] * 4}))
    done = cli("summary", path, "--format", "json", "--infra-errors", "drop")
    assert json.loads(done.stdout)[0]["estimate"] == 1


def test_sql_and_its_table_listing(cli, runs):
    done = cli("sql", "select sum(passed::int) as n from simulations", runs, "--format", "json")
    assert json.loads(done.stdout) == [{"n": 3}]
    assert "The tool's output." in cli("tables", "tool_calls").stdout


def test_an_ablation_without_pairs_says_why(cli, runs):
    done = cli("ablation", runs / "solo.json", "--format", "json")
    assert (done.returncode, json.loads(done.stdout)) == (0, [])
    assert "No default-mode run" in done.stderr


def test_terminal_escapes_and_markup_in_a_run_are_shown_not_obeyed(cli, save):
    output = cli("summary", save(build_one_trial_run(1, agent="\x1b[2J[bold]x"))).stdout
    assert r"\x1b[2J[bold]x" in output
    assert "\x1b" not in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["summary", "nowhere"], "nowhere: no such file or directory."),
        (["summary", "empty"], "empty: no tau2 runs found"),
        (["report", "runs"], "cut.json: unexpected end of file after 9 bytes."),
        (["summary", "runs/cut.json", "--skip-unreadable"], "cut.json: unexpected end of file"),
        (["sql", "select nope from runs", "runs/solo.json"], '"nope" not found'),
        (["tables", "nope"], "There is no table 'nope'"),
    ],
)
def test_bad_input_exits_2_with_a_message_and_writes_nothing(cli, runs, save, arguments, message):
    save('{"info": ', "runs/cut.json")
    save("", "empty/notes.txt")
    done = cli(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert sorted(path.name for path in runs.parent.iterdir()) == ["empty", "runs"]


def test_a_skipped_run_is_named_beside_and_inside_the_result(cli, runs, save):
    save('{"info": ', "runs/cut.json")
    done = cli("summary", runs, "--skip-unreadable")
    assert done.returncode == 0
    assert "cut.json" in done.stdout
    assert "cut.json: unexpected end of file" in done.stderr
