"""The commands about failures."""

import click

from taulens.commands import options
from taulens.commands.declaration import AnalysisCommand, Section

_BY_OPTION = click.option(
    "--by",
    type=click.Choice(["action", "issue"]),
    default="action",
    help="Group by the tool of a gold action, or by telecom issue.",
)


COMMANDS = (
    AnalysisCommand(
        "failures",
        Section.DIAGNOSIS,
        "Count failures by termination reason and failed check.",
        options=[options.infra_errors],
        layouts=["failures"],
        reads_conversations=True,
    ),
    AnalysisCommand(
        "breakdown",
        Section.DIAGNOSIS,
        "Estimate success per gold action or telecom issue.",
        options=[_BY_OPTION, options.infra_errors],
        layouts=["breakdown"],
        reads_conversations=True,
    ),
    AnalysisCommand(
        "tool-use",
        Section.DIAGNOSIS,
        "Count each side's tool calls, errors and loops.",
        layouts=["tool_use"],
        reads_conversations=True,
    ),
    AnalysisCommand(
        "tool-errors",
        Section.DIAGNOSIS,
        "List the tools that failed or were called in loops.",
        layouts=["tool_use"],
        reads_conversations=True,
    ),
)
