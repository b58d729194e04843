import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import taulens as tl
from taulens.synthetic import write_demo

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Turn a skip into a failure in CI, where every test must run."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    # DuckDB and Polars would both read these characters as patterns or partitions.
    directory = tmp_path_factory.mktemp("cache") / "it's [k=1]"
    monkeypatch.setenv("TAULENS_CACHE", str(directory))
    monkeypatch.setenv("MPLBACKEND", "agg")
    return directory


@pytest.fixture(scope="session")
def data():
    if not SHARED.is_dir():
        pytest.skip("the public runs are not at ../shared/data")
    return SHARED


@pytest.fixture
def save(tmp_path):
    def write_file(content, name="run.json"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return path

    return write_file


@pytest.fixture
def cli(tmp_path):
    def run_command(*arguments):
        command = [sys.executable, "-m", "taulens", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=tmp_path)

    return run_command


@pytest.fixture(scope="session")
def demo_runs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo") / "runs/demo"
    write_demo(directory)
    return directory


@pytest.fixture
def demo_workspace(demo_runs, tmp_path, monkeypatch):
    """Change to a directory with `runs/demo`, which is generated and converted only once."""
    shutil.copytree(demo_runs, tmp_path / "runs/demo")
    monkeypatch.setenv("TAULENS_CACHE", str(demo_runs.parents[1] / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def paper(data, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TAULENS_CACHE", str(tmp_path_factory.mktemp("paper")))
        return tl.load(data / "paper", conversations=True)
