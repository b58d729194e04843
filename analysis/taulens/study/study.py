"""`Study`: the loaded runs, and the ways to subset and query them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import polars as pl

from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath
from taulens.core.formatting import format_count
from taulens.core.hashing import compute_content_hash
from taulens.core.results import BUILT_IN_FACTORS
from taulens.core.validation import validate_arguments
from taulens.grading.domains import get_task_set_name
from taulens.grading.write_rules import WriteRules
from taulens.readers.raw import read_raw_run
from taulens.store.cache import get_content_hash
from taulens.store.run_store import RunStore, build_changed_file_error
from taulens.study.annotations import Annotations
from taulens.study.artifacts import Artifacts
from taulens.study.config import Config, Selector
from taulens.study.factors import list_custom_factors
from taulens.study.gold_actions import build_gold_actions
from taulens.study.provenance import Provenance
from taulens.study.run_filters import filter_runs, resolve_selector
from taulens.study.signals import attach_signals, mark_contradicted, select_earned_tasks
from taulens.study.sql_session import SqlSession
from taulens.study.tables import StudyTables
from taulens.study.tool_types import ToolTypes
lazy from taulens.study.task_filters import select_tasks

_BATCH_MESSAGES = 500_000
_MIN_SIMULATION_SIZE = 25
"""A simulation counts as at least this many messages, which also limits the rows of a batch."""


@dataclass(frozen=True)
class StudyOptions:
    config: Config
    tool_types: ToolTypes
    write_rules: dict[str, WriteRules]
    """The user's, by domain."""


@dataclass(frozen=True, repr=False, eq=False)
class Study:
    """The runs that `load` returns. `taulens.tables()` describes the columns of their tables.

    A study is immutable and can be shared between threads. Pickling it omits its `executor`.
    """

    tables: StudyTables
    provenance: Provenance
    artifacts: Artifacts
    annotations: Annotations
    store: RunStore
    options: StudyOptions
    all_task_tables: StudyTables | None = None
    """`tables` before any task was filtered out, or None if none was."""
    _session: SqlSession = field(default_factory=SqlSession, init=False)
    _batch_source: Study | None = field(default=None, init=False)
    """The study that this one is a batch of."""

    @property
    def runs(self) -> pl.DataFrame:
        return self.tables.runs

    @property
    def tasks(self) -> pl.DataFrame:
        return self.tables.tasks

    @property
    def simulations(self) -> pl.DataFrame:
        return self.tables.simulations

    @property
    def factors(self) -> list[str]:
        """The columns of `runs` that are factors: the built-in ones, then the user's own."""
        return [*BUILT_IN_FACTORS, *list_custom_factors(self.runs.columns)]

    @property
    def sweep_factors(self) -> list[str]:
        """The user's numeric factors that have three or more values in one domain and mode."""
        names = [
            n for n in list_custom_factors(self.runs.columns) if self.runs[n].dtype.is_numeric()
        ]
        counts = self.runs.group_by("domain", "mode").agg(pl.col(names).drop_nulls().n_unique())
        return [name for name in names if (counts[name] >= 3).any()]

    @property
    def notes(self) -> pl.DataFrame:
        """The `run`, `code` and `message` of each note that loading made."""
        return self.tables.notes

    @property
    def skipped(self) -> pl.DataFrame:
        """The files that were found and not used, with the reason."""
        return self.provenance.skipped

    @property
    def inputs(self) -> dict[str, str]:
        """The hash of each input, by its path relative to their common directory."""
        return self.provenance.inputs

    @property
    def submissions(self) -> Sequence[object]:
        """The leaderboard submissions and 2.0 packages among the inputs."""
        return (*self.artifacts.submissions, *self.artifacts.benchmark_packages)

    @cached_property
    def gold_actions(self) -> pl.DataFrame:
        return build_gold_actions(self.tasks, self.tables.checked_tools)

    @cached_property
    def signals(self) -> pl.DataFrame:
        """The rows of `tasks`, each with its domain, signal class and do-nothing verdict."""
        if self._batch_source:  # A run in another batch can contradict a task's class.
            return self._batch_source.signals.filter(
                pl.col("run").is_in(self.runs["run"].implode())
            )
        tasks = self.tasks.join(self.runs["run", "domain"], on="run", maintain_order="left")
        signals = attach_signals(tasks, self.options.tool_types, self.annotations.replays)
        return mark_contradicted(signals, self.simulations)

    @cached_property
    def stored_keys(self) -> set[str]:
        """The keys of the stored runs behind `runs`, duplicates and shards included."""
        return {*self.runs["sha256"], *self.tables.origins["sha256"].unique()}

    def __repr__(self) -> str:
        contents = format_count(self.simulations.height, "simulation")
        if count := len(self.artifacts.domains):
            contents += f" and {count:,} domain {'directory' if count == 1 else 'directories'}"
        return f"<Study of {format_count(self.runs.height, 'run')} with {contents}>"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"store": replace(self.store, executor=None), "_session": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _session=SqlSession())

    def attach_tool_types(self, calls: pl.DataFrame) -> pl.DataFrame:
        """Add `domain`, and `writes` (null if unknown), to a frame with `run` and a tool `name`."""
        calls = calls.join(self.runs["run", "domain"], on="run", maintain_order="left")
        return self.options.tool_types.mark(calls)

    def filter_simulations(self, keys: pl.DataFrame) -> Self:
        """Select simulations by `run` and `simulation_id`, without updating counts or notes."""
        tables = self.tables.select_rows(keys.select("run"))
        return replace(self, tables=tables.select_rows(keys.select("run", "simulation_id")))

    @validate_arguments
    def iter_batches(self, *, split_runs: bool = False) -> Iterator[Self]:
        """Yield the study in batches, in order, so that memory use does not grow with its size.

        Args:
            split_runs: Whether a batch may hold only some of a run's simulations.
        """
        size = pl.col("n_messages").fill_null(0).clip(_MIN_SIMULATION_SIZE)
        keys = self.simulations.select("run", "simulation_id", size=size)
        if keys["size"].sum() <= _BATCH_MESSAGES:
            yield self
            return
        if not split_runs:
            sizes = keys.group_by("run").agg(pl.col("size").sum())
            keys = self.runs.select("run").join(sizes, "run", "left", maintain_order="left")
        offset = pl.col("size").fill_null(0).cum_sum().shift(fill_value=0)
        for batch_keys in keys.with_columns(index=offset // _BATCH_MESSAGES).partition_by("index"):
            if split_runs:
                batch = self.filter_simulations(batch_keys)
            else:
                batch = replace(self, tables=self.tables.select_rows(batch_keys.select("run")))
            object.__setattr__(batch, "_batch_source", self)
            yield batch

    def earned(self) -> Self:
        """Select the tasks that a do-nothing agent is known to fail.

        Returns:
            A study with a note on each run that loses tasks.
        """
        return self._replace_tasks(select_earned_tasks(self.tables, self.signals))

    def filter_tasks(
        self,
        *conditions: pl.Expr | str,
        features: pl.DataFrame | StrPath | None = None,
        **values: object,
    ) -> Self:
        """Select the tasks that meet every condition.

        Args:
            conditions: Polars expressions on the columns of the view `task_features`, or text
                such as `issues>=3`, `task_id!=airline/3,airline/7` or `task_id=@ids.txt`.
            features: A frame or a CSV file with further features, as in `difficulty`.
            values: One value, or a list of values, for each feature or for `task_id`.

        Returns:
            A study of the runs that have such tasks. Those that lose tasks are marked as subsets.

        Examples:
            >>> tl.summary(study.filter_tasks("user_actions>=3", domain="broadband"))
        """
        return self._replace_tasks(select_tasks(self, conditions, values, features))

    def _replace_tasks(self, tables: StudyTables) -> Self:
        return replace(self, tables=tables, all_task_tables=self.all_task_tables or self.tables)

    def restore_tasks(self) -> Self:
        """Return the same runs with the tasks that `filter_tasks` and `earned` removed."""
        if self.all_task_tables is None:
            return self
        tables = self.all_task_tables.select_rows(self.runs.select("run"))
        return replace(self, tables=tables, all_task_tables=None)

    def filter(self, *conditions: pl.Expr, **values: object) -> Self:
        """Select the runs that meet every condition.

        Args:
            conditions: Polars expressions on the columns of `runs`.
            values: One value, or a list of values, for each column. `agent` matches the full or
                the short name of a model.

        Returns:
            A study of the matching runs. If there is none, `InputError` is raised.

        Examples:
            >>> study.filter(pl.col("n_recorded") > 10, mode=["default", "solo"]).runs
        """
        runs = filter_runs(self.runs, conditions, values)
        is_selected = pl.col("run").is_in(runs["run"].to_list())
        tables = self.tables.map_frames(lambda frame: frame.filter(is_selected))
        names = set(map(get_task_set_name, runs["domain"]))
        domains = tuple(
            domain for domain in self.artifacts.domains if get_task_set_name(domain.name) in names
        )
        return replace(self, tables=tables, artifacts=replace(self.artifacts, domains=domains))

    def select(self, selector: Selector) -> Self:
        """Select runs as a comparison in `study.toml` does.

        Args:
            selector: A run's label, an agent's name, or a dict of values as for `filter`.

        Returns:
            A study of the matching runs.
        """
        return self.filter(**resolve_selector(self.runs, selector))

    @validate_arguments
    def sql(self, query: str, parameters: object = None) -> pl.DataFrame:
        """Query the tables and views that `taulens.tables()` lists.

        Args:
            query: DuckDB SQL. A view such as `task_scores` is computed on first use.
            parameters: A list of values for `?`, or a dict of values for `$name`.

        Returns:
            The result of the last statement.

        Examples:
            >>> study.sql("select run, avg(score) from task_scores where k = ? group by run", [1])
        """
        if self.runs.is_empty():
            raise InputError("The study has no runs to query.")
        return self._session.query(self, query, parameters)

    @validate_arguments
    def raw(self, run: str, simulation_id: str | None = None) -> dict[str, Any]:
        """Read a run from its file, with every key that the tables omit, but no credentials.

        Args:
            run: The run's label.
            simulation_id: The id of one simulation to return instead of the run.

        Returns:
            The parsed JSON.
        """
        key, position = self.filter(run=run).runs["sha256"].item(), None
        if simulation_id is not None:
            origin = self.tables.origins.filter("kept", run=run, simulation_id=simulation_id)
            if origin.is_empty():
                raise InputError(f"{run} has no simulation with simulation_id={simulation_id!r}.")
            key, position = origin["sha256", "position"].row(0)
        source = self.store.sources[key]
        if compute_content_hash(source.files) != get_content_hash(key):
            raise build_changed_file_error(source)
        content = read_raw_run(source, self.store.headers.filter(sha256=key)["member"].item())
        if position is not None and not content["simulations"]:
            raise InputError(f"{source.path} has no separate record of a simulation.")
        return content if position is None else dict(content["simulations"][position])
