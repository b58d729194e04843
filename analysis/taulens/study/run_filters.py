"""Select rows of `runs` by expressions, column values or a selector."""

from collections.abc import Collection, Mapping, Sequence

import polars as pl

from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.validation import describe_value
from taulens.study.config import Selector


def filter_runs(
    runs: pl.DataFrame, conditions: Sequence[pl.Expr], values: Mapping[str, object]
) -> pl.DataFrame:
    """Return the runs that meet `conditions` and have `values`, or raise if there is none."""
    matches = [_build_match_expression(runs, column, value) for column, value in values.items()]
    try:
        selected = runs.filter(True, *conditions, *matches)
    except (pl.exceptions.PolarsError, TypeError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"filter: `conditions` must be Boolean expressions on the columns of `runs`: {reason}"
        ) from None
    if selected.is_empty():
        raise InputError("No run meets all of these conditions.")
    return selected


def resolve_selector(runs: pl.DataFrame, selector: Selector) -> Mapping[str, object]:
    """Return the column values that `selector` stands for."""
    if isinstance(selector, dict):
        return selector
    if not isinstance(selector, str):
        raise InputError(
            f"select: `selector` must be a string or a dict; got {describe_value(selector)}."
        )
    for column in ("run", "agent", "agent_label"):
        if selector in runs[column]:
            return {column: selector}
    names = format_list(map(repr, [*runs["agent_label"].unique().sort(), *runs["run"]]), 8)
    raise InputError(f"No run or agent is called {selector!r}. Valid names: {names}.")


def _build_match_expression(runs: pl.DataFrame, column: str, expected: object) -> pl.Expr:
    if column not in runs.columns:
        raise InputError(
            f"`runs` has no column {column!r}. See taulens.tables('runs'). To read a factor from "
            "the paths, pass --factor-pattern (`factor_pattern`)."
        )
    is_collection = isinstance(expected, Collection) and not isinstance(expected, str)
    values = list(expected) if is_collection else [expected]  # type: ignore[call-overload]
    columns = [column, "agent_label"] if column == "agent" else [column]
    # Values are compared as text, which is how the command line passes them.
    values_by_text = {str(value): value for name in columns for value in runs[name]}
    if runs.schema[column].is_numeric():  # The step 100 may be written 0100, and 1e-05 as 1e-5.
        numbers = pl.Series(map(str, values), dtype=pl.String).cast(pl.Float64, strict=False)
        for value, number in zip(values, numbers, strict=True):
            if number is not None and (equal := runs[column].filter(runs[column] == number)).len():
                values_by_text.setdefault(str(value), equal[0])
    if unknown := [value for value in values if str(value) not in values_by_text]:
        choices = format_list(map(repr, values_by_text), 8)
        raise InputError(f"No run has {column} {unknown[0]!r}. Valid values: {choices}.")
    matches = [values_by_text[str(value)] for value in values]
    return pl.any_horizontal(pl.col(columns).is_in(matches, nulls_equal=True))
