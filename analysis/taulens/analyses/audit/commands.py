"""The commands about provenance and budgets."""

import sys
from collections.abc import Sequence

import click

from taulens.commands import options
from taulens.commands.declaration import AnalysisCommand, CustomCommand, Section
from taulens.commands.loading import Loader, with_loader
from taulens.commands.output import print_message, print_path, print_result
lazy from taulens.analyses.audit import tables
lazy from taulens.analyses.audit.diff import diff
lazy from taulens.analyses.audit.runner import audit
lazy from taulens.presentation.terminal import as_text
lazy from taulens.study.domain_manifest import write_manifest

_BUDGET_OPTIONS = (
    click.option(
        "--by",
        type=click.Choice(["calls", "seconds"]),
        default="calls",
        help="The resource that the limits apply to.",
    ),
    click.option(
        "--limits",
        callback=options.parse_numbers,
        metavar="20,35,50",
        help="The budgets to evaluate.",
    ),
)


@click.command("audit")
@options.paths
@options.format
@options.reference
@click.option(
    "--all", "everything", is_flag=True, help="In json and csv, add what passed or was not checked."
)
@with_loader
def _run_audit(paths: Sequence[str], format: str, everything: bool, load: Loader) -> None:
    """Check runs, submissions, domain directories and packages.

    Exits with 1 if any finding is an error.
    """
    results = audit(load(paths, conversations=True, requires_runs=False), everything=True)
    printed_rows = results
    if format in ("json", "csv") and not everything:
        printed_rows = results.remove(status="passed").remove(status="not checked")
        print_message(as_text(tables.audit_scope(results)))
    print_result(printed_rows, format, tables.audit, tables.audit_scope)
    sys.exit(int("error" in results["severity"]))


@click.command("diff")
@click.argument("sides", type=options.LOCATION, nargs=2, metavar="A B")
@options.format
@with_loader
def _run_diff(sides: tuple[str, str], format: str, load: Loader) -> None:
    """List how two runs or domain directories differ."""
    before, after = (load([side], requires_runs=False) for side in sides)
    print_result(diff(before, after), format, tables.diff)


@click.command("write-manifest")
@click.argument("directory", type=options.LOCATION)
@click.option("--replace", is_flag=True, help="Update the hashes of an existing manifest.")
def _run_write_manifest(directory: str, replace: bool) -> None:
    """Write a domain directory's manifest.json."""
    print_path(write_manifest(directory, replace=replace))


COMMANDS = (
    CustomCommand(Section.AUDIT, _run_audit),
    AnalysisCommand(
        "identity",
        Section.AUDIT,
        "List each run's hash, settings and release.",
        layouts=["identity", "settings"],
    ),
    AnalysisCommand(
        "comparability",
        Section.AUDIT,
        "List which runs are comparable, and why not.",
        layouts=["comparability"],
    ),
    CustomCommand(Section.AUDIT, _run_diff),
    AnalysisCommand(
        "budgets",
        Section.AUDIT,
        "Estimate pass^k under a budget of calls or seconds.",
        options=[*_BUDGET_OPTIONS, options.infra_errors],
        layouts=["budgets"],
    ),
    CustomCommand(Section.AUDIT, _run_write_manifest),
)
