"""Resolve the `metric` argument to one number per simulation."""

import json
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import polars as pl

from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.grading.benchmarks import CROSSED_METRIC
from taulens.readers.side_files import FeatureTable
from taulens.readers.tables import normalize_keyword
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY


def sum_both_sides(*suffixes: str) -> pl.Expr:
    """Add the agent's and the user's columns. The frame needs `mode`, as solo has no user."""
    agent, user = (
        pl.sum_horizontal((f"{side}_{suffix}" for suffix in suffixes), ignore_nulls=False)
        for side in ("agent", "user")
    )
    return agent + pl.when(pl.col("mode").str.ends_with("solo")).then(0).otherwise(user)


_DERIVED_METRICS = {
    "turns": pl.col("n_turns"),
    "tool_calls": pl.col("n_agent_calls") + pl.col("n_user_calls"),
    "tokens": sum_both_sides("prompt_tokens", "completion_tokens"),
    "agent_tokens": pl.col("agent_prompt_tokens") + pl.col("agent_completion_tokens"),
    "cost": sum_both_sides("cost"),
}
_DESCRIPTIONS = {
    "duration": "duration in seconds",
    "tokens": "tokens of agent and user",
    "cost": "cost of agent and user",
    CROSSED_METRIC: "crossed Pass^3",
}
_INDEX_COLUMNS = ("trial", "seed", "policy_index")
_KEYWORD_VALUES = {"true": "1", "false": "0"} | dict.fromkeys(("null", "none", "na", "n/a"), "nan")


class Metric(NamedTuple):
    name: str
    unit: str
    """`fraction` for values from 0 to 1, `dollars` or `number`."""
    values: pl.Series
    """One for each row of `simulations`. Null if it is not recorded."""


def describe_metric(name: str) -> str:
    return _DESCRIPTIONS.get(name, name.replace("_", " "))


def resolve_metric(study: Study, metric: str) -> Metric:
    """Find `metric` among the user's columns, the derived metrics and those of `simulations`.

    Raises:
        InputError: No simulation has a number of that name.
    """
    name = normalize_keyword(metric)
    simulations = study.simulations.join(study.runs["run", "mode"], "run", maintain_order="left")
    built_in = {
        column: pl.col(column)
        for column, dtype in simulations.schema.items()
        if (dtype.is_numeric() or dtype == pl.Boolean) and column not in _INDEX_COLUMNS
    } | _DERIVED_METRICS
    custom = _list_custom_metrics(study)
    if name not in built_in | custom:
        choices = format_list(["duration", *_DERIVED_METRICS, "agent_cost", *custom], 20)
        raise InputError(
            f"`metric` must be one of {choices}, or a numeric column of `simulations`; got "
            f"{metric!r}."
        )
    sources = [pl.lit(_parse_cells(custom[name](), name))] if name in custom else []
    sources += [built_in[name].cast(pl.Float64)] if name in built_in else []
    value = pl.coalesce(sources)
    values = simulations.select(pl.when(value.is_finite()).then(value)).to_series()
    if not values.count():
        raise InputError(f"No simulation records the metric {name}.")
    if name in built_in and name.endswith("cost"):
        return Metric(name, "dollars", values)
    # A count whose sample happens to be 0 or 1 is still no fraction.
    may_be_fraction = name not in built_in or simulations.schema.get(name) == pl.Boolean
    is_fraction = (may_be_fraction and values.is_in([0.0, 1.0]).all()) or (
        name == "reward" and values.is_between(0, 1).all()
    )
    return Metric(name, "fraction" if is_fraction else "number", values)


def _list_custom_metrics(study: Study) -> dict[str, Callable[[], pl.Series]]:
    """Map each of the user's columns to a function that returns each simulation's cell."""
    texts = study.simulations["metrics"]
    names = {name for text in texts.drop_nulls().unique() for name in json.loads(text)}
    readers: dict[str, Callable[[], pl.Series]] = {
        name: partial(_read_table_column, texts, name) for name in sorted(names)
    }
    for table in study.annotations.feature_tables:
        if "simulation_id" in table.frame.columns:
            readers |= {
                normalize_keyword(column): partial(_join_simulation_cells, study, table, column)
                for column in table.list_value_columns()
            }
    return readers


def _read_table_column(texts: pl.Series, name: str) -> pl.Series:
    return texts.str.json_decode(pl.Struct({name: pl.String})).struct.field(name)


def _join_simulation_cells(study: Study, table: FeatureTable, column: str) -> pl.Series:
    keys = [key for key in SIMULATION_KEY if key in table.frame.columns]
    rows = table.frame.select(*keys, value=column).drop_nulls().unique(maintain_order=True)
    simulations = study.simulations.select(keys)
    for frame, cause in (
        (rows, f"has more than one {column}"),
        (simulations.join(rows, keys, "semi"), "is in several runs, so add a run column"),
    ):
        if repeated := frame.filter(pl.struct(keys).is_duplicated())["simulation_id"].to_list():
            raise InputError(f"{table.name}: the simulation {min(repeated)!r} {cause}.")
    return simulations.join(rows, keys, "left", maintain_order="left")["value"]


def _parse_cells(cells: pl.Series, name: str) -> pl.Series:
    texts = cells.str.normalize("NFKC").str.to_lowercase().replace(_KEYWORD_VALUES)
    with_comma = texts.filter(texts.str.contains(","))
    if with_comma.len() and with_comma.str.contains(r"^-?[1-9]\d{0,2},\d{3}$").all():
        raise InputError(
            f"In the metric {name}, the comma of {with_comma[0]!r} could separate thousands or "
            "decimals. Save the column without thousands separators, or with decimal points."
        )
    numbers = texts.str.replace(",", ".").cast(pl.Float64, strict=False)
    if invalid := cells.filter(numbers.is_null()).drop_nulls().to_list():
        raise InputError(f"The metric {name} must hold numbers or blanks; got {invalid[0]!r}.")
    return numbers
