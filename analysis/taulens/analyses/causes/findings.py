"""Name the most frequent causes of failure."""

import polars as pl

from taulens.analyses.causes.results import CAUSE_RESULT
from taulens.core.formatting import format_count
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Row


@accepts(CAUSE_RESULT, requires="all")
def causes(frame: pl.DataFrame) -> list[str]:
    """Name the most frequent causes in each run or group.

    Args:
        frame: A result of `diagnose_failures`.

    Returns:
        One sentence per run or group that has a failure.
    """
    ordered = frame.sort(
        pl.col("group").rank("dense"), -pl.col("n_simulations"), maintain_order=True
    )
    sentences = []
    for rows in ordered.partition_by("group"):
        first, *others = rows.head(3).to_dicts()
        sentence = (
            f"Of the {format_count(first['n_failures'], 'failure')} of {format_run_name(first)}, "
            f"{_describe_cause(first)}"
        )
        sentences.append("; ".join([sentence, *map(_describe_cause, others)]) + ".")
    return sentences


def _describe_cause(row: Row) -> str:
    count = row["n_simulations"]
    item = " ".join(filter(None, [row["tool"], row["argument"]]))
    text = f"{count:,} {'has' if count == 1 else 'have'} the cause {row['cause']}"
    text += f" in {item}" if item else ""
    if row["n_never_mentioned"]:
        text += (
            f" (in {row['n_never_mentioned']:,} of the {row['n_mention_checked']:,} checked, the "
            "agent never mentioned a fix of the user's)"
        )
    return text
