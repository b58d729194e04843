"""Reshape and name the rows of `user_errors` for tables, plots and findings."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from taulens.analyses.user_errors.results import RATE_RESULTS
from taulens.core.errors import InputError
from taulens.core.formatting import format_percent
from taulens.core.results import match_schemas
from taulens.core.row_names import format_run_name
from taulens.detection.registry import DETECTORS
from taulens.detection.verdicts import SEVERITY_FILTERS


def get_group_column(rates: pl.DataFrame) -> str:
    """Return the value of `by` that `rates` was computed with."""
    return match_schemas(rates, RATE_RESULTS.values())[0].keys[0]


def format_rate_group(row: Mapping[str, Any], group_column: str) -> str:
    if group_column == "run":
        return format_run_name(row)
    return f"{row[group_column]}" + (
        ""
        if row["mode"] in ("default", *f"{row[group_column]}".split("/"))
        else f" in {row['mode']} mode"
    )


def format_total(row: Mapping[str, Any], column: str) -> str:
    """Format a rate, which is a lower bound if a built-in source looks for only some kinds."""
    is_lower_bound = (
        row["assessed_kinds"] and row["source"] in DETECTORS and row[column] is not None
    )
    return "at least " * bool(is_lower_bound) + format_percent(row[column])


def pivot_severities(rates: pl.DataFrame) -> pl.DataFrame:
    """Return one row per group and source, with columns such as `critical_conf_low`.

    A severity that is not in `rates` has nulls. The other columns and the order are those of the
    `total` rows or, where one is absent, of the next severity.
    """
    schema = RATE_RESULTS[get_group_column(rates)]
    if rates.n_unique(schema.keys) < rates.height:
        raise InputError(f"`rates` has several rows for one value of {schema.keys}.")
    keys = [key for key in schema.keys if key != "severity"]
    rank = pl.col("severity").replace_strict(
        {name: index for index, name in enumerate(SEVERITY_FILTERS)},
        default=None,
        return_dtype=pl.Int8,
    )
    rows = rates.filter(rank == rank.min().over(keys))
    for severity in SEVERITY_FILTERS:
        estimates = rates.filter(severity=severity).select(
            *keys, pl.col("estimate", "conf_low", "conf_high").name.prefix(f"{severity}_")
        )
        rows = rows.join(estimates, on=keys, how="left", maintain_order="left")
    return rows
