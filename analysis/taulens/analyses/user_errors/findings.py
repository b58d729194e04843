"""Findings about errors of the simulated user."""

import polars as pl

from taulens.analyses.user_errors.rate_rows import format_rate_group, format_total, get_group_column
from taulens.analyses.user_errors.results import (
    AGREEMENT_RESULT,
    CORRECTED_RATE_RESULT,
    ERROR_GAPS_RESULT,
    ERROR_IMPACT_RESULT,
    RATE_RESULTS,
)
from taulens.core.formatting import format_count, format_list, format_number, format_percent
from taulens.core.row_names import format_pair, format_run_name
from taulens.detection.labels import describe_labellers
from taulens.detection.llm_reviews import LLM_REVIEW_DETECTOR
from taulens.detection.registry import DETECTORS
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Row, format_fraction, format_interval


@accepts(*RATE_RESULTS.values(), requires="all")
def user_errors(rates: pl.DataFrame) -> list[str]:
    """Describe the total error rates of each source.

    Args:
        rates: A result of `tl.user_errors`. Only its rows of severity `total` are used.

    Returns:
        One finding per source, with a model's review first and then the rules.
    """
    if rates.height and "total" not in rates["severity"]:
        return []
    totals = rates.filter(pl.col("n_assessed") > 0, severity="total").drop_nulls("estimate")
    if totals.is_empty():
        return ["No conversation could be assessed for errors of the simulated user."]
    order = [LLM_REVIEW_DETECTOR.source, *DETECTORS]
    sources = sorted(totals["source"].unique(), key=lambda s: ([*order, s].index(s), s))
    return [_describe_source(totals.filter(source=s), get_group_column(rates)) for s in sources]


def _describe_source(rates: pl.DataFrame, group_column: str) -> str:
    source = rates["source"][0]
    detector = DETECTORS.get(source)
    prefix = detector.finding_prefix if detector else f"The {source.replace(':', ' ')} flags"
    rule_sets = [rates] if group_column == "kind" else rates.partition_by("assessed_kinds")
    statements = []
    for rows in rule_sets:
        phrases = format_list((_format_rate(row, group_column) for row in rows.to_dicts()), 4)
        kinds = format_count(len((rows["assessed_kinds"][0] or "").split(", ")), "kind")
        scope = f"Looking for {kinds}, {prefix.lower()}" if len(rule_sets) > 1 else prefix
        statements.append(f"{scope} an error of the simulated user in {phrases}.")
    is_default_pool = group_column != "run" and (rates["mode"] == "default").all()
    is_partial = (rates["n_assessed"] < rates["n_simulations"]).any()
    labellers = {name for names in rates["labellers"].drop_nulls() for name in names.split("\n")}
    sentences = [
        *statements,
        "These are default-mode runs." if is_default_pool else "",
        detector.finding_caveat if detector else "",
        "Rates from different rules cannot be compared." if len(rule_sets) > 1 else "",
        describe_labellers(sorted(labellers)),
        "They describe only those conversations."
        if detector and detector.has_selection_bias and is_partial
        else "",
    ]
    return " ".join(filter(None, sentences))


def _format_rate(row: Row, group_column: str) -> str:
    interval = "" if row["conf_low"] is None else f" ({format_interval(row)})"
    return (
        f"{format_total(row, 'estimate')} of {format_count(row['n_assessed'], 'conversation')} "
        f"on {format_rate_group(row, group_column)}{interval}"
    )


@accepts(ERROR_IMPACT_RESULT, requires="all")
def error_impact(scores: pl.DataFrame) -> list[str]:
    """Describe the score whose bounds under critical errors are widest.

    Args:
        scores: The result of `tl.error_impact`. Only its rows of severity `critical` are used.

    Returns:
        One finding, or none if there is no such row.
    """
    critical = scores.filter(severity="critical")
    width = pl.col("bound_high") - pl.col("bound_low")
    widest = critical.filter(width > 0).sort(-width, maintain_order=True)
    if widest.is_empty():
        return ["No critical error was found, so none moves a score."] if critical.height else []
    row = widest.row(0, named=True)
    return [
        f"Critical errors leave most doubt about {format_run_name(row)}: its pass^1 of "
        f"{format_percent(row['estimate'])} could have been {format_interval(row, of='bound')}, "
        f"going by the {row['source']}."
    ]


@accepts(ERROR_GAPS_RESULT, requires="all")
def error_gaps(gaps: pl.DataFrame) -> list[str]:
    """Count the comparisons whose conclusion holds at both bounds, and name the others.

    Args:
        gaps: The result of `tl.error_gaps`. Only its rows of severity `total` are used.

    Returns:
        One finding per source.
    """
    sentences = []
    for (source,), pairs in gaps.filter(severity="total").group_by("source", maintain_order=True):
        sensitive = [format_pair(row) for row in pairs.to_dicts() if not row["survives"]]
        sentences.append(
            f"However the conversations with an error by the {source} had gone, the conclusion "
            f"would stand in {pairs.height - len(sensitive)} of "
            f"{format_count(pairs.height, 'comparison')}."
            + (f" It could change for {format_list(sensitive)}." if sensitive else "")
        )
    return sentences


@accepts(CORRECTED_RATE_RESULT, requires="all")
def corrected_rate(rates: pl.DataFrame) -> list[str]:
    """Describe the total error rate that each labelled sample estimates.

    Args:
        rates: The result of `tl.corrected_rate`.

    Returns:
        One finding per sample that has an estimate.
    """
    return [
        f"From {row['n_labelled']:,} labelled conversations, the simulated user errs in an "
        f"estimated {format_percent(row['estimate'])} of the {row['n_simulations']:,}"
        + (f" on {row['domains']}" if row["domains"] else "")
        + f" that they were drawn from (95% interval {format_interval(row)})."
        for row in rates.filter(severity="total").drop_nulls("estimate").to_dicts()
    ]


@accepts(AGREEMENT_RESULT, requires="all")
def agreement(pairs: pl.DataFrame) -> list[str]:
    """Describe the agreement of raters on errors of any severity.

    Args:
        pairs: The result of `tl.agreement`.

    Returns:
        One finding per pair of raters.
    """
    return [
        f"Of the conversations with an error by the {row['first']}, "
        f"{format_fraction(row['n_both'], row['n_both'] + row['n_only_first'])} have one by the "
        f"{row['second']}; the other way round, "
        f"{format_fraction(row['n_both'], row['n_both'] + row['n_only_second'])}. "
        f"Kappa is {format_number(row['kappa'], 2)}."
        for row in pairs.filter(severity="total").to_dicts()
    ]
