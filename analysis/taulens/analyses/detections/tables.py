"""Tabulate the rates by kind of error."""

import polars as pl

from taulens.analyses.detections.results import DETECTION_RATE_RESULT
from taulens.core.formatting import (
    format_percent,
)
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import (
    TextTable,
    build_table,
    format_fraction,
    format_interval,
)


@accepts(DETECTION_RATE_RESULT)
def detections(rates: pl.DataFrame) -> TextTable:
    """Tabulate the rate of each kind of error.

    Args:
        rates: The result of `tl.run_detectors`.

    Returns:
        One row per run or group, source and kind.
    """
    return build_table(
        DETECTION_RATE_RESULT.description,
        rates,
        {"Runs": "group", "Of": "actor", "Kind": "kind", "Source": "source"},
        {
            "Affected": "n_affected",
            "Assessed": lambda row: format_fraction(row["n_assessed"], row["n_simulations"]),
            "Rate": lambda row: format_percent(row["estimate"]),
            "95% interval": format_interval,
        },
    )
