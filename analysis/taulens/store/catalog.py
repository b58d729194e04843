"""A DuckDB database whose views are the study's tables."""

import glob
import re
import uuid
from collections.abc import Callable, Mapping, Sequence

import duckdb
import polars as pl

from taulens.core.errors import InputError
from taulens.store.cache import Cache
from taulens.store.columns import build_empty_table, get_column_descriptions
from taulens.store.schema import CONVERSATION_TABLES, REVIEWS, Table

type ViewBuilders = Mapping[str, Callable[[], pl.DataFrame]]

# A review may be stored only in a duplicate of the simulation, such as results_reviewed.json.
_BEST_REVIEW = """
qualify row_number() over (
    partition by run, simulation_id, scope order by valid desc, kept desc, sha256, position
) = 1
"""

# Computed views are last in the search path, so that a user's table of the same name hides them.
_SETUP = """
set python_enable_replacements = false;
create schema computed;
set search_path = 'main,computed';
"""

# Only DuckDB's binder knows whether a name is a CTE, an alias or a user's table, and its
# `get_table_names` rejects parameters and `using`. `with t as (from t)` raises the second.
_UNRESOLVED_NAME = re.compile(
    r'Catalog Error: Table with name (\w+) does not|Binder Error: Circular reference to CTE "(\w+)"'
)


class Catalog:
    """One connection, which callers must not use from two threads at once."""

    def __init__(
        self,
        frames: Mapping[str, pl.DataFrame],
        origins: pl.DataFrame,
        files: Mapping[Table, Sequence[str]],
        cache: Cache,
    ):
        """Create a view of each frame, and of each conversation table.

        Args:
            frames: The in-memory tables, by name.
            origins: Maps each stored simulation (`sha256`, `position`) to its keys in the study
                (`run`, `simulation_id`, `task_id`). `kept` is false for a duplicate.
            files: The Parquet files of each conversation table.
            cache: The cache that holds `files`.
        """
        spill_directory = cache.root / f"spill-{uuid.uuid4().hex}"  # DuckDB creates it on demand.
        self._connection = duckdb.connect(
            config={"autoinstall_known_extensions": False, "temp_directory": str(spill_directory)}
        )
        self._connection.sql(_SETUP)
        for name, frame in {**frames, "_origins": origins}.items():
            self._register_frame(name, frame)
        self.files = [file for table_files in files.values() for file in table_files]
        for table in CONVERSATION_TABLES:
            try:
                self._create_conversation_view(table, files[table])
            except duckdb.Error as error:
                raise cache.build_corruption_error(error) from None

    def query(self, sql: str, parameters: object, builders: ViewBuilders) -> pl.DataFrame:
        """Run the statements in `sql`, and return the result of the last.

        Args:
            sql: One or more statements.
            parameters: The values of the last statement's placeholders.
            builders: Computes each view that a statement refers to and that does not exist yet.
        """
        frame = None
        try:
            statements = self._connection.extract_statements(sql)
        except duckdb.Error as error:
            raise _build_query_error(error) from None
        # Each is retried separately, so that no statement takes effect twice.
        for number, statement in enumerate(statements, 1):
            is_last = number == len(statements)
            frame = self._run_statement(statement, parameters if is_last else None, builders)
        if frame is None:
            raise InputError("The query returns no table: it must end with a SELECT statement.")
        return frame

    def _run_statement(
        self, statement: duckdb.Statement, parameters: object, builders: ViewBuilders
    ) -> pl.DataFrame | None:
        pending = dict(builders)
        while True:
            try:
                result = self._connection.sql(statement, params=parameters)
                return None if result is None else _cast_decimals(result.pl())
            except (duckdb.Error, pl.exceptions.PolarsError) as error:
                match = _UNRESOLVED_NAME.match(str(error))
                name = (match[1] or match[2]).lower() if match else ""
                if name not in pending:
                    raise _build_query_error(error) from None
            self._register_frame(f"_{name}", pending.pop(name)())
            self._connection.sql(f"create or replace view memory.computed.{name} as from _{name}")

    def _register_frame(self, name: str, frame: pl.DataFrame) -> None:
        self._connection.register(name, frame.to_arrow(compat_level=pl.CompatLevel.newest()))

    def _create_conversation_view(self, table: Table, files: Sequence[str]) -> None:
        if files:
            # DuckDB treats every path as a glob pattern, and any key=value in it as a partition.
            escaped = [glob.escape(file) for file in files]
            self._connection.read_parquet(escaped, hive_partitioning=False).create_view(
                f"_{table.name}"
            )
        else:
            self._connection.register(f"_{table.name}", build_empty_table(table).to_arrow())
        self._connection.sql(
            f"""
            create view {table.name} as
            select {", ".join(f'"{column}"' for column in get_column_descriptions(table))}
            from _{table.name} join _origins using (sha256, position)
            {_BEST_REVIEW if table is REVIEWS else "where kept"}
            """
        )


def _cast_decimals(frame: pl.DataFrame) -> pl.DataFrame:
    """Convert decimals, which is how DuckDB's 128-bit integer sums arrive, to native numbers."""
    return frame.cast(
        {
            name: pl.Float64 if dtype.scale else pl.Int64
            for name, dtype in frame.schema.items()
            if isinstance(dtype, pl.Decimal)
        }
    )


def _build_query_error(error: Exception) -> InputError:
    return InputError(f"The query failed. {error}")
