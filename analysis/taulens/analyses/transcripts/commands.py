"""The commands that print and export conversations."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from taulens.commands import options
from taulens.commands.declaration import CustomCommand, Section
from taulens.commands.loading import Loader, with_loader
from taulens.core.formatting import escape_control_characters
lazy from taulens.analyses.transcripts.display import show
lazy from taulens.analyses.transcripts.export import export_conversations

_CRITERIA = (
    click.option(
        "--outcome",
        type=click.Choice(["pass", "fail", "error", "ungraded"]),
        help="Only such conversations. An error is an infrastructure error.",
    ),
    click.option("--cause", metavar="NAME", help="Only failures with this cause of `diagnose`."),
    click.option(
        "--detection", metavar="KIND", help="Only those with this kind of error, or `any`."
    ),
    click.option("--condition", metavar="SQL", help="A condition on the table `simulations`."),
)


def _with_criteria(command: Callable[..., None]) -> Callable[..., None]:
    for add_option in reversed(_CRITERIA):
        command = add_option(command)
    return command


@click.command("show")
@options.paths
@click.option("--simulation", metavar="ID", help="A simulation's id, or a prefix of it.")
@click.option("--task", metavar="ID", help="A task, to show in every run that has it.")
@click.option("--trial", type=int, help="Show only this trial.")
@_with_criteria
@click.option("--limit", default=5, help="The number to show without --simulation or --task.")
@options.where
@options.labels
@with_loader
def _run_show(paths: Sequence[str], load: Loader, **keywords: Any) -> None:
    """Print conversations, with gold actions and marked turns."""
    print(show(load(paths), **keywords))


@click.command("export")
@options.paths
@click.option(
    "--format",
    type=click.Choice(["tau2", "chat", "task-ids"]),
    default="tau2",
    help="tau2 results, JSON Lines for fine-tuning, or the ids of the tasks to rerun.",
)
@_with_criteria
@options.where
@options.labels
@with_loader
def _run_export(paths: Sequence[str], load: Loader, **keywords: Any) -> None:
    """Write selected conversations or task ids to standard output."""
    print(escape_control_characters(export_conversations(load(paths), **keywords)), end="")


COMMANDS = tuple(CustomCommand(Section.DIAGNOSIS, command) for command in (_run_show, _run_export))
