"""Tests of one report with only the coverage section, which is rendered once."""

import hashlib
import json
import shutil

import pytest

import taulens as tl
from builders import build_one_trial_run, build_task

pytestmark = pytest.mark.xdist_group("coverage report")


@pytest.fixture(scope="module")
def original(tmp_path_factory, run_in_workspace):
    directory = tmp_path_factory.mktemp("coverage")
    (directory / "runs").mkdir()
    content = build_one_trial_run(1, 1, 1)
    content["tasks"][:2] = [
        build_task(name, [], reward_basis=["COMMUNICATE"]) for name in ("t0", "t1")
    ]
    (directory / "runs/a.json").write_text(json.dumps(content))
    for name in ("polars", "colorsys", "rfc3987_syntax", "pandas"):
        (directory / f"runs/{name}.py").write_text(f"open({str(directory / 'imported')!r}, 'w')")
    run_in_workspace(directory, "report", "runs", "--section", "coverage")
    return directory


@pytest.fixture
def workspace(original, tmp_path):
    for name in ("runs", "reports", "figures"):
        shutil.copytree(original / name, tmp_path / name)
    return tmp_path


def test_a_module_among_the_runs_is_never_imported(original):
    assert not (original / "imported").exists()


def test_tasks_that_cannot_fail_are_in_the_headlines(original):
    page = (original / "reports/runs/index.html").read_text("utf-8")
    assert "2 of its 3 tasks cannot fail grading" in page.partition("<section")[0]


def test_the_input_directory_is_required_once_and_then_cached(workspace):
    report = workspace / "reports/runs"
    with pytest.raises(tl.InputError, match="Pass --inputs"):
        tl.verify(report)
    assert set(tl.verify(report, inputs=workspace / "runs")["status"]) == {"same"}
    assert set(tl.verify(report)["status"]) == {"same"}


def test_the_command_lists_each_changed_missing_and_added_file(workspace, cli):
    for name in ("runs/a.json", "figures/runs/coverage.pdf", "reports/runs/manifest.json"):
        (workspace / name).write_bytes((workspace / name).read_bytes().replace(b" ", b"\t", 1))
    (workspace / "figures/runs/coverage.svg").rename(workspace / "figures/runs/other.svg")
    process = cli("verify", "reports/runs", "--inputs", "runs", "--format", "json")
    assert process.returncode == 1
    assert {row["name"]: row["status"] for row in json.loads(process.stdout)} == {
        "a.json": "changed",
        "figures/runs/coverage.pdf": "changed",
        "manifest.json": "changed",
        "figures/runs/coverage.svg": "missing",
        "figures/runs/other.svg": "added",
    }


def test_a_rerun_detects_an_output_that_the_inputs_do_not_produce(workspace, cli):
    report = workspace / "reports/runs"
    (report / ".taulens").unlink()
    (report / "index.html").write_bytes(b"Forged")
    manifest = json.loads((report / "manifest.json").read_text())
    manifest["outputs"]["reports/runs/index.html"] = hashlib.sha256(b"Forged").hexdigest()
    manifest["versions"]["polars"] = "0.1"
    (report / "manifest.json").write_text(json.dumps(manifest))
    process = cli("verify", report, "--inputs", "runs", "--rerun", "--format", "json")
    assert [(row["kind"], row["name"]) for row in json.loads(process.stdout)] == [
        ("version", "polars"),
        ("rerun", "reports/runs/index.html"),
    ]
    assert f"{len(manifest['outputs']) - 1} rerun outputs" in process.stderr
