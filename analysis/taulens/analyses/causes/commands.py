"""The command that explains failures."""

from typing import Any

import click
lazy import polars as pl

from taulens.commands import options
from taulens.commands.declaration import AnalysisCommand, Section
lazy from taulens.analyses.causes.rates import diagnose_failures
lazy from taulens.study.study import Study

_OPTIONS = (
    click.option("--per-simulation", is_flag=True, help="List each finding instead of rates."),
    click.option(
        "--by",
        type=click.Choice(["cause", "tool", "argument"]),
        default="cause",
        help="Divide each cause by tool, or by tool and argument.",
    ),
)


def _run_diagnose(study: Study, **keywords: Any) -> pl.DataFrame:
    return diagnose_failures(study, **keywords)


COMMANDS = (
    AnalysisCommand(
        "diagnose",
        Section.DIAGNOSIS,
        "Say why each conversation failed.",
        options=[*_OPTIONS, options.group_by, options.infra_errors],
        layouts=lambda keywords: ["failure_findings" if keywords["per_simulation"] else "causes"],
        reads_conversations=True,
        handler=_run_diagnose,
    ),
)
