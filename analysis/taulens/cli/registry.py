"""Collect the declared commands, and build a click command from each."""

from collections.abc import Iterator, Sequence
from typing import Any

import click

import taulens as tl
from taulens import analyses
from taulens.cli import sql_commands, workspace_commands
from taulens.commands import options
from taulens.commands.declaration import AnalysisCommand, CustomCommand, Option, Section
from taulens.commands.loading import Loader, with_loader
from taulens.commands.output import print_result
lazy from taulens.presentation.default_table import build_default_table


def iter_declarations() -> Iterator[AnalysisCommand | CustomCommand]:
    """Yield the `COMMANDS` of each package under `analyses`, then the other commands."""
    for module in analyses.import_from_each_package("commands"):
        yield from module.COMMANDS
    yield from workspace_commands.COMMANDS
    yield from sql_commands.COMMANDS


def build_commands() -> dict[Section, list[click.Command]]:
    sections: dict[Section, list[click.Command]] = {section: [] for section in Section}
    for declaration in iter_declarations():
        sections[declaration.section].append(
            declaration.command
            if isinstance(declaration, CustomCommand)
            else _build_command(declaration)
        )
    return sections


def _build_command(declaration: AnalysisCommand) -> click.Command:
    def run_analysis(paths: Sequence[str], format: str, load: Loader, **keywords: Any) -> None:
        study = load(
            paths,
            conversations=declaration.reads_conversations,
            requires_runs=declaration.requires_runs,
        )
        function = declaration.handler or getattr(tl, declaration.name.replace("-", "_"))
        names = declaration.layouts
        layouts = [getattr(tl.layouts, n) for n in (names(keywords) if callable(names) else names)]
        frame = function(study, **keywords)
        supplement = None if format in ("json", "csv") else declaration.supplement
        if supplement and (table := supplement(study, keywords)):
            layouts.append(lambda _: table)
        print_result(frame, format, *layouts or [build_default_table])

    callback: Any = run_analysis
    shared: Sequence[Option] = (options.paths, options.format, options.where, with_loader)
    for decorate in reversed([*shared, *declaration.options]):
        callback = decorate(callback)
    return click.command(declaration.name, help=declaration.help)(callback)
