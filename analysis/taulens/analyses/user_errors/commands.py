"""The commands about errors of the simulated user."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
lazy import polars as pl

from taulens.commands import options
from taulens.commands.declaration import AnalysisCommand, CustomCommand, Section
from taulens.commands.loading import Loader, with_loader
from taulens.commands.output import print_message, print_path
from taulens.core.errors import InputError
from taulens.core.formatting import format_count
lazy from taulens.analyses.reviews.responsibility import attribute_failures
lazy from taulens.analyses.user_errors.agreement import agreement
lazy from taulens.analyses.user_errors.correction import corrected_rate
lazy from taulens.analyses.user_errors.impact import error_impact
lazy from taulens.analyses.user_errors.label_files import write_label_sample
lazy from taulens.analyses.user_errors.sampling import label_sample
lazy from taulens.study.study import Study

_BY_OPTION = click.option(
    "--by",
    type=click.Choice(["run", "domain", "user", "kind"]),
    default="run",
    help="What to group by.",
)
_RESPONSIBILITY_OPTION = click.option(
    "--responsibility", is_flag=True, help="Divide each domain's failures by who caused them."
)
_PER_ERROR_OPTION = click.option(
    "--per-error", is_flag=True, help="List each error, with its turn and evidence."
)


@click.command("label-sample")
@options.paths
@click.option("--out", type=Path, default="labels", metavar="DIR", help="The output directory.")
@click.option("--size", type=click.IntRange(2), default=60, help="The number of conversations.")
@click.option("--seed", default=0, help="The same seed and runs give the same sample.")
@click.option(
    "--by",
    type=click.Choice(["rules", "review", "llm_review"]),
    default="rules",
    help="The strata.",
)
@options.where
@with_loader
def _run_label_sample(paths: Sequence[str], out: Path, load: Loader, **keywords: Any) -> None:
    """Sample conversations to label, as a CSV file and a page."""
    study = load(paths, conversations=True)
    sample = label_sample(study, **keywords)
    label_file = write_label_sample(study, sample, out)
    size = format_count(sample.height, "conversation")
    print_message(f"Sampled {size}. Read conversations.html, and fill in:")
    print_path(label_file)


def _run_corrected_rate(study: Study) -> pl.DataFrame:
    rates = corrected_rate(study)
    if rates.is_empty():
        raise InputError(
            "No labels have known sampling probabilities. Create a file with `taulens "
            "label-sample`, fill it in, and pass it as --labels."
        )
    return rates


def _run_error_impact(study: Study, responsibility: bool, **keywords: Any) -> pl.DataFrame:
    group_by = keywords.pop("group_by")
    if group_by and not responsibility:
        raise InputError("--group-by needs --responsibility.")
    if responsibility:
        return attribute_failures(study, group_by=group_by)
    return error_impact(study, **keywords)


def _run_agreement(study: Study, kind: str | None) -> pl.DataFrame:
    pairs = agreement(study, kind=kind)
    if pairs.is_empty():
        print_message("No conversation has two verdicts. Add --labels, or reviews.")
    return pairs


COMMANDS = (
    AnalysisCommand(
        "user-errors",
        Section.USER_ERRORS,
        "Estimate the error rate of the simulated user.",
        options=[_BY_OPTION, options.group_by, _PER_ERROR_OPTION, options.labels],
        layouts=lambda keywords: ["each_user_error" if keywords["per_error"] else "user_errors"],
        reads_conversations=True,
    ),
    AnalysisCommand(
        "error-impact",
        Section.USER_ERRORS,
        "Bound the effect of user errors on each score.",
        options=[options.labels, options.infra_errors, _RESPONSIBILITY_OPTION, options.group_by],
        layouts=lambda keywords: [
            "responsibility" if keywords["responsibility"] else "error_impact"
        ],
        reads_conversations=True,
        handler=_run_error_impact,
    ),
    AnalysisCommand(
        "error-gaps",
        Section.USER_ERRORS,
        "Bound the effect of user errors on each comparison.",
        options=[options.labels, options.infra_errors],
        layouts=["error_gaps"],
        reads_conversations=True,
    ),
    CustomCommand(Section.USER_ERRORS, _run_label_sample),
    AnalysisCommand(
        "corrected-rate",
        Section.USER_ERRORS,
        "Estimate the error rate from a labelled sample.",
        options=[options.labels],
        layouts=["corrected_rate"],
        handler=_run_corrected_rate,
    ),
    AnalysisCommand(
        "agreement",
        Section.USER_ERRORS,
        "Measure agreement between rules, reviews and labels.",
        options=[
            options.labels,
            click.option("--kind", metavar="KIND", help="Compare only on this kind of error."),
        ],
        layouts=["agreement"],
        reads_conversations=True,
        handler=_run_agreement,
    ),
)
