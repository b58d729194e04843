"""The command that replays runs."""

import sys
from collections.abc import Sequence
from typing import Any

import click

from taulens.commands import options
from taulens.commands.declaration import CustomCommand, Section
from taulens.commands.loading import Loader, with_loader
from taulens.commands.output import print_message, print_result
lazy from taulens.analyses.replays import tables
lazy from taulens.analyses.replays.execution import replay_runs


@click.command("replay")
@options.paths
@click.option("--python", required=True, metavar="PYTHON", help="The interpreter that has tau2.")
@click.option("--out", default="replay.json", metavar="FILE", help="The file to write.")
@click.option(
    "--tasks",
    multiple=True,
    metavar="DIR",
    help="A domain directory with other versions of the tasks, to re-grade on. May be repeated.",
)
@click.option("--timeout", default=30.0, metavar="SECONDS", help="The limit for one conversation.")
@options.format
@options.where
@with_loader
def _run_replay(paths: Sequence[str], format: str, load: Loader, **keywords: Any) -> None:
    """Check stored verdicts and tool results in your own tau2.

    Exits with 1 if a gating check that is stored as met fails, or a tool's result differs.
    """
    rows = replay_runs(load(paths, requires_runs=False), **keywords)
    layouts = [tables.replays, *([tables.regrading] if rows["regraded_score"].count() else [])]
    if rows.height or format != "table":
        print_result(rows, format, *layouts)
    print_message(
        f"Wrote {keywords['out']}. Add it to the paths of audit, diagnose, coverage or report."
    )
    other_results = rows["n_result_mismatches"] - rows["n_error_text_mismatches"]
    sys.exit(int(bool(rows["n_false_passes"].sum() or other_results.sum())))


COMMANDS = (CustomCommand(Section.AUDIT, _run_replay),)
