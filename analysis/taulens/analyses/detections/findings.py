"""Name the runs with the most errors of the agent."""

import polars as pl

from taulens.analyses.detections.results import DETECTION_RATE_RESULT
from taulens.core.formatting import format_count, format_number
from taulens.presentation.consumers import accepts


@accepts(DETECTION_RATE_RESULT, requires="all")
def detections(rates: pl.DataFrame) -> list[str]:
    """Name the run or group in which each kind of the agent's errors is most frequent.

    Args:
        rates: The result of `tl.run_detectors`.

    Returns:
        One finding per source and kind that was detected, most frequent first.
    """
    detected = rates.filter(pl.col("estimate") > 0, actor="agent")
    ordered = detected.sort(-pl.col("estimate"), "kind", "source", "group")
    return [
        f"{row['kind']} is flagged most often on {row['group']}: in "
        f"{format_number(row['n_affected'])} of {format_count(row['n_assessed'], 'conversation')} "
        f"({row['source']})."
        for row in ordered.unique(["source", "kind"], keep="first", maintain_order=True).to_dicts()
    ]
