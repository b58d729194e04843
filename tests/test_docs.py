import os
import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import taulens as tl
from builders import build_one_trial_run
from taulens.analyses.audit.runner import CHECKS
from taulens.cli import app

pytestmark = pytest.mark.xdist_group("demo runs")

ROOT = Path(__file__).parents[1]


def list_examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        "docs/analyses.md",
        "docs/factors.md",
        "docs/benchmarks.md",
        "docs/diagnosis.md",
        "docs/detectors.md",
        "docs/coverage.md",
        "docs/sql.md",
        "docs/user-errors.md",
        "docs/figures.md",
        "docs/audit.md",
        "docs/api.md",
        "docs/tutorial.md",
    ],
)
def test_the_python_examples_run_on_the_demo(page, demo_workspace, monkeypatch):
    monkeypatch.setattr("taulens.detection.custom._process_detectors", {})
    names = {}
    exec("\n".join(list_examples(page, "python")), names)
    plt.close("all")
    assert names["study"].runs.height == 29


def run_shell(script, directory):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command, environment = ["bash", "-ec", script], os.environ | {"PATH": path}
    done = subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_tutorials_commands_find_what_it_says(demo_workspace, tmp_path):
    output = run_shell("\n".join(list_examples("docs/tutorial.md", "sh")), tmp_path)
    assert re.search("(?s)claim-mismatch.*The audit found an error.*undetermined", output)
    tasks = tl.coverage(tl.load(tmp_path / "library"), per_task=True)
    assert dict(tasks.select("task_id", "do_nothing").rows()) == {"renew": "fails", "ask": "passes"}


@pytest.mark.parametrize(("typed", "offer"), [("abl", "plain,ablation"), ("summary ru", "file,ru")])
def test_the_shell_completes_commands_and_paths(typed, offer, tmp_path):
    words = f"COMP_WORDS='taulens {typed}' COMP_CWORD={len(typed.split())}"
    assert run_shell(f"{words} _TAULENS_COMPLETE=bash_complete taulens", tmp_path) == f"{offer}\n"


def test_every_public_name_is_on_the_api_page():
    named = re.findall(r"`(?:tl\.)?(\w+)", (ROOT / "docs/api.md").read_text("utf-8"))
    public = {name for name in dir(tl) if name[0] != "_" and callable(getattr(tl, name))}
    assert {"load", "Study"} <= public <= set(named)


def test_help_imports_no_heavy_library(tmp_path):
    timings = run_shell("PYTHONPROFILEIMPORTTIME=1 taulens --help 2>&1", tmp_path)
    imported = set(re.findall(r"(?m)^import time:.*\| +(\w+)", timings))
    assert imported & {"click", "polars", "numpy", "duckdb", "matplotlib"} == {"click"}


def test_the_example_study_file_loads(save):
    for name in ("base", "tuned", "other", "pilot"):
        save(build_one_trial_run(1, agent=name, domain="telecom"), f"runs/{name}_telecom.json")
    study = tl.load(save(*list_examples("docs/inputs.md", "toml"), "study.toml"))
    assert tl.compare(study).select("baseline_run", "agent").rows() == [
        ("Base", "tuned"),
        ("Base", "other"),
    ]


def test_every_table_command_is_a_documented_function():
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    for name in app.commands.keys() - {"report", "demo", "lab", "sql", "tables", "fetch", "cache"}:
        assert re.search(f"`(taulens )?{name}[` ]", manual)
        assert callable(
            getattr(
                tl,
                {
                    "trend": "estimate_trend",
                    "diagnose": "diagnose_failures",
                    "export": "export_conversations",
                    "replay": "replay_runs",
                    "review": "review_conversations",
                    "detect": "run_detectors",
                }.get(name, name.replace("-", "_")),
            )
        )


def test_every_audit_check_is_documented():
    manual = (ROOT / "docs/audit.md").read_text("utf-8")
    severities = dict(re.findall(r"(?m)^\| `([\w-]+)` \| (error|warning|note)", manual))
    assert severities == {check.id: check.severity for check in CHECKS.values()}
