"""The commands about scores and costs."""

from collections.abc import Mapping
from typing import Any

import click

from taulens.commands import options
from taulens.commands.declaration import AnalysisCommand, Section
from taulens.commands.output import print_message
from taulens.core.errors import IncomparableRunsError
lazy from taulens.analyses.benchmarks.scores import estimate_benchmark_scores
lazy from taulens.analyses.benchmarks.tables import benchmark_scores
lazy from taulens.presentation.text_table import TextTable
lazy from taulens.study.study import Study

_BASE_OPTION = click.option("--base", metavar="DOMAIN", help="The base domain. By default, retail.")


def _tabulate_benchmarks(study: Study, keywords: Mapping[str, Any]) -> TextTable | None:
    if keywords["group_by"] or keywords["metric"] or not study.runs["benchmark_version"].count():
        return None
    try:
        return benchmark_scores(estimate_benchmark_scores(study))
    except IncomparableRunsError as error:  # Each run's own score still stands.
        print_message(f"No benchmark scores. {error}")
        return None


COMMANDS = (
    AnalysisCommand(
        "summary",
        Section.SCORES,
        "Score each run: pass^k, cost, tokens, turns and endings.",
        options=[options.group_by, options.metric, options.infra_errors],
        layouts=lambda keywords: (
            ["scores"]
            if keywords["group_by"] or keywords["metric"]
            else ["scores", "resources", "endings"]
        ),
        supplement=_tabulate_benchmarks,
    ),
    AnalysisCommand(
        "reliability",
        Section.SCORES,
        "Compare pass^k with pass@k, and estimate trial noise.",
        options=[options.infra_errors],
        layouts=["reliability"],
    ),
    AnalysisCommand(
        "flaky-tasks",
        Section.SCORES,
        "List the tasks that a run both passed and failed.",
        options=[options.infra_errors],
        layouts=["flaky_tasks"],
    ),
    AnalysisCommand(
        "domain-drops",
        Section.SCORES,
        "Compare each agent's domains with a base domain.",
        options=[_BASE_OPTION, options.infra_errors],
        layouts=["domain_drops"],
    ),
    AnalysisCommand(
        "costs",
        Section.SCORES,
        "Estimate the agent's and the user's cost per simulation.",
        options=[options.group_by],
        layouts=["costs"],
    ),
    AnalysisCommand(
        "frontier",
        Section.SCORES,
        "Find the Pareto frontier of score and cost.",
        options=[options.infra_errors],
        layouts=["frontier"],
    ),
    AnalysisCommand(
        "published",
        Section.SCORES,
        "Compare recomputed scores with the paper's.",
        layouts=["published"],
    ),
)
