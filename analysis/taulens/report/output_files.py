"""Write a report's pages, executed notebooks and `numbers.tex`."""

from collections.abc import Sequence
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from taulens.presentation.macros import render_macros
from taulens.report.manifest import ReportParameters, get_library_versions
from taulens.report.render import collect_output_metadata, render_report
from taulens.study.study import Study
lazy from taulens.analyses.transcripts.display import render_linked_page


def write_output_files(
    notebooks: Sequence[NotebookNode],
    study: Study,
    report: ReportParameters,
    report_directory: Path,
    figure_directory: Path,
) -> None:
    """Write the files that are derived from the executed notebooks of `report.sections`."""
    is_synthetic = study.runs["synthetic"]
    synthetic_subject = ""
    if is_synthetic.any():
        synthetic_subject = "these runs were" if is_synthetic.all() else "some of these runs were"
    title, version = _build_title(study, report), get_library_versions()["taulens"]
    files = {"index.html": render_report(notebooks, title, synthetic_subject, version)}
    if conversations := collect_output_metadata(notebooks, "conversations"):
        files["conversations.html"] = render_linked_page(study, conversations, title)
    for number, (section, notebook) in enumerate(zip(report.sections, notebooks, strict=True), 1):
        files[f"notebooks/{number}-{Path(section).stem}.ipynb"] = nbformat.writes(notebook) + "\n"
    (report_directory / "notebooks").mkdir()
    for name, text in files.items():
        (report_directory / name).write_bytes(text.encode())
    numbers = collect_output_metadata(notebooks, "numbers")
    macros = render_macros(numbers, synthetic=is_synthetic.any())
    (figure_directory / "numbers.tex").write_bytes(macros.encode())


def _build_title(study: Study, report: ReportParameters) -> str:
    title = study.options.config.title or f"τ²-bench report: {report.name}"
    filters = [
        f"{column} {' or '.join(map(str, value)) if isinstance(value, list) else value}"
        for column, value in report.loading.get("where", {}).items()
    ]
    if report.loading.get("earned"):
        filters.append("earned tasks only")
    return f"{title} ({', '.join(filters)})" if filters else title
