"""Copy a tau2 environment in much less time than building it takes.

Copies share the records of large tables, and copy a record when a write first reaches it.
"""

import io
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from itertools import compress
from operator import is_not
from typing import Any

from pydantic import BaseModel

_MIN_SHARED_RECORDS = 20

type Table = dict[Any, Any]


class SharedTable(dict[Any, Any]):
    """A table whose records are those of `originals` until they are accessed for writing.

    Code can bypass it, for example with `dict(table)` or by writing in a read tool. The caller
    must therefore check afterwards that `originals` is unchanged.
    """

    __slots__ = ("originals", "record_snapshots")
    is_read_only_call = False

    def __init__(
        self, originals: Table, record_snapshots: Table, changes: Table, deleted_keys: list[Any]
    ) -> None:
        super().__init__(originals)
        self.originals, self.record_snapshots = originals, record_snapshots
        self.update(changes)
        for key in deleted_keys:
            del self[key]

    def __reduce__(self) -> tuple[Any, ...]:
        keys = self.list_changed_keys()
        deleted_keys = [key for key in keys if key not in self]
        return SharedTable, (
            self.originals,
            self.record_snapshots,
            self.select_records(keys),
            deleted_keys,
        )

    def list_changed_keys(self) -> list[Any]:
        """List the keys of the records that were copied, added or deleted."""
        originals = self.originals
        keys = list(compress(self, map(is_not, dict.values(self), map(originals.get, self))))
        if len(self) - sum(key not in originals for key in keys) < len(originals):
            keys += [key for key in originals if key not in self]
        return keys

    def select_records(self, keys: list[Any]) -> Table:
        return {key: dict.__getitem__(self, key) for key in keys if key in self}

    def __getitem__(self, key: Any) -> Any:
        record = super().__getitem__(key)
        if record is self.originals.get(key) and not SharedTable.is_read_only_call:
            if key not in self.record_snapshots:
                self.record_snapshots[key] = Snapshot(record)
            record = self[key] = self.record_snapshots[key].restore_copy()
        return record

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default

    def items(self) -> Any:
        self._copy_all_records()
        return super().items()

    def values(self) -> Any:
        self._copy_all_records()
        return super().values()

    def _copy_all_records(self) -> None:
        for key in () if SharedTable.is_read_only_call else list(self):
            self[key]


@contextmanager
def share_records(is_read_only_call: bool) -> Iterator[None]:
    """Let a read tool see the shared records, as a search would otherwise copy a whole table."""
    SharedTable.is_read_only_call = is_read_only_call
    try:
        yield
    finally:
        SharedTable.is_read_only_call = False


def list_databases(environment: Any) -> list[Any]:
    """Return the agent's database and then the user's, or only one if both sides share it."""
    toolkits = (environment.tools, environment.user_tools)
    databases = (getattr(toolkit, "db", None) for toolkit in toolkits)
    return list({id(db): db for db in databases if isinstance(db, BaseModel)}.values())


def share_large_tables(environment: Any) -> None:
    for database in list_databases(environment):
        for name, table in vars(database).items():
            if (
                type(table) is dict
                and len(table) >= _MIN_SHARED_RECORDS
                and all(isinstance(record, BaseModel) for record in table.values())
            ):
                vars(database)[name] = SharedTable(table, {}, {}, [])


def get_shared_tables(environment: Any) -> dict[tuple[int, str], SharedTable]:
    return {
        (index, name): table
        for index, database in enumerate(list_databases(environment))
        for name, table in vars(database).items()
        if isinstance(table, SharedTable)
    }


@contextmanager
def hide_equal_records(first: Any, second: Any) -> Iterator[None]:
    """Temporarily remove the records that both environments still share, to compare the rest."""
    first_tables, second_tables = get_shared_tables(first), get_shared_tables(second)
    replaced_tables = []
    for index, name in first_tables.keys() & second_tables.keys():
        pair = first_tables[index, name], second_tables[index, name]
        keys = [key for table in pair for key in table.list_changed_keys()]
        for environment, table in zip((first, second), pair, strict=True):
            fields = vars(list_databases(environment)[index])
            replaced_tables.append((fields, name, table))
            fields[name] = table.select_records(keys)
    try:
        yield
    finally:
        for fields, name, table in replaced_tables:
            fields[name] = table


class Snapshot:
    """An environment or a record, of which any number of independent copies can be restored."""

    def __init__(self, original: Any) -> None:
        tables = () if isinstance(original, BaseModel) else get_shared_tables(original).values()
        shared_ids = {id(part) for t in tables for part in (t.originals, t.record_snapshots)}
        references: list[Any] = []
        indexes: dict[int, int] = {}

        class Pickler(pickle.Pickler):
            def persistent_id(self, value: object) -> int | None:
                # A class may have been created at run time, so that it has no importable name.
                if not (
                    isinstance(value, (type, Enum))
                    or (type(value) is dict and id(value) in shared_ids)
                ):
                    return None
                if id(value) not in indexes:
                    indexes[id(value)] = len(references)
                    references.append(value)
                return indexes[id(value)]

        buffer = io.BytesIO()
        Pickler(buffer).dump(original)
        self._data, self._references = buffer.getvalue(), references

    def restore_copy(self) -> Any:
        unpickler = _Unpickler(io.BytesIO(self._data))
        unpickler.persistent_load = self._references.__getitem__
        return unpickler.load()


class _Unpickler(pickle.Unpickler):
    """Python 3.13.0 allows assigning `persistent_load` only on a subclass."""

    persistent_load: Any
