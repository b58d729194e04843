"""Describe the simulated user's share of the failures."""

import polars as pl

from taulens.analyses.reviews.results import RESPONSIBILITY_RESULT
from taulens.analyses.user_errors.proportions import SELECTION_BIAS_NOTE
from taulens.core.formatting import format_count, format_percent
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import format_interval

_SELECTION_BIAS_CAVEAT = (
    " The share describes only the labelled failures, and the estimate assumes that they are "
    "representative."
)


@accepts(RESPONSIBILITY_RESULT, requires="all")
def responsibility(shares: pl.DataFrame) -> list[str]:
    """Describe the simulated user's share of each domain's failures.

    Args:
        shares: The result of `tl.attribute_failures`.

    Returns:
        One finding per domain and source.
    """
    return [
        f"On {row['group']}, the source {row['source']} attributes "
        f"{format_percent(row['estimate'])} of "
        f"{format_count(row['n_assessed'], 'assessed failure')} to the simulated user"
        + ("" if row["conf_low"] is None else f" (95% interval {format_interval(row)})")
        + f". The pass rate is {format_percent(row['pass_rate'])}, and an estimated "
        f"{format_percent(row['adjusted_pass_rate'])} without such failures."
        + (_SELECTION_BIAS_CAVEAT if SELECTION_BIAS_NOTE in row["notes"] else "")
        for row in shares.filter(responsible="user").to_dicts()
    ]
