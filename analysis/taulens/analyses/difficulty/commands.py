"""The commands about success as a function of task features."""

import click

from taulens.commands import options
from taulens.commands.declaration import AnalysisCommand, Section

_COUNT_NAMES = "user-actions, all-actions, agent-actions, writes, issues"
_COUNT_OPTION = click.option(
    "--by", default="user-actions", help=f"The count to fit on: {_COUNT_NAMES}."
)
_BIN_OPTIONS = (
    click.option(
        "--by",
        default="user-actions",
        help=f"One of {_COUNT_NAMES}, intent, persona, split, or a column of --features.",
    ),
    click.option("--k", type=click.IntRange(1), help="Report pass^k only for this k."),
    click.option(
        "--edges",
        callback=options.parse_numbers,
        metavar="1,3,6",
        help="Merge bins. Each number is the lowest value of a bin.",
    ),
    click.option("--splits", metavar="FILE", help="For --by split: the domain's split_tasks.json."),
)

COMMANDS = (
    AnalysisCommand(
        "difficulty",
        Section.DIFFICULTY,
        "Estimate pass^k by user actions or another task feature.",
        options=[*_BIN_OPTIONS, options.group_by, options.metric, options.infra_errors],
        layouts=["difficulty"],
    ),
    AnalysisCommand(
        "horizon",
        Section.DIFFICULTY,
        "Fit the odds lost per action, and the 50% point.",
        options=[_COUNT_OPTION, options.infra_errors],
        layouts=["horizon"],
    ),
    AnalysisCommand(
        "steepening",
        Section.DIFFICULTY,
        "Test whether success falls faster under dual control.",
        options=[_COUNT_OPTION, options.infra_errors],
        layouts=["steepening"],
    ),
)
