"""The arguments and options that commands share."""

import re

import click

LOCATION = click.Path(readable=False)
"""Enables shell completion. Loading validates the values, as they may be patterns or URLs."""

paths = click.argument("paths", nargs=-1, required=True, type=LOCATION, metavar="PATH...")
format = click.option(
    "--format",
    type=click.Choice(["table", "json", "csv", "markdown", "latex"]),
    default="table",
    help="json and csv give every column, unrounded.",
)
infra_errors = click.option(
    "--infra-errors",
    type=click.Choice(["fail", "drop"]),
    default="fail",
    help="Count infrastructure errors as failures, as the leaderboard does, "
    "or drop them, as tau2's own command does.",
)
group_by = click.option(
    "--group-by",
    multiple=True,
    metavar="FACTOR",
    help="Pool the runs with equal values of this factor, such as agent. May be repeated.",
)
metric = click.option(
    "--metric",
    metavar="NAME",
    help="In place of pass^k: duration, turns, tool_calls, tokens, cost or a column of your own.",
)
labels = click.option(
    "--labels", multiple=True, metavar="FILE", help="A CSV file of user errors. May be repeated."
)
reference = click.option(
    "--reference",
    multiple=True,
    metavar="DIR|RELEASE",
    help="Compare tasks and policies with a domain directory, or a release such as v1.0.1.",
)


def _parse_assignments(
    _: click.Context, __: click.Parameter, texts: tuple[str, ...]
) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    for text in texts:
        column, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(
                f"{text!r} is not of the form COLUMN=VALUE, as in domain=telecom."
            )
        conditions.setdefault(column.strip(), []).append(value.strip())
    return conditions


where = click.option(
    "--where",
    multiple=True,
    metavar="COLUMN=VALUE",
    callback=_parse_assignments,
    help="Use only the runs with this value, as in domain=telecom. May be repeated.",
)


def _parse_column_map(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, list[str]]:
    # A comma starts a new pair only before FIELD=, so a heading may contain one.
    pairs = tuple(pair for text in texts for pair in re.split(r",(?=\s*[\w-]+\s*=)", text))
    if invalid := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{invalid[0]!r} is not FIELD=HEADING, as in reward=score.")
    return _parse_assignments(context, parameter, pairs)


column_map = click.option(
    "--column-map",
    multiple=True,
    metavar="FIELD=HEADING,...",
    callback=_parse_column_map,
    help="The headings of a table of rewards, as in task_id=question,reward=score.",
)


def parse_numbers(_: click.Context, __: click.Parameter, text: str | None) -> list[float]:
    try:
        return [float(part) for part in text.split(",")] if text else []
    except ValueError:
        raise click.BadParameter(f"expected comma-separated numbers; got {text!r}.") from None
