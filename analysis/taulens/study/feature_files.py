"""Read a user's task features or a domain's splits, and join them to a study's tasks."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

import polars as pl

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath
from taulens.core.formatting import format_list
from taulens.core.validation import describe_value
from taulens.grading.domains import get_builtin_tool_types, get_task_set_name, normalize_name
from taulens.readers.domain_directory import TASKS_FILE, read_splits
from taulens.readers.side_files import FeatureTable as FeatureTable
from taulens.readers.side_files import read_table
from taulens.readers.tables import normalize_keyword
from taulens.study.factors import parse_numbers
from taulens.study.study import Study

type FeatureSource = pl.DataFrame | StrPath
"""A frame or a table file, with `task_id` and optionally `domain` or `run`."""

_INTEGER_AS_FLOAT = r"^(-?\d+)\.0+$"


def list_feature_tables(study: Study, source: FeatureSource | None) -> list[FeatureTable]:
    """Return `source`, if it is given, and then the tables of tasks that `study` has loaded."""
    tables = [t for t in study.annotations.feature_tables if "simulation_id" not in t.frame.columns]
    if isinstance(source, pl.DataFrame):
        return [FeatureTable("`features`", source, is_file=False), *tables]
    if source is not None:
        path = _as_path(source, "features")
        return [FeatureTable(str(path), read_table(path, "task_id")), *tables]
    return tables


def list_custom_features(study: Study, source: FeatureSource | None) -> list[str]:
    tables = list_feature_tables(study, source)
    return list(dict.fromkeys(name for table in tables for name in table.list_value_columns()))


def find_feature_table(tables: Iterable[FeatureTable], name: str) -> FeatureTable | None:
    return next((table for table in tables if _find_column(table, name)), None)


def _find_column(table: FeatureTable, name: str) -> str | None:
    headings = {normalize_keyword(heading): heading for heading in table.frame.columns}
    return name if name in table.frame.columns else headings.get(normalize_keyword(name))


def attach_custom_feature(
    study: Study, tasks: pl.DataFrame, name: str, source: FeatureSource | None
) -> pl.DataFrame | None:
    """Add the user's feature `name` to `tasks`, or return None if no table has it."""
    if not (table := find_feature_table(list_feature_tables(study, source), name)):
        return None
    keys = tasks["run", "domain", "task_id"]
    values = join_feature_table(keys, select_feature(table, name, keys))["value"]
    return tasks.with_columns(values.alias(name))


def select_feature(source: FeatureTable, column: str, tasks: pl.DataFrame) -> pl.DataFrame:
    """Select one column of `source` as `value`, with its keys spelled as in `tasks`.

    Args:
        source: The user's features.
        column: The name of the feature.
        tasks: The `run`, `domain` and `task_id` of the study's tasks.

    Raises:
        InputError: A column is absent, or a task has several values.
    """
    source_name, table, is_file = source
    column = _find_column(source, column) or column
    if missing := [name for name in ("task_id", column) if name not in table.columns]:
        raise InputError(
            f"{source_name} has no column {missing[0]!r}, only {format_list(table.columns, 8)}."
        )
    keys = [key for key in ("run", "domain", "task_id") if key in table.columns]
    table = _match_keys(table.select(pl.col(keys).cast(pl.String), value=column), tasks)
    if is_file:
        table = table.with_columns(_match_names(table["value"], table["value"], keep_exact=False))
    table = table.unique(maintain_order=True)
    if duplicates := table.filter(pl.struct(keys).is_duplicated())["task_id"].to_list():
        raise InputError(f"{source_name} gives task {duplicates[0]!r} more than one {column}.")
    return table.with_columns(parse_numbers(table["value"])).fill_nan(None)


def read_split_table(study: Study, source: StrPath | None) -> pl.DataFrame:
    """Return one row per `task_id` and split, as `value`, with the `domain` if it is known.

    Args:
        study: The runs, and the domain directories that were loaded with them.
        source: A `split_tasks.json` or its directory. None takes the study's only such file.

    Raises:
        InputError: There is no file, or it belongs to a domain that no run has.
    """
    if source is None:
        files = [file for domain in study.artifacts.domains if (file := domain.find_splits_file())]
        if len(files) != 1:
            raise InputError(
                "Grouping by split requires `splits` (--splits), the domain's split_tasks.json."
            )
        source = files[0]
    path = _as_path(source, "splits")
    splits = read_splits(path)
    table = pl.DataFrame(
        [(task_id, name) for name, task_ids in splits.items() for task_id in task_ids],
        schema={"task_id": pl.String, "value": pl.Enum(list(splits))},
        orient="row",
    )
    # Upstream keeps the file in a directory named after its domain.
    directory = (path if path.is_dir() else path.parent).resolve()
    if get_task_set_name(directory.name) in map(get_task_set_name, study.runs["domain"]):
        return table.with_columns(domain=pl.lit(directory.name))
    # A custom domain's directory may have any name, but upstream's ids all count from 0.
    has_upstream_run = any(map(get_builtin_tool_types, study.runs["domain"]))
    is_domain_directory = (directory / TASKS_FILE).exists()
    if get_builtin_tool_types(directory.name) or (has_upstream_run and is_domain_directory):
        raise InputError(
            f"{path}: these are the splits of {directory.name}, and no run is of that domain. "
            "To apply them anyway, copy the file out of that directory."
        )
    return table


def join_feature_table(tasks: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """Add the `value` of `table` to `tasks`, which has `run`, `domain` and `task_id`.

    Raises:
        InputError: No task matches, or ids without a domain match in several domains.
    """
    keys = table.drop("value").columns
    if "domain" in keys:
        table = _extend_to_domain_variants(table, tasks["domain"].unique())
    matches = tasks.join(table, on=keys)
    if matches.is_empty() and not tasks.is_empty():
        task_ids = format_list(table["task_id"].drop_nulls().unique(maintain_order=True), 2)
        raise InputError(f"None of the given task ids ({task_ids}) is in these runs.")
    domains = sorted(set(map(get_task_set_name, matches["domain"].unique())))
    if keys == ["task_id"] and len(domains) > 1:
        raise InputError(
            f"The given task ids occur in {format_list(domains)}, where they name different tasks. "
            "Add a domain column, or select one domain, as with --where domain=NAME."
        )
    return tasks.join(table, on=keys, how="left", maintain_order="left")


def _as_path(value: object, keyword: str) -> Path:
    if not isinstance(value, str | PathLike):
        raise InputError(f"`{keyword}` cannot be read as a path; got {describe_value(value)}.")
    return Path(value).expanduser()


def _match_keys(table: pl.DataFrame, tasks: pl.DataFrame) -> pl.DataFrame:
    domains = tasks["domain"].unique(maintain_order=True).to_list()
    references = {
        "run": tasks["run"],
        "domain": pl.Series([*domains, *map(get_task_set_name, domains)], dtype=pl.String),
        "task_id": tasks["task_id"],
    }
    # pandas and spreadsheets save the id 2 as 2.0 if they read the column as floats.
    task_id, known_ids = pl.col("task_id"), tasks["task_id"].unique().implode()
    integer_id = task_id.str.extract(_INTEGER_AS_FLOAT)
    is_misspelled = ~task_id.is_in(known_ids) & integer_id.is_in(known_ids)
    table = table.with_columns(task_id=pl.when(is_misspelled).then(integer_id).otherwise(task_id))
    return table.with_columns(
        _match_names(table[key], names) for key, names in references.items() if key in table.columns
    )


def _match_names(
    names: pl.Series, reference_names: pl.Series, *, keep_exact: bool = True
) -> pl.Series:
    """Replace each of `names` by the first of `reference_names` that is equal apart from case."""
    distinct = reference_names.drop_nulls().unique(maintain_order=True).to_list()
    by_folded_name = {normalize_name(name): name for name in reversed(distinct)}
    exact = set(distinct) if keep_exact else set()
    matches = [
        name if name is None or name in exact else by_folded_name.get(normalize_name(name), name)
        for name in names
    ]
    return pl.Series(names.name, matches, pl.String)


def _extend_to_domain_variants(table: pl.DataFrame, domains: Iterable[str]) -> pl.DataFrame:
    """Copy the rows of telecom for telecom-workflow, or the reverse, if that one has none."""
    table_domains = table["domain"].drop_nulls().unique().sort(descending=True)
    by_task_set = {get_task_set_name(name): name for name in table_domains}
    copies = (
        table.filter(domain=by_task_set[get_task_set_name(name)]).with_columns(domain=pl.lit(name))
        for name in domains
        if get_task_set_name(name) in by_task_set and name not in table_domains
    )
    return pl.concat([table, *copies])
