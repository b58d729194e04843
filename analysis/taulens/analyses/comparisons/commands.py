"""The commands about pairs of runs."""

import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, cast

import click
lazy import polars as pl

from taulens.commands import options
from taulens.commands.declaration import AnalysisCommand, CustomCommand, Section
from taulens.commands.loading import Loader, with_loader
from taulens.commands.output import print_message, print_result
from taulens.core.errors import InputError, UnusedOptionError
lazy from taulens.analyses.causes import tables as cause_tables
lazy from taulens.analyses.causes.rates import split_gaps_by_cause
lazy from taulens.analyses.comparisons import tables
lazy from taulens.analyses.comparisons.gaps import gaps
lazy from taulens.analyses.comparisons.matching import mode_pairs, run_pairs
lazy from taulens.analyses.comparisons.pairing import Pairing
lazy from taulens.analyses.comparisons.task_gaps import task_gaps
lazy from taulens.analyses.diagnosis import tables as diagnosis_tables
lazy from taulens.analyses.diagnosis.breakdown import gap_breakdown
lazy from taulens.analyses.diagnosis.item_scores import ItemKind
lazy from taulens.analyses.subgroups import tables as subgroup_tables
lazy from taulens.analyses.subgroups.search import find_subgroups
lazy from taulens.study.scores import InfraErrors
lazy from taulens.study.study import Study

_EXIT_STATUSES = {"fail": 1, "inconclusive": 3}
"""By verdict, in order of precedence."""
_UNUSED_OPTION_MESSAGES = {
    "column_map": "is read by its own headings, as it has none of those in --column-map.",
    "factor_pattern": "gets no factors from its paths, as none matches --factor-pattern.",
}
_BY_OPTION = click.option(
    "--by",
    type=click.Choice(["task", "action", "issue", "cause", "subgroup"]),
    help="List the tasks gained and lost, split the gap by gold action, telecom issue or cause of "
    "failure, or search the task features for the subgroup that it lies in.",
)
_INTERACTION_OPTION = click.option(
    "--interaction",
    metavar="FACTOR=BASELINE",
    help="Test whether the gap depends on this factor, as in domain=telecom.",
)
_POWER_OPTIONS = (
    click.option("--gap", default=0.1, help="The gap in pass^1 to plan for, as a fraction."),
    click.option("--chance", default=0.8, help="The power: the probability of detecting the gap."),
    click.option("--tasks", type=int, help="Plan for this many tasks instead of the study's."),
    click.option("--trials", type=int, help="Plan for this many trials instead of the study's."),
)


def _estimate_gaps(pairs: Pairing, by: str | None, **keywords: Any) -> pl.DataFrame:
    keywords = {name: value for name, value in keywords.items() if value not in (None, ())}
    if by is None:
        return gaps(pairs, **keywords)
    supported = {"subgroup": {"group_by", "metric"}, "cause": {"group_by"}}.get(by, set())
    if unsupported := sorted(keywords.keys() - supported):
        raise InputError(f"--by {by} cannot be combined with --{unsupported[0].replace('_', '-')}.")
    if by == "cause":
        return split_gaps_by_cause(pairs, **keywords)
    if by == "subgroup":
        return find_subgroups(pairs, **keywords)
    return task_gaps(pairs) if by == "task" else gap_breakdown(pairs, by=cast("ItemKind", by))


def _get_layout_name(keywords: Mapping[str, Any]) -> str:
    if by := keywords["by"]:
        return {"task": "task_gaps", "subgroup": "subgroups", "cause": "gap_causes"}.get(
            by, "gap_breakdown"
        )
    if keywords.get("margin") is not None:
        return "gate"
    return "interactions" if keywords["interaction"] else "gaps"


def _run_ablation(study: Study, infra_errors: InfraErrors, **keywords: Any) -> pl.DataFrame:
    return _estimate_gaps(mode_pairs(study, infra_errors=infra_errors), **keywords)


@click.command("compare")
@click.argument("sides", type=options.LOCATION, nargs=-1, required=True, metavar="A [B]...")
@click.option(
    "--in",
    "study_paths",
    multiple=True,
    metavar="PATH",
    help="Load these runs, and read A and B as their labels or their agents' names.",
)
@click.option(
    "--vary",
    metavar="FACTOR=BASELINE",
    help="Load all paths together, and pair the runs that differ only in this factor.",
)
@click.option("--across-domains", is_flag=True, help="Pair groups of differently named domains.")
@_BY_OPTION
@options.group_by
@options.metric
@_INTERACTION_OPTION
@click.option(
    "--margin",
    type=float,
    metavar="0.03",
    help="Gate on the overall pass^1: the largest acceptable loss, as a fraction. Exits with 1 "
    "for fail and 3 for inconclusive.",
)
@options.format
@options.where
@options.infra_errors
@with_loader
def _run_compare(
    sides: Sequence[str],
    study_paths: Sequence[str],
    vary: str | None,
    across_domains: bool,
    infra_errors: InfraErrors,
    format: str,
    load: Loader,
    **keywords: Any,
) -> None:
    """Compare runs or groups with a baseline: B minus A.

    A and each B are PATHs. Groups are paired run by run, by domain and mode. Given A alone,
    compare along --vary, or what that study.toml declares, or else the two agents in A.
    """
    if study_paths:
        studies = list(map(load(study_paths).select, sides))
    else:
        studies = [load(sides)] if vary else _load_sides(sides, load)
    pairs = run_pairs(*studies, vary=vary, across_domains=across_domains, infra_errors=infra_errors)
    if not pairs.pairs:
        raise InputError(f"{pairs.remark} Or name both sides: taulens compare A B.")
    if pairs.baseline_note:
        if keywords["margin"] is not None:
            raise InputError(
                "--margin requires a named baseline: pass --vary agent=NAME, or both sides."
            )
        print_message(pairs.baseline_note.message)
    result = _estimate_gaps(pairs, **keywords)
    name = _get_layout_name(keywords)
    module = {
        "gap_breakdown": diagnosis_tables,
        "subgroups": subgroup_tables,
        "gap_causes": cause_tables,
    }.get(name, tables)
    print_result(result, format, getattr(module, name))
    if keywords["margin"] is not None:
        sys.exit(next((s for v, s in _EXIT_STATUSES.items() if v in result["verdict"]), 0))


def _load_sides(sides: Sequence[str], load: Loader) -> list[Study]:
    """Load each side. A column map or a factor pattern is an error only if no side uses it."""
    studies: list[Study] = []
    unused_counts = Counter[str]()
    for index, side in enumerate(sides):
        side_load = load
        while len(studies) == index:
            try:
                studies.append(side_load([side]))
            except UnusedOptionError as error:
                unused_counts[error.keyword] += 1
                if (
                    unused_counts[error.keyword] == len(sides)
                    or not side_load.options[error.keyword]
                ):
                    raise
                print_message(f"{side} {_UNUSED_OPTION_MESSAGES[error.keyword]}")
                side_load = Loader(side_load.options | {error.keyword: None})
    return studies


COMMANDS = (
    AnalysisCommand(
        "ablation",
        Section.COMPARISONS,
        "Compare each mode with the default, task by task.",
        options=[
            _BY_OPTION,
            options.group_by,
            options.metric,
            _INTERACTION_OPTION,
            options.infra_errors,
        ],
        layouts=lambda keywords: [_get_layout_name(keywords)],
        handler=_run_ablation,
    ),
    CustomCommand(Section.COMPARISONS, _run_compare),
    AnalysisCommand(
        "coordination",
        Section.COMPARISONS,
        "Estimate extra turns, tokens and cost per user action.",
        layouts=["coordination"],
    ),
    AnalysisCommand(
        "power",
        Section.COMPARISONS,
        "Find the smallest detectable gap and the sample size.",
        options=[*_POWER_OPTIONS, options.infra_errors],
        layouts=["power"],
    ),
)
