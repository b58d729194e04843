import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


def compile_latex(figure_directory, body=""):
    """Compile `body` with a report's `numbers.tex` and all of its tables, and return the log."""
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on the PATH")
    table_files = sorted(figure_directory.glob("tables/*.tex"))
    assert table_files
    tables = "\n\n".join(file.read_text("utf-8") for file in table_files)
    macros = (figure_directory / "numbers.tex").read_text("utf-8")
    with tempfile.TemporaryDirectory() as directory:
        preamble = rf"\documentclass{{article}}\usepackage{{booktabs}}{macros}"
        Path(directory, "paper.tex").write_text(
            rf"{preamble}\begin{{document}}{body}{tables}\end{{document}}", "utf-8"
        )
        command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
        process = subprocess.run(
            command, cwd=directory, capture_output=True, text=True, errors="replace"
        )
    assert process.returncode == 0, process.stdout[-1500:]
    return process.stdout
