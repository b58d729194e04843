"""`load`: from paths to a study."""

import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath
from taulens.core.validation import describe_value, validate_arguments
from taulens.readers.column_map import ColumnMapArgument, parse_column_map
from taulens.store.cache import TABLE_GROUPS, Cache
from taulens.study.config import RunEntry
from taulens.study.discovery import discover_inputs
lazy from taulens.study.assemble import assemble_study
lazy from taulens.study.study import Study


@validate_arguments
def load(
    *paths: StrPath | Iterable[StrPath],
    skip_unreadable: bool = False,
    conversations: bool = False,
    tool_types: StrPath | None = None,
    rules: StrPath | None = None,
    earned: bool = False,
    labels: StrPath | Iterable[StrPath] = (),
    detectors: StrPath | Iterable[StrPath] = (),
    reference: StrPath | Iterable[StrPath] = (),
    agent: str | None = None,
    domain: str | None = None,
    column_map: ColumnMapArgument | None = None,
    executor: Executor | None = None,
    where: Mapping[str, object] | None = None,
    factor_pattern: str | None = None,
    features: StrPath | Iterable[StrPath] = (),
    where_task: str | Sequence[str] | Mapping[str, object] = (),
) -> "Study":  # noqa: UP037 (unquoted, validation would import Polars before any file is read)
    """Load runs, domain directories and submissions.

    Args:
        paths: Files, directories, glob patterns or URLs, or one `study.toml`.
        skip_unreadable: Whether to leave out an unreadable run, with a note, rather than raise.
        conversations: Whether to read messages and tool calls now rather than on first use. This
            saves a second pass, and makes them independent of later changes to the files.
        tool_types: A CSV file that states which tools change state.
        rules: A TOML file that describes the write tools of your own domains, for diagnosis.
        earned: Whether to select only the tasks that a do-nothing agent fails.
        labels: CSV files that label the simulated user's errors.
        detectors: Python or SQL files with your own detectors. Their code is run on first use.
        reference: Domain directories or release tags, which `audit` compares tasks and policies to.
        agent: The agent model of the runs that state none.
        domain: The domain of the runs that state none.
        column_map: A table's heading for each field, as in `{"reward": "score"}`.
        executor: Reads the files. Its workers must share the cache directory.
        where: Values of the columns of `runs` that select runs, as in `Study.filter`.
        factor_pattern: Reads factors from each run's path, as in `step_{step}/*`.
        features: CSV files with your own features of tasks (`task_id`), or your own metrics of
            simulations (`simulation_id`).
        where_task: Conditions that select tasks, as in `Study.filter_tasks`.

    Returns:
        The study, in which each simulation is counted once.

    Raises:
        InputError: An argument is invalid, a run is unreadable, or there is no input.

    Examples:
        >>> tl.load(study.runs["path"], where={"mode": "default"}).runs
    """
    locations = flatten_paths(*paths)
    if not locations:
        raise InputError("load: `paths` must name at least one run, directory or study.toml.")
    label_files = flatten_paths(labels, keyword="labels")
    detector_files = flatten_paths(detectors, keyword="detectors")
    feature_files = flatten_paths(features, keyword="features")
    references = flatten_paths(reference, keyword="reference")
    tool_type_files = flatten_paths([tool_types] if tool_types else [], keyword="tool_types")
    rule_files = flatten_paths([rules] if rules else [], keyword="rules")
    for keyword, value in (("column_map", column_map), ("where", where)):
        if value and not isinstance(value, Mapping):
            raise InputError(f"load: `{keyword}` must be a dict; got {describe_value(value)}.")

    cache = Cache.create_default()
    discovery = discover_inputs(
        locations,
        TABLE_GROUPS if conversations else TABLE_GROUPS[:1],
        cache,
        executor,
        skip_unreadable=skip_unreadable,
        column_map=parse_column_map(column_map),
    )
    config = discovery.config
    defaults = RunEntry(
        ".",
        agent=agent,
        domain=domain,
        factor_pattern=factor_pattern or config.factor_pattern,
        factors=config.factors,
    )
    discovery.entries.append((defaults, list(discovery.hashes)))
    discovery.feature_files += [Path(file).expanduser() for file in feature_files]
    discovery.tool_type_files += [Path(file).expanduser() for file in tool_type_files]
    discovery.rule_files += [Path(file).expanduser() for file in rule_files]
    discovery.label_files += [Path(file).expanduser() for file in label_files]
    discovery.detector_files += [Path(file).expanduser() for file in detector_files]
    discovery.references += references

    study = assemble_study(discovery, cache, executor)
    study = study.filter(**where) if where else study
    values: dict[str, Any] = dict(where_task) if isinstance(where_task, Mapping) else {}
    conditions = [where_task] if isinstance(where_task, str) else [] if values else where_task or []
    if values or conditions or config.where_task:
        study = study.filter_tasks(*config.where_task, *conditions, **values)
    return study.earned() if earned else study


def flatten_paths(*paths: StrPath | Iterable[StrPath], keyword: str = "paths") -> list[StrPath]:
    """Return the paths in one list. `keyword` names the argument if one is not a path."""
    flattened: list[StrPath] = []
    for item in paths:
        is_single = isinstance(item, str | bytes | os.PathLike) or not isinstance(item, Iterable)
        for path in [item] if is_single else item:  # type: ignore[union-attr]
            if not isinstance(path, str | os.PathLike):
                raise InputError(
                    f"`{keyword}`: expected a string or a Path; got {describe_value(path)}."
                )
            flattened.append(path)
    return flattened
