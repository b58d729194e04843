"""Factors: the columns of `runs` by which runs are selected, paired, pooled and named."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.results import BUILT_IN_FACTORS
from taulens.core.validation import describe_value
from taulens.store.columns import get_column_descriptions
from taulens.store.schema import RUNS
from taulens.study.settings import FACTOR_PREFIX

type GroupBy = str | Sequence[str] | None
"""The columns of `runs` whose equal values form a group."""

_ALIASES = {"user_model": "user"}
_SELF_EXPLANATORY = (
    "agent",
    "agent_label",
    "agent_variant",
    "domain",
    "mode",
    "language",
    "run",
    "benchmark_version",
)


def list_custom_factors(columns: Iterable[str]) -> list[str]:
    """List the user's own factors among the `columns` of `runs`."""
    return [name for name in columns if name not in get_column_descriptions(RUNS)]


def resolve_factors(runs: pl.DataFrame, names: str | Sequence[str], keyword: str) -> list[str]:
    """Return the columns of `runs` that the argument `keyword` names."""
    columns = []
    for name in [names] if isinstance(names, str) or not isinstance(names, Iterable) else names:
        column = name
        if isinstance(name, str) and name not in runs.columns:
            column = _ALIASES.get(name.replace("-", "_"), name.replace("-", "_"))
        if column not in runs.columns or runs.schema[column].is_nested():
            factors = format_list([*BUILT_IN_FACTORS, *list_custom_factors(runs.columns)], 20)
            raise InputError(
                f"`{keyword}` must name a factor; got {describe_value(name)}. The factors are "
                f"{factors}. To read one from the paths, pass --factor-pattern (`factor_pattern`)."
            )
        columns.append(column)
    return list(dict.fromkeys(columns))


def format_level(factor: str, run: Mapping[str, Any]) -> str:
    """Name a run's value of `factor`, as in "gpt-4.1" or "step 700"."""
    value = run["agent_label" if factor == "agent" else factor]
    noun = factor.removeprefix(FACTOR_PREFIX).replace("_", " ")
    if value is None:
        return f"no {noun}"
    return str(value) if factor in _SELF_EXPLANATORY else f"{noun} {format_factor_value(value)}"


def format_factor_value(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def build_sort_key(value: object) -> tuple[Any, ...]:
    """Order null first, numbers by size, and text with its digits as numbers: 7b before 13b."""
    if not isinstance(value, str):
        return () if value is None else ("", value)
    parts = re.split(r"([0-9]{1,18})", value)
    return tuple(int(part) if index % 2 else part for index, part in enumerate(parts))


def parse_numbers(values: pl.Series) -> pl.Series:
    """Cast text to integers, or else to floats unless that merges two values, as 1.1 and 1.10."""
    if values.dtype != pl.String:
        return values
    integers, floats = (values.cast(dtype, strict=False) for dtype in (pl.Int64, pl.Float64))
    if integers.null_count() == values.null_count():
        return integers
    is_lossless = (
        floats.null_count() == values.null_count() and floats.n_unique() == values.n_unique()
    )
    return floats if is_lossless else values
