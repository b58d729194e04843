"""The flag that a rule returns, with its severity and evidence."""

from typing import Literal, NamedTuple

import polars as pl

from taulens.core.formatting import escape_control_characters

type Severity = Literal["minor", "critical_hindered", "critical_helped"]

_MAX_QUOTE_LENGTH = 100


class Flag(NamedTuple):
    conversation: int
    severity: Severity
    turn: int
    evidence: str


def classify_severity(
    *, hindered: pl.Expr | bool = False, helped: pl.Expr | bool = False
) -> pl.Expr:
    """Return `severity`: critical if `hindered` in a failure or `helped` in a pass, else minor."""
    return (
        pl.when(~pl.col("passed") & hindered)
        .then(pl.lit("critical_hindered"))
        .when(pl.col("passed") & helped)
        .then(pl.lit("critical_helped"))
        .otherwise(pl.lit("minor"))
        .alias("severity")
    )


def format_quote(text: str) -> str:
    """Quote `text` on one line, truncated to fit in a table."""
    line = escape_control_characters(" ".join(text.split()))
    return f'"{line}"' if len(line) <= _MAX_QUOTE_LENGTH else f'"{line[: _MAX_QUOTE_LENGTH - 1]}…"'
