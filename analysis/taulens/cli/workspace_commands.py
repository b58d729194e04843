"""The commands that manage a workspace: its reports, runs and notebooks, and the cache."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import taulens as tl
from taulens.commands import options
from taulens.commands.declaration import CustomCommand, Section
from taulens.commands.loading import Loader, with_loader
from taulens.commands.output import print_message, print_path, print_result
from taulens.core.formatting import escape_control_characters, format_count, format_list
from taulens.presentation.venues import VENUES
lazy from taulens.presentation.text_table import build_plain_table
lazy from taulens.readers.remote import is_url, redact_url
lazy from taulens.report import notebooks
lazy from taulens.report.lab import copy_notebooks
lazy from taulens.report.naming import resolve_report_name
lazy from taulens.synthetic import write_demo

_out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="The workspace to write into.",
)
_name_option = click.option(
    "--name", help="The output directories' name. By default, that of the only PATH."
)


@click.command("report")
@options.paths
@_out_option
@_name_option
@options.labels
@options.reference
@options.infra_errors
@options.where
@click.option(
    "--venue", type=click.Choice(list(VENUES)), help="The figures' width. By default, icml."
)
@click.option(
    "--section",
    "sections",
    multiple=True,
    metavar="NAME",
    help="Include only this section. May be repeated.",
)
@click.option("--each", metavar="COLUMN", help="Build one report per value, such as per domain.")
@with_loader
def _run_report(paths: Sequence[str], load: Loader, **report_options: Any) -> None:
    """Render an offline HTML report, and save its figures.

    Writes DIR/reports/NAME/index.html and DIR/figures/NAME/.
    """
    load(paths, conversations=True, requires_runs=False)
    for page in tl.build_reports(*paths, **report_options, **load.options):
        print_path(page)


@click.command("verify")
@click.argument("directory", type=options.LOCATION, metavar="DIR/reports/NAME")
@click.option("--inputs", metavar="DIR", help="The current directory of the inputs.")
@click.option(
    "--rerun", is_flag=True, help="Also rebuild it, running any custom notebooks, and compare."
)
@options.format
def _run_verify(directory: str, format: str, inputs: str | None, rerun: bool) -> None:
    """Check a report and its inputs against its manifest.

    Exits with 1 if anything differs.
    """
    rows = tl.verify(directory, inputs=inputs, rerun=rerun)
    differences = rows.remove(status="same")
    if differences.height or format in ("json", "csv"):
        print_result(differences, format, lambda frame: build_plain_table(frame, "What differs"))
    match_counts = rows.filter(status="same").group_by("kind", maintain_order=True).len().rows()
    counts = (format_count(n, kind.replace("rerun", "rerun output")) for kind, n in match_counts)
    print_message(f"As recorded: {format_list(counts, 5) or 'nothing'}.")
    if converted := rows.filter(rows["recorded"] != rows["found"], status="same")["name"].to_list():
        print_message(
            f"Equal apart from line endings: {format_list(converted)}. To stop git from converting "
            "them, put `* -text` in .gitattributes."
        )
    sys.exit(int(differences.height > 0))


@click.command("fetch")
@click.argument("dataset", type=click.Choice(["paper"]))
@_out_option
@click.option("--base-url", metavar="URL", help="A mirror of GitHub's raw files of tau2-bench.")
def _run_fetch(dataset: str, out: Path, base_url: str | None) -> None:
    """Download the paper's 26 runs to DIR/runs/paper."""
    mirror = {"base_url": base_url} if base_url else {}
    print_path(tl.fetch_paper(out / "runs" / dataset, **mirror))


@click.command("demo")
@_out_option
@click.option("--seed", default=0, help="The same seed gives the same runs.")
def _run_demo(out: Path, seed: int) -> None:
    """Generate a synthetic study and render its report.

    Writes the runs to DIR/runs/demo.
    """
    runs = out / "runs" / "demo"
    write_demo(runs, seed)
    print_message(f"Wrote synthetic runs to {runs}. Their report:")
    print_path(tl.build_report(runs, out=out))


@click.command("lab", context_settings={"ignore_unknown_options": True})
@click.argument(
    "arguments", type=options.LOCATION, nargs=-1, metavar="[PATH]... [--JUPYTER-OPTION=VALUE]..."
)
@_out_option
@_name_option
@options.labels
@options.reference
@with_loader
@click.option("--no-launch", is_flag=True, help="Make the copies without starting JupyterLab.")
def _run_lab(
    arguments: Sequence[str], out: Path, name: str | None, load: Loader, no_launch: bool
) -> None:
    """Open JupyterLab on your own copies of the notebooks.

    The copies go to DIR/lab/NAME and are never overwritten. PATH defaults to DIR/runs. Other
    options, such as --no-browser or --port=9000, go to JupyterLab.
    """
    jupyter_options = [argument for argument in arguments if argument.startswith("-")]
    paths = [path for path in arguments if path not in jupyter_options] or [str(out / "runs")]
    study = load(paths, requires_runs=False)
    directory = out / "lab" / resolve_report_name(paths, name)
    parameters = notebooks.build_load_parameters(paths, **load.options)
    for url in (path for path in paths if is_url(path) and redact_url(path) != path):
        print_message(
            f"The notebooks read a cached copy of {redact_url(url)}, so they hold no credential."
        )
    sources = map(notebooks.get_notebook_path, notebooks.list_supported_sections(study))
    for copy in copy_notebooks(sources, directory, parameters):
        print_message(
            f"{copy} is unchanged, and reads other runs. Edit its `paths`, or pass --name."
        )
    print_path(directory)
    if not no_launch:
        # This environment's kernel takes precedence over a user-level kernel named python3.
        environment = os.environ | {"JUPYTER_PREFER_ENV_PATH": "1"}
        command = [sys.executable, "-m", "jupyterlab", str(directory.absolute()), *jupyter_options]
        os.execve(sys.executable, command, environment)


@click.command("cache")
@click.option("--clear", is_flag=True, help="Delete the cache. Runs are read again on demand.")
def _run_cache(clear: bool) -> None:
    """Show the cache's location and size, or clear it."""
    if clear:
        tl.clear_cache()
    directory, file_count, used_bytes, max_bytes = tl.cache_usage()
    usage = f"{used_bytes / 1e6:,.1f} MB, of {max_bytes / 1e6:,.0f} MB"
    files = format_count(file_count, "file")
    print(escape_control_characters(f"{directory}: {files} cached in {usage}."))


COMMANDS = [
    CustomCommand(Section.WORKSPACE, command)
    for command in (_run_report, _run_verify, _run_demo, _run_fetch, _run_lab, _run_cache)
]
