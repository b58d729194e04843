"""The columns that all results by group share."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from taulens.core.columns import (
    N_TASKS,
    N_TESTS,
    NOTES,
    P_ADJUSTED,
    P_VALUE,
    RUN,
    RUN_COLUMNS,
    K,
    declare_count,
    declare_estimate,
)
from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.results import Column, ResultSchema, Unit

GROUP_KEYS = ("group", "metric", "k")
GROUP_COLUMNS = (
    Column("group", pl.String, "The group's label."),
    Column("metric", pl.String, "`pass^k`, or the name of the metric."),
    Column(
        "unit",
        pl.String,
        "`fraction`, `dollars` or `number`.",
        is_required=True,
        is_displayed=False,
    ),
    K.replace(description="The k of pass^k. It is 1 for a metric."),
)
GROUP_CONTEXT_COLUMNS = (
    N_TASKS,
    declare_count("n_runs", "The runs that are pooled."),
    Column("domains", pl.String, "Their domains."),
    RUN.replace(
        description="The label of the group's run, if it has only one.", is_displayed=False
    ),
    *RUN_COLUMNS[1:],
)

METRIC_UNITS = {"dollars": Unit.DOLLARS, "number": Unit.QUANTITY}


def with_metric_units(columns: Iterable[Column]) -> list[Column]:
    """Let the column `unit` of each row override the unit that `columns` have for a score."""
    return [c.replace(row_units=("unit", {"fraction": c.unit, **METRIC_UNITS})) for c in columns]


def get_option_value(frame: pl.DataFrame, name: str) -> Any:
    """Return the option that the column `name` repeats in every row, or None if it is unknown.

    Raises:
        InputError: `frame` concatenates results with different values of the option.
    """
    values = frame[name].drop_nulls().unique().sort()
    if values.len() > 1:
        raise InputError(
            f"The frame must have one value of `{name}`; got {format_list(map(repr, values))}."
        )
    return values.first()


def is_grouped(frame: pl.DataFrame) -> bool:
    return {"group", "metric", "unit"} <= set(frame.columns)


def declare_prefixed_estimate(
    prefix: str, description: str, unit: Unit = Unit.FRACTION
) -> list[Column]:
    """Declare a second estimate with its bounds, such as `baseline_estimate`."""
    return with_metric_units(
        column.replace(
            name=f"{prefix}_{column.name}",
            macro=f"{prefix} {column.macro}".strip(),
            is_required=False,
        )
        for column in declare_estimate(description, unit)
    )


MEAN_COLUMNS = with_metric_units(declare_estimate("pass^k, or the mean of the metric."))
SIDE_COLUMNS = (
    Column("baseline", pl.String, "The name of the baseline's runs."),
    Column("arm", pl.String, "The name of the runs that are compared with them."),
)
TEST_COLUMNS = (
    P_VALUE,
    P_ADJUSTED,
    N_TESTS.replace(description="The groups tested at this k."),
    Column("test", pl.String, "`sign-flip`, or `wald` or `envelope`, which invert the interval."),
)
DIFFERENCE_COLUMNS = (
    *with_metric_units(declare_estimate("The arm's value minus the baseline's.", Unit.DIFFERENCE)),
    *declare_prefixed_estimate("baseline", "The baseline's value on the paired tasks."),
    *declare_prefixed_estimate("arm", "The arm's value on the paired tasks."),
    *TEST_COLUMNS,
)

MEAN_RESULT = ResultSchema(
    "estimate_mean", "Means", GROUP_KEYS, (*GROUP_COLUMNS, *MEAN_COLUMNS, N_TASKS, NOTES)
)
DIFFERENCE_RESULT = ResultSchema(
    "estimate_difference",
    "Paired differences from the baseline",
    GROUP_KEYS,
    (*GROUP_COLUMNS, *SIDE_COLUMNS, *DIFFERENCE_COLUMNS, N_TASKS, NOTES),
)
