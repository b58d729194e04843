"""Declare which results a plot, a table or a finding accepts."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, Concatenate, Literal, NamedTuple

import polars as pl

from taulens.core.columns import CONFOUNDS, PAIR_COLUMNS
from taulens.core.errors import InputError
from taulens.core.results import ResultSchema, add_default_columns, has_other_units, match_schemas
from taulens.core.validation import describe_value, validate_arguments


class Consumer(NamedTuple):
    schemas: Sequence[ResultSchema]
    requires: Sequence[str] | Literal["all"]

    def list_required_columns(self, schema: ResultSchema) -> list[str]:
        """List the columns that a frame of `schema` must have, in the schema's order."""
        return [
            column.name
            for column in schema.columns
            if column.is_required
            or column.name in schema.keys
            or (column.is_displayed if self.requires == "all" else column.name in self.requires)
        ]


def accepts[**P, R](
    *schemas: ResultSchema, requires: Sequence[str] | Literal["all"] = ()
) -> Callable[
    [Callable[Concatenate[pl.DataFrame, P], R]], Callable[Concatenate[pl.DataFrame, P], R]
]:
    """Validate a function's frame, and add the optional columns that it lacks.

    The decorated function gets the attribute `consumer`, from which tests are generated.

    Args:
        schemas: The results that the function accepts as its first argument.
        requires: Optional columns that it cannot do without. With "all", every column but the
            factors and notes, as a sentence built from nulls could mislead.
    """
    consumer = Consumer(schemas, requires)

    def decorate(
        function: Callable[Concatenate[pl.DataFrame, P], R],
    ) -> Callable[Concatenate[pl.DataFrame, P], R]:
        validated = validate_arguments(function)
        parameter_name = next(iter(inspect.signature(function).parameters))

        @wraps(function)
        def call_with_frame(*arguments: Any, **keywords: Any) -> R:
            frame, *others = arguments or [keywords.pop(parameter_name, None)]
            try:
                frame = _complete_frame(frame, consumer)
            except InputError as error:
                raise InputError(f"{function.__name__}: {error}") from None
            return validated(frame, *others, **keywords)

        call_with_frame.consumer = consumer  # type: ignore[attr-defined]
        return call_with_frame

    return decorate


def _complete_frame(frame: object, consumer: Consumer) -> pl.DataFrame:
    expected = " or ".join(schema.name for schema in consumer.schemas)
    if not isinstance(frame, pl.DataFrame):
        raise InputError(f"expected a result of {expected}; got {describe_value(frame)}.")
    keyed = [schema for schema in consumer.schemas if set(schema.keys) <= set(frame.columns)]
    schema = match_schemas(frame, keyed or consumer.schemas)[0]
    # A gap or a cost has the same column names as a score, and would be drawn as one.
    matches = match_schemas(frame)
    is_complete = schema.by_name.keys() <= set(frame.columns)
    if not is_complete and all(has_other_units(schema, match, frame.columns) for match in matches):
        raise InputError(f"expected a result of {expected}; got one of {matches[0].name}.")
    return name_groups(schema.complete(frame, consumer.list_required_columns(schema)), schema)


def name_groups(frame: pl.DataFrame, schema: ResultSchema) -> pl.DataFrame:
    """Present each group of a pooled result as a run, so that both share plots and tables."""
    if "metric" not in schema.keys:
        # A factor of the user's may have this name, which marks a pooled result.
        return frame.drop("metric", "unit", strict=False) if "run" in schema.keys else frame
    frame = frame.with_columns(run="group", baseline_run=pl.lit(None, pl.String))
    return add_default_columns(frame, (*PAIR_COLUMNS, CONFOUNDS))
