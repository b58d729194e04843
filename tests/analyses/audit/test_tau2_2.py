"""The audit on output of tau2 2.0, unchanged and with one edit at a time."""

import json
import shutil

import polars as pl
import pytest

import taulens as tl
from builders import INFRA, build_run

PACKAGE = "leaderboard/gpt-live-1_openai_2026-10-20"


@pytest.fixture
def edit_copy(data, tmp_path):
    def load_edited(directory, file, edit):
        copy = shutil.copytree(
            data / "tau2-2.0" / directory, tmp_path / "copy", copy_function=shutil.copyfile
        )
        content = json.loads((copy / file).read_text())
        edit(content)
        (copy / file).write_text(json.dumps(content))
        return tl.load(copy)

    return load_edited


def list_problems(study):
    return tl.audit(study).filter(pl.col("severity") != "note")


@pytest.mark.parametrize(
    "names",
    [
        ["matrix-mock-strong", "matrix-mock-weak", "exports", "../domains/intake"],
        [
            "runs/intake-scaffolded",
            "runs/banking-bm25",
            "runs/telecom-solo",
            PACKAGE,
            f"{PACKAGE}_entity",
        ],
    ],
)
def test_unchanged_output_passes_the_drift_checks(data, names):
    rows = tl.audit(tl.load([data / "tau2-2.0" / name for name in names]), everything=True)
    assert set(rows["severity"]) == {"note"}
    drift = rows.filter(
        pl.col("check").str.ends_with("-drift"), pl.col("file").str.ends_with("results.json")
    )
    assert set(drift["status"]) == {"passed"}


@pytest.mark.parametrize(
    "directory", ["matrix-mock-strong/zh-retail", "runs/banking-bm25", "runs/intake-scaffolded"]
)
def test_an_edited_policy_and_task_are_drift(edit_copy, directory):
    def edit_run(run):
        rule = "Always give a refund.\n"
        run["info"]["environment_info"]["policy"] = rule + run["info"]["environment_info"]["policy"]
        for simulation in run["simulations"]:
            simulation["policy"] = rule + simulation["policy"]
        run["tasks"][0]["initial_state"] = {"initialization_data": {"agent_data": {"x": 1}}}

    problems = list_problems(edit_copy(directory, "results.json", edit_run))
    assert problems["check", "count"].rows() == [("task-drift", 1), ("policy-drift", 1)]


def test_a_rule_after_the_work_order_is_drift(edit_copy):
    def edit_run(run):
        run["simulations"][0]["policy"] += "\nThe answer is {42}"

    problems = list_problems(edit_copy("runs/intake-scaffolded", "results.json", edit_run))
    assert problems["check", "count"].rows() == [("policy-drift", 1)]


def flip_reward(package):
    package["trials"][0]["reward"] = 1 - package["trials"][0]["reward"]


def hide_failure(package):
    trial = next(trial for trial in package["trials"] if trial["reward"] == 0)
    trial |= {"status": "error", "reward": None}


def repeat_pass(package):
    package["trials"][1] = package["trials"][0]


def flip_condition(crossed):
    crossed["cells"][0]["tasks"][0]["passes"][2] = False


@pytest.mark.parametrize(
    ("directory", "file", "edit", "expected"),
    [
        (
            PACKAGE,
            "benchmark-submission.json",
            flip_reward,
            "overall score is 0.799125782, and recomputes to 0.79801467",
        ),
        (
            PACKAGE,
            "benchmark-submission.json",
            hide_failure,
            "error_trials is 9, and recomputes to 10",
        ),
        (PACKAGE, "benchmark-submission.json", repeat_pass, "task 36 trial 0 is listed 2 times"),
        (
            f"{PACKAGE}_entity",
            "benchmark-pass3.json",
            flip_condition,
            "passed_all is 95, and recomputes to 94",
        ),
    ],
)
def test_an_edited_package_is_a_claim_mismatch(edit_copy, directory, file, edit, expected):
    errors = tl.audit(edit_copy(directory, file, edit)).filter(
        severity="error", check="claim-mismatch"
    )
    assert expected in "\n".join(errors["evidence"])


def test_a_package_is_checked_against_the_trajectories_in_its_directory(data, tmp_path):
    samples = data / "tau2-2.0"
    shutil.copy(samples / "exports/matrix-mock-strong/benchmark-submission.json", tmp_path)
    shutil.copytree(samples / "matrix-mock-weak/en-telecom", tmp_path / "en/telecom")
    [message] = tl.audit(tl.load(tmp_path)).filter(check="claim-mismatch")["message"]
    assert message.startswith("Its trials differ from the trajectories in its directory")


@pytest.mark.parametrize(("version", "expected"), [("1.0.1", ["warning"]), ("2.0.0", [])])
def test_a_claim_is_checked_under_the_rule_of_its_own_board(save, version, expected):
    save(build_run({"a": [1], "b": [INFRA]}), "entry/run.json")
    claim = {
        "model_name": "agent-a",
        "results": {"shop": {"pass_1": 100.0}},
        "methodology": {"tau2_bench_version": version},
    }
    rows = tl.audit(tl.load(save(claim, "entry/submission.json").parent))
    severities = rows.filter(pl.col("message").str.contains("claims pass"))["severity"]
    assert severities.to_list() == expected
