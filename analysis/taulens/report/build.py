"""Build a report: execute its notebooks, render them, and replace the output atomically."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath, compute_file_hashes, replace_output_directory
from taulens.core.hashing import compute_content_hash
from taulens.presentation.venues import DEFAULT_VENUE, get_venue
from taulens.report.naming import get_output_directories, resolve_report_name, slugify_name
from taulens.study.discovery import fetch_local_copy
from taulens.study.load import load
lazy from taulens.report import notebooks
lazy from taulens.report.manifest import (
    MANIFEST_FILE,
    Manifest,
    ReportParameters,
    get_library_versions,
)
lazy from taulens.report.output_files import write_output_files
lazy from taulens.report.parameters import list_parameter_names
lazy from taulens.report.replacement import check_replacement, record_sources
lazy from taulens.report.scheduling import execute_notebooks
lazy from taulens.study.scores import InfraErrors
lazy from taulens.study.study import Study

_REPORT_KEYWORDS = ("out", "infra_errors", "venue", "sections", "parameters")


def build_reports(
    *paths: StrPath, each: str | None = None, name: str | None = None, **options: Any
) -> list[Path]:
    """Build one report for each value of a column of `runs`, or of a list parameter.

    Args:
        paths: As in `load`.
        each: A column of `runs`, or a list under `[report.parameters]` of `study.toml`. By default,
            that file's `each`. Without either, a single report is built.
        name: The prefix of the reports' names. By default, it is derived from the only path.
        options: Further keywords of `build_report`.

    Returns:
        The path of each report's `index.html`.
    """
    load_options = {key: value for key, value in options.items() if key not in _REPORT_KEYWORDS}
    study = load(*paths, conversations=True, **load_options)
    each = each or study.options.config.report.each
    if not each:
        return [build_report(*paths, name=name, **options)]
    variants = _build_variants(study, each, options)
    prefix = resolve_report_name(paths, name)
    names = [f"{prefix}-{slugify_name(value)}" for value in variants]
    if len(set(map(str.lower, names))) < len(names):
        raise InputError(f"Two values of {each} would give their reports the same name.")
    if name is None:
        for derived_name in names:
            directories = get_output_directories(options.get("out", "."), derived_name)
            check_replacement(*directories, map(fetch_local_copy, paths), study.inputs)
    return [
        build_report(*paths, name=variant_name, **options | overrides)
        for variant_name, overrides in zip(names, variants.values(), strict=True)
    ]


def _build_variants(study: Study, each: str, options: dict[str, Any]) -> dict[Any, dict[str, Any]]:
    """Map each value of `each` to the keywords of `build_report` that select it."""
    values = study.options.config.report.parameters.get(each)
    if isinstance(values, list):
        keyword = "parameters"
    elif each in study.runs.columns:
        keyword, values = "where", study.runs[each].unique(maintain_order=True)
    else:
        raise InputError(
            f"`each` must be a column of runs or a list under [report.parameters]; got {each!r}."
        )
    return {value: {keyword: {**(options.get(keyword) or {}), each: value}} for value in values}


def build_report(
    *paths: StrPath,
    out: StrPath = ".",
    name: str | None = None,
    infra_errors: InfraErrors = "fail",
    venue: str | None = None,
    sections: Sequence[str] = (),
    parameters: dict[str, Any] | None = None,
    **load_options: Any,
) -> Path:
    """Write `out/reports/NAME/index.html` and `out/figures/NAME/`.

    If anything fails, an existing report is left unchanged.

    Args:
        paths: As in `load`.
        out: The workspace directory.
        name: The name of both output directories. By default it is derived from the only path,
            and an existing report of another directory is then not replaced.
        infra_errors: Whether infrastructure errors count as failures or are dropped.
        venue: The figures' width and font size. By default that of `study.toml`, or `icml`.
        sections: Built-in sections, or notebooks that `study.toml` lists. By default those of
            `study.toml`, or every built-in section for which the study has input.
        parameters: Parameters of the notebooks, which override those of `study.toml`.
        load_options: Keywords of `load`.

    Returns:
        The path of `index.html`.
    """
    paths = tuple(map(fetch_local_copy, paths))
    is_name_derived, name = name is None, resolve_report_name(paths, name)
    study = load(*paths, conversations=True, **load_options)
    config = study.options.config.report
    sections = sections or config.sections or notebooks.list_supported_sections(study)
    report = ReportParameters(
        name=name,
        **notebooks.build_load_parameters(paths, study.provenance.root, **load_options),
        infra_errors=infra_errors,
        venue=venue or config.venue or DEFAULT_VENUE,
        sections=list(dict.fromkeys(sections)),
        custom_parameters=config.parameters | (parameters or {}),
    )
    notebook_paths = [notebooks.resolve_section(s, study, paths) for s in report.sections]
    _validate_parameters(report, notebook_paths)

    report_directory, figure_directory = get_output_directories(out, name)
    if is_name_derived:
        check_replacement(report_directory, figure_directory, paths, study.inputs)
    with (
        replace_output_directory(report_directory) as staged_report,
        replace_output_directory(figure_directory) as staged_figures,
    ):
        executed = execute_notebooks(notebook_paths, report, study, staged_figures)
        if load(*paths, **load_options).inputs != study.inputs:
            raise InputError("The input files changed while the report was being built. Try again.")
        write_output_files(executed, study, report, staged_report, staged_figures)
        manifest = _build_manifest(study, report, notebook_paths, staged_report, staged_figures)
        (staged_report / MANIFEST_FILE).write_bytes(manifest.encode())
    manifest.set_cached_input_root(study.provenance.root)
    record_sources(figure_directory, paths)
    return report_directory / "index.html"


def _validate_parameters(report: ReportParameters, notebook_paths: Sequence[Path]) -> None:
    get_venue(report.venue)
    if report.infra_errors not in ("fail", "drop"):
        raise InputError(f"`infra_errors` must be 'fail' or 'drop'; got {report.infra_errors!r}.")
    undeclared_names = set(report.custom_parameters)
    for path in notebook_paths:
        undeclared_names -= list_parameter_names(notebooks.read_notebook(path))
    if undeclared_names:
        raise InputError(f"No notebook of the report has a parameter {min(undeclared_names)!r}.")


def _build_manifest(
    study: Study,
    report: ReportParameters,
    notebook_paths: Sequence[Path],
    report_directory: Path,
    figure_directory: Path,
) -> Manifest:
    return Manifest(
        synthetic=study.runs["synthetic"].any(),
        parameters=report,
        inputs=study.inputs,
        notebooks={
            section: compute_content_hash([path])
            for section, path in zip(report.sections, notebook_paths, strict=True)
        },
        outputs={
            f"{parent}/{report.name}/{file}": digest
            for parent, directory in (("reports", report_directory), ("figures", figure_directory))
            for file, digest in compute_file_hashes(directory).items()
        },
        versions=get_library_versions(),
    )
