"""Tabulate a review's progress, and who is responsible for failures."""

import polars as pl

from taulens.analyses.reviews.results import RESPONSIBILITY_RESULT, REVIEW_RESULT
from taulens.core.formatting import (
    format_number,
    format_percent,
)
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import (
    Row,
    TextTable,
    build_table,
    format_fraction,
    format_interval,
)


@accepts(REVIEW_RESULT)
def reviews(samples: pl.DataFrame) -> TextTable:
    """Tabulate the progress and the tokens of a review.

    Args:
        samples: The result of `tl.review_conversations`.

    Returns:
        One row per sample.
    """
    return build_table(
        REVIEW_RESULT.description,
        samples,
        {"Group": "group"},
        {
            "Sampled": lambda row: format_fraction(row["n_sampled"], row["n_simulations"]),
            "Assessed": "n_assessed",
            "Tokens in": lambda row: format_number(row["input_tokens"]),
            "Tokens out": lambda row: format_number(row["output_tokens"]),
            "Requests to send": "n_pending",
            "Their input tokens": lambda row: format_number(row["pending_input_tokens"]),
        },
    )


@accepts(RESPONSIBILITY_RESULT)
def responsibility(shares: pl.DataFrame) -> TextTable:
    """Tabulate each party's share of the failures, and the pass rate without the user's.

    Args:
        shares: The result of `tl.attribute_failures`.

    Returns:
        One row per domain, source and party.
    """

    def format_adjusted_rate(row: Row) -> str:
        if row["responsible"] != "user":
            return ""
        interval = format_interval(row, of="adjusted_pass_rate")
        rates = " → ".join(format_percent(row[n]) for n in ("pass_rate", "adjusted_pass_rate"))
        return rates + (f" ({interval})" if row["adjusted_pass_rate_low"] is not None else "")

    return build_table(
        RESPONSIBILITY_RESULT.description,
        shares,
        {"Runs": "group", "Source": "source", "Responsible": "responsible"},
        {
            "Of the failures": lambda row: format_percent(row["estimate"]),
            "95% interval": format_interval,
            "Attributed": lambda row: format_fraction(row["n_assessed"], row["n_failures"]),
            "Pass rate without them": format_adjusted_rate,
        },
    )
