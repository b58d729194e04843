import os
import shutil
import subprocess
import sys

import nbformat
import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture
def open_offline():
    """Open a report in an offline browser, and fail on any external request, log or dialog."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, events = browser.new_context(offline=True).new_page(), []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("dialog", lambda dialog: events.append(dialog.message))
        allowed_prefixes = ["data:"]

        def open_report(path):
            page.goto(path.as_uri())
            allowed_prefixes.append(path.parent.as_uri())
            return page

        yield open_report
        browser.close()
        assert [event for event in events if not event.startswith(tuple(allowed_prefixes))] == []


@pytest.fixture
def write_notebook(tmp_path):
    def write_cells(*sources, parameters="paths = figure_dir = threshold = None"):
        cells = [nbformat.v4.new_code_cell(source) for source in (parameters, *sources)]
        cells[0].metadata.tags = ["parameters"]
        path = tmp_path / "{custom}.ipynb"  # papermill passes paths through str.format.
        nbformat.write(nbformat.v4.new_notebook(cells=cells), path)
        return path

    return write_cells


@pytest.fixture(scope="session")
def run_in_workspace():
    """Run a command in a directory with a cache of its own, also from a module-scoped fixture."""

    def run_command(workspace, *arguments, **variables):
        command = [sys.executable, "-m", "taulens", *arguments]
        environment = os.environ | {"TAULENS_CACHE": str(workspace / "cache")} | variables
        subprocess.run(command, check=True, cwd=workspace, env=environment)

    return run_command


@pytest.fixture(scope="session")
def read_outputs():
    def read_files(workspace):
        paths = (path for name in ("reports", "figures") for path in (workspace / name).rglob("*"))
        return {path.relative_to(workspace): path.read_bytes() for path in paths if path.is_file()}

    return read_files


@pytest.fixture
def stub_kernels(monkeypatch):
    """Replace each executed notebook by one that lists the runs, so that no kernel starts."""

    def execute_notebooks(paths, report, study, figure_directory):
        cell = nbformat.v4.new_markdown_cell(", ".join(study.runs["run"]))
        return [nbformat.v4.new_notebook(cells=[cell]) for _ in paths]

    monkeypatch.setattr("taulens.report.build.execute_notebooks", execute_notebooks)
