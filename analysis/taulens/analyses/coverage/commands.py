"""The commands about task coverage."""

import click

from taulens.commands import options
from taulens.commands.declaration import AnalysisCommand, Section

_split_option = click.option(
    "--split", metavar="NAME", help="A domain directory's split, or all. By default, base."
)
_per_task_option = click.option(
    "--per-task", is_flag=True, help="List each task's class and the reason."
)


COMMANDS = (
    AnalysisCommand(
        "coverage",
        Section.COVERAGE,
        "Count the tasks that a do-nothing agent passes.\n\nA PATH can also be a domain directory.",
        options=[_per_task_option, _split_option],
        layouts=lambda keywords: ["task_coverage" if keywords["per_task"] else "coverage"],
        requires_runs=False,
    ),
    AnalysisCommand(
        "weak-checks",
        Section.COVERAGE,
        "List the checks that cannot fail or cannot pass.",
        options=[_split_option],
        layouts=["weak_checks"],
        requires_runs=False,
    ),
    AnalysisCommand(
        "earned",
        Section.COVERAGE,
        "Score each run on the tasks that doing nothing fails.",
        options=[options.infra_errors],
        layouts=["earned"],
    ),
    AnalysisCommand(
        "earned-gaps",
        Section.COVERAGE,
        "Repeat each comparison on the earned tasks.",
        options=[options.infra_errors],
        layouts=["earned_gaps"],
    ),
    AnalysisCommand(
        "task-signal",
        Section.COVERAGE,
        "Find tasks that separate runs or may be faulty.",
        options=[options.infra_errors],
        layouts=["task_signal"],
        reads_conversations=True,
    ),
    AnalysisCommand(
        "idle-passes",
        Section.COVERAGE,
        "Count the passes in which no call changed any state.",
        layouts=["idle_passes"],
        reads_conversations=True,
    ),
    AnalysisCommand(
        "unreached",
        Section.COVERAGE,
        "List tools, issues and personas that are never exercised.",
        options=[_split_option],
        layouts=["unreached"],
        reads_conversations=True,
        requires_runs=False,
    ),
    AnalysisCommand(
        "tool-types",
        Section.COVERAGE,
        "List which tools change state.\n\nWith --format csv, this is a template for --tool-types.",
        layouts=["tool_types"],
        reads_conversations=True,
        requires_runs=False,
    ),
)
