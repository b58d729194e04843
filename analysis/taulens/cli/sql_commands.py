"""The commands that query and describe the SQL tables."""

from collections.abc import Sequence
from functools import partial

import click
lazy import polars as pl

import taulens as tl
from taulens.commands import options
from taulens.commands.declaration import CustomCommand, Section
from taulens.commands.loading import Loader, with_loader
from taulens.commands.output import print_message, print_result
lazy from taulens.presentation.text_table import TextTable, build_plain_table


@click.command("sql")
@click.argument("query")
@options.paths
@options.format
@with_loader
def _run_sql(query: str, paths: Sequence[str], format: str, load: Loader) -> None:
    """Query the runs, down to each message and tool call.

    QUERY is DuckDB SQL over the tables that `taulens tables` lists.
    """
    study = load(paths, conversations=True)
    result = study.sql(query)
    for run, notes in study.runs.select("run", "notes").rows():
        for note in notes.splitlines():
            print_message(f"{run}: {note}")
    print_result(result, format, build_plain_table)


@click.command("tables")
@click.argument("table", required=False)
@options.format
def _run_tables(table: str | None, format: str) -> None:
    """Describe the tables and columns for `sql`."""
    columns = tl.tables(table)
    names = columns["table"].unique(maintain_order=True)
    print_result(columns, format, *(partial(_build_column_table, name) for name in names))


def _build_column_table(table: str, columns: pl.DataFrame) -> TextTable:
    columns = columns.filter(table=table)
    title = f"{table}: one row per {columns['one_row_per'][0]}"
    return build_plain_table(columns.select("column", "type", "meaning"), title)


COMMANDS = [CustomCommand(Section.WORKSPACE, command) for command in (_run_sql, _run_tables)]
