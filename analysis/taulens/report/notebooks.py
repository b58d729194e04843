"""Find and read the notebook of each section, and build the parameters that load its study."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

lazy import nbformat
lazy from nbformat import NotebookNode

from taulens.core.errors import InputError, NotebookError
from taulens.core.filesystem import StrPath
from taulens.readers.remote import is_url, redact_url
from taulens.study.discovery import fetch_local_copy
from taulens.study.load import flatten_paths
lazy from taulens.study.study import Study
lazy from taulens.study.task_filters import expand_id_files

SECTIONS = (
    "overview",
    "benchmark",
    "languages",
    "agents",
    "trend",
    "ablation",
    "comparisons",
    "difficulty",
    "coverage",
    "user-errors",
    "leaderboard",
    "audit",
)
"""The built-in notebooks, in the order of a report."""


def is_custom_section(section: str) -> bool:
    return section.endswith(".ipynb")


def get_notebook_path(section: str) -> Path:
    """Return the file of a built-in notebook."""
    if section not in SECTIONS:
        raise InputError(
            f"A section must be one of {', '.join(SECTIONS)} or an .ipynb file; got {section!r}."
        )
    package = Path(__file__).parents[1]
    # A wheel has the notebooks inside the package, and a checkout at its root.
    candidates = (package / "notebooks", package.parents[1] / "notebooks")
    return next(filter(Path.is_dir, candidates)) / f"{section}.ipynb"


def resolve_section(section: str, study: Study, paths: Sequence[StrPath]) -> Path:
    """Return the file of a built-in notebook, or of a custom one that the user has opted into."""
    if not is_custom_section(section):
        return get_notebook_path(section)
    config_file = study.provenance.config_file
    if not config_file or section not in study.options.config.report.sections:
        raise InputError(f"List {section} under `sections` in [report] of a study.toml.")
    # A directory may be an untrusted submission, and a notebook can run any code.
    if Path(paths[0]).expanduser().is_dir():
        raise InputError(
            f"{config_file} would run {section}. If you trust it, pass that file as the path."
        )
    return config_file.parent / section


def read_notebook(path: Path) -> NotebookNode:
    try:
        notebook: NotebookNode = nbformat.reads(path.read_text("utf-8-sig"), as_version=4)
    except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
        raise NotebookError(f"{path}: not a notebook ({str(error).splitlines()[0]}).") from None
    return notebook


def list_supported_sections(study: Study) -> list[str]:
    """List the built-in sections for which `study` has input."""
    has_runs = not study.runs.is_empty()
    # The trend already ranks the checkpoints of one agent.
    agents = study.runs.filter(mode="default")["agent" if study.sweep_factors else "agent_variant"]
    benchmarks = study.runs["benchmark_version"]
    # Leaderboard packages hold outcomes only, and their own sections compare them.
    has_details = has_runs and (benchmarks.has_nulls() or not study.tasks.is_empty())
    is_supported = {
        "overview": has_runs,
        "benchmark": benchmarks.count() > 0,
        "languages": study.runs["language"].drop_nulls().n_unique() > 1,
        # A benchmark's section ranks its entries, under its own rule for errors.
        "agents": agents.n_unique() > 1 and benchmarks.has_nulls(),
        "trend": bool(study.sweep_factors),
        "coverage": has_details or bool(study.artifacts.domains),
        "leaderboard": len(study.submissions) > 1,
        "audit": True,
    }
    return [section for section in SECTIONS if is_supported.get(section, has_details)]


def build_load_parameters(
    paths: Sequence[StrPath], root: Path | None = None, **load_options: Any
) -> dict[str, Any]:
    """Build a notebook's `paths` and `loading`, with paths relative to `root` or else absolute."""

    def format_path(path: StrPath) -> str:
        if is_url(path) and redact_url(str(path)) == path:
            return str(path)
        # A URL with a login or a query would put a credential into a notebook that gets shared.
        absolute = os.path.abspath(os.path.expanduser(fetch_local_copy(path)))
        return Path(os.path.relpath(absolute, root)).as_posix() if root else absolute

    options = {
        name: value for name, value in sorted(load_options.items()) if value and name != "executor"
    }
    for name in options.keys() & {"tool_types", "rules"}:
        options[name] = format_path(options[name])
    for name in options.keys() & {"labels", "features", "detectors"}:
        options[name] = list(map(format_path, flatten_paths(options[name])))
    if (conditions := options.get("where_task")) and not isinstance(conditions, Mapping):
        # The ids are stored, as their file is no input that a manifest records.
        options["where_task"] = expand_id_files(
            [conditions] if isinstance(conditions, str) else conditions
        )
    if "reference" in options:  # Each is a directory or the name of a release.
        references = flatten_paths(options["reference"])
        options["reference"] = [format_path(r) if os.path.exists(r) else r for r in references]
    return {"paths": list(map(format_path, paths)), "loading": options}
