"""Tests of the demo's report, which is rendered once."""

import hashlib
import json
import shutil
import sys

import nbformat
import pytest

pytestmark = pytest.mark.xdist_group("synthetic report")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, run_in_workspace):
    directory = tmp_path_factory.mktemp("demo")
    run_in_workspace(directory, "demo")
    return directory


def test_the_page_and_every_figure_are_marked_as_synthetic(workspace):
    page = (workspace / "reports/demo/index.html").read_text("utf-8")
    assert "Synthetic data: these runs were generated" in page
    figures = list((workspace / "figures/demo").glob("*.svg"))
    assert len(figures) == page.count("<figure") >= 5
    # matplotlib writes each drawn text as a comment next to its outline.
    assert all("<!-- Synthetic data -->" in figure.read_text("utf-8") for figure in figures)


def test_the_manifest_has_the_hash_of_every_input_and_output(workspace, read_outputs):
    manifest = json.loads((workspace / "reports/demo/manifest.json").read_text())
    assert manifest["outputs"] == {
        path.as_posix(): hashlib.sha256(content).hexdigest()
        for path, content in read_outputs(workspace).items()
        if path.name not in ("manifest.json", ".taulens")
    }
    assert manifest["inputs"] == {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest()
        for path in (workspace / "runs/demo").glob("[!.]*")
    }
    assert manifest["parameters"]["own"] == {}


def test_no_output_contains_a_path_of_this_machine(workspace, read_outputs):
    for content in read_outputs(workspace).values():
        assert str(workspace).encode() not in content
        assert sys.prefix.encode() not in content


def test_the_executed_notebooks_are_valid(workspace):
    paths = list((workspace / "reports/demo/notebooks").iterdir())
    assert len(paths) == 10
    for path in paths:
        nbformat.validate(nbformat.read(path, as_version=4))


def test_another_directory_time_zone_locale_and_thread_count_give_the_same_bytes(
    workspace, tmp_path, run_in_workspace, read_outputs
):
    shutil.copytree(workspace / "runs/demo", tmp_path / "my [runs]/demo")
    variables = {"TZ": "Asia/Tokyo", "LC_ALL": "C", "POLARS_MAX_THREADS": "5"}
    # A second full report would take over a minute, so the shared files of a part are compared.
    sections = [f"--section={name}" for name in ("ablation", "user-errors", "audit")]
    run_in_workspace(tmp_path, "report", "my [runs]/demo", *sections, **variables)
    expected, actual = (
        {
            path.name.lstrip("0123456789"): content  # A notebook's number is its section's index.
            for path, content in read_outputs(directory).items()
            if path.suffix in (".pdf", ".png", ".svg", ".ipynb")
        }
        for directory in (workspace, tmp_path)
    )
    assert len(actual) > 15
    assert [name for name in actual if expected.get(name) != actual[name]] == []
