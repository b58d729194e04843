"""Collect each run's factors from its conditions, from its path and from `study.toml`."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

import polars as pl

from taulens.core.errors import InputError, UnusedFactorPatternError
from taulens.core.formatting import format_list
from taulens.core.notes import Note
from taulens.core.results import BUILT_IN_FACTORS
from taulens.readers.tables import normalize_keyword
from taulens.store.columns import get_column_descriptions
from taulens.store.schema import RUNS
from taulens.study.config import MatchedEntry, RunEntry
from taulens.study.factor_patterns import match_factor_pattern, suggest_factor_pattern
from taulens.study.factors import (
    format_factor_value,
    list_custom_factors,
    parse_numbers,
)
from taulens.study.run_index import RunIndex
from taulens.study.settings import FACTOR_PREFIX, SETTINGS_HASH

UNDECLARED_FACTOR_CODE = "undeclared-factor"

_MAX_CONDITION_LENGTH = 100
"""A longer argument of a harness, such as a prompt, is a setting but no factor."""
_OVERRIDABLE = ("seed", "reasoning_effort")
"""A path's seed is often that of training, and a server's effort is recorded in no run."""

type _Values = dict[str, dict[str, str]]
"""Text by factor and run key."""


def attach_factors(
    headers: pl.DataFrame, entries: Sequence[MatchedEntry], index: RunIndex
) -> tuple[pl.DataFrame, list[Note]]:
    """Fill the built-in factors, and add a column with `FACTOR_PREFIX` for each other one.

    Args:
        headers: The runs as their files state them.
        entries: Each entry with the keys of its runs. Earlier entries take precedence.
        index: The files of the runs.
    """
    values, notes = _read_conditions(headers), []
    for entry, keys in reversed(entries):
        notes += _read_paths(values, entry, keys, index)
        for name, value in entry.factors.items():
            values[name] |= dict.fromkeys(keys, _format_scalar(value))
    reserved_names = {*get_column_descriptions(RUNS), *BUILT_IN_FACTORS}
    for name, texts in values.items():
        declared = pl.Series(name, list(map(texts.get, headers["sha256"])), pl.String)
        if name in BUILT_IN_FACTORS:
            headers, conflict_notes = _fill_built_in_factor(headers, declared)
            notes += conflict_notes
            continue
        if name.lower() in reserved_names or not name.isidentifier():
            raise InputError(
                f"{name!r} cannot name a factor. A name has only letters, digits and underscores, "
                "and differs from the columns of `runs`."
            )
        reserved_names.add(name.lower())  # SQL ignores case.
        numbers = parse_numbers(declared)
        column = declared if numbers.dtype.is_float() and not numbers.is_finite().all() else numbers
        headers = headers.with_columns(column.alias(FACTOR_PREFIX + name))
    return headers.with_columns(has_declared_seed="seed" in values), notes


def _format_scalar(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else format_factor_value(value)


def get_condition_factor(key: str) -> str:
    """Return the name of the factor that holds a key of `conditions`."""
    name = normalize_keyword(key)
    is_reserved = not name.isidentifier() or not list_custom_factors([name])
    return f"condition_{name}" if is_reserved and name not in (*_OVERRIDABLE, "language") else name


def _read_conditions(headers: pl.DataFrame) -> _Values:
    values: _Values = defaultdict(dict)
    for key, text in headers["sha256", "conditions"].drop_nulls().rows():
        for name, value in json.loads(text).items():
            if isinstance(value, str | int | float) and len(str(value)) <= _MAX_CONDITION_LENGTH:
                values[get_condition_factor(name)][key] = _format_scalar(value)
    return values


def _read_paths(
    values: _Values, entry: RunEntry, keys: Sequence[str], index: RunIndex
) -> list[Note]:
    """Add the factors in the paths of `keys` to `values`, and note the paths without a match."""
    if not entry.factor_pattern:
        return []
    notes = []
    for key in keys:
        matches = match_factor_pattern(entry.factor_pattern, index.get_full_path(key))
        for name, text in matches.items():
            values[name][key] = text
        if not matches:
            message = f"Its path does not match the factor pattern {entry.factor_pattern!r}."
            notes.append(Note("unmatched-factor-pattern", message, key))
    if keys and len(notes) == len(keys):
        raise UnusedFactorPatternError(
            f"The factor pattern {entry.factor_pattern!r} matches no run's path, such as "
            f"{index.get_path(keys[0])}."
        )
    return notes


def _fill_built_in_factor(
    headers: pl.DataFrame, declared: pl.Series
) -> tuple[pl.DataFrame, list[Note]]:
    """Resolve the values that are both `declared` and stated in a run's content."""
    name, stated = declared.name, headers[declared.name]
    converted = declared.cast(stated.dtype, strict=False)
    if invalid := declared.filter(converted.is_null()).drop_nulls().to_list():
        raise InputError(f"The factor {name} must be an integer; got {invalid[0]!r}.")
    both = pl.DataFrame({"key": headers["sha256"], "stated": stated, "value": converted})
    conflicts = both.drop_nulls().filter(pl.col("stated") != pl.col("value"))
    if name in _OVERRIDABLE:
        noun = name.replace("_", " ")
        notes = [
            Note("declared-factor", f"Its {noun} is declared. Its file records {recorded}.", key)
            for key, recorded, _ in conflicts.rows()
        ]
        return headers.with_columns(converted.fill_null(stated)), notes
    # A path may abbreviate a name, but must not separate runs that the factor would pool.
    for (recorded,), runs in both.drop_nulls().group_by("stated", maintain_order=True):
        if runs["value"].n_unique() > 1:
            raise InputError(
                f"Runs whose files record the {name} {recorded!r} are declared as "
                f"{format_list(map(repr, runs['value'].unique(maintain_order=True)))}. Give that "
                "factor another name, such as `variant`."
            )
    notes = [
        Note("declared-factor", f"The recorded {name} is used instead of the declared one.", key)
        for key in conflicts["key"]
    ]
    return headers.with_columns(stated.fill_null(converted)), notes


def describe_undeclared_factors(runs: pl.DataFrame) -> list[Note]:
    """Suggest a pattern, by run key, for the runs that differ only in their directory."""
    condition = pl.struct(SETTINGS_HASH, "seed", "reasoning_effort", f"^{FACTOR_PREFIX}.*$").hash()
    repeated = runs.select("sha256", "name", condition=condition).filter(
        pl.col("condition").is_duplicated()
    )
    # A pattern replaces the one in use, so it must also cover the factors that one declares.
    has_factors = any(name.startswith(FACTOR_PREFIX) for name in runs.columns)
    all_paths = runs["name"].to_list() if has_factors else None
    notes = []
    for keys, paths in (
        repeated.group_by("condition").agg("sha256", "name").drop("condition").rows()
    ):
        if len({PurePath(path).parent for path in paths}) > 1:
            message = (
                "Some runs differ only in their directory. To name the difference, pass "
                f"--factor-pattern '{suggest_factor_pattern(all_paths or paths) or '{variant}/*'}'."
            )
            notes += [Note(UNDECLARED_FACTOR_CODE, message, key) for key in keys]
    return notes
