import os

import nbformat
from click.testing import CliRunner

from builders import build_one_trial_run
from taulens.cli import app


def test_lab_keeps_edited_copies_and_warns_if_they_read_other_runs(cli, save, tmp_path):
    first, second = (
        save(build_one_trial_run(1), "a/runs/r.json"),
        save(build_one_trial_run(0), "b/runs/r.json"),
    )
    cli("lab", first.parent, "--no-launch")
    copy = tmp_path / "lab/runs/overview.ipynb"
    notebook = nbformat.read(copy, as_version=4)
    notebook.cells.append(nbformat.v4.new_markdown_cell("My notes"))
    for cell in notebook.cells:  # As a code formatter would.
        if "parameters" in cell.metadata.get("tags", ()):
            cell.source = cell.source.replace("['", '[\n    "').replace("']", '",\n]')
    nbformat.write(notebook, copy)
    edited = copy.read_bytes()
    assert cli("lab", first.parent, "--no-launch").stderr == ""
    assert "reads other runs" in cli("lab", second.parent, "--no-launch").stderr
    assert copy.read_bytes() == edited


def test_lab_starts_jupyterlab_in_the_directory_of_the_copies(save, tmp_path, monkeypatch):
    arguments = []
    monkeypatch.setattr(os, "execve", lambda _, command, __: arguments.extend(command))
    save(build_one_trial_run(1), "runs/a.json")
    CliRunner().invoke(app, ["lab", "--out", str(tmp_path), "--port=9000"])
    assert arguments[1:] == ["-m", "jupyterlab", str(tmp_path / "lab/runs"), "--port=9000"]
