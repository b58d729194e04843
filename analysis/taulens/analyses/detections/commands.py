"""The command that runs the detectors."""

from typing import Any

import click
lazy import polars as pl

from taulens.commands import options
from taulens.commands.declaration import AnalysisCommand, Section
lazy from taulens.analyses.detections.rates import run_detectors
lazy from taulens.study.study import Study


def _run_detect(study: Study, **keywords: Any) -> pl.DataFrame:
    return run_detectors(study, **keywords)


COMMANDS = (
    AnalysisCommand(
        "detect",
        Section.DIAGNOSIS,
        "Estimate the rate of each kind of error, also from your own detectors.",
        options=[
            click.option(
                "--actor", type=click.Choice(["user", "agent"]), help="Only this side's errors."
            ),
            options.group_by,
            options.labels,
        ],
        layouts=["detections"],
        reads_conversations=True,
        handler=_run_detect,
    ),
)
