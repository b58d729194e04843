"""The command about trends."""

from collections.abc import Sequence
from typing import Any

import click

from taulens.commands import options
from taulens.commands.declaration import CustomCommand, Section
from taulens.commands.loading import Loader, with_loader
from taulens.commands.output import print_result
lazy from taulens.analyses.trends import tables
lazy from taulens.analyses.trends.trend import estimate_trend


@click.command("trend")
@options.paths
@click.option("--over", required=True, metavar="FACTOR", help="A numeric factor, such as step.")
@options.group_by
@options.metric
@click.option("--k", default=1, type=click.IntRange(1), help="The k of pass^k.")
@click.option("--per-checkpoint", is_flag=True, help="Give only the curve, also in json and csv.")
@options.format
@options.where
@options.infra_errors
@with_loader
def _run_trend(
    paths: Sequence[str], format: str, load: Loader, per_checkpoint: bool, **keywords: Any
) -> None:
    """Estimate the change over checkpoints, and which could be the best."""
    study = load(paths)
    if per_checkpoint or format not in ("json", "csv"):
        print_result(estimate_trend(study, per_checkpoint=True, **keywords), format, tables.curve)
        if per_checkpoint:
            return
        print()
    print_result(estimate_trend(study, **keywords), format, tables.trend)


COMMANDS = (CustomCommand(Section.COMPARISONS, _run_trend),)
