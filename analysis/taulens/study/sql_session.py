"""The DuckDB catalog of one study, which is opened on the first query."""

import os
from functools import partial
from threading import RLock
from typing import TYPE_CHECKING

import polars as pl

from taulens.store.schema import SCORE_TABLES
lazy from taulens.store.catalog import Catalog
lazy from taulens.study.views import VIEWS

if TYPE_CHECKING:
    from taulens.study.study import Study


class SqlSession:
    """Holds no reference to its study, so that both are freed without the garbage collector."""

    def __init__(self) -> None:
        # A connection serves one thread at a time, and the builder of a view may run queries.
        self._lock = RLock()
        self._catalog: Catalog | None = None
        self._view_frames: dict[str, pl.DataFrame] = {}

    def query(self, study: Study, sql: str, parameters: object) -> pl.DataFrame:
        builders = {name: partial(self._compute_view, study, name) for name in VIEWS}
        with self._lock:
            # The cache may have been cleared since the previous query.
            if self._catalog is None or not all(map(os.path.exists, self._catalog.files)):
                self._catalog = _open_catalog(study)
            return self._catalog.query(sql, parameters, builders)

    def _compute_view(self, study: Study, name: str) -> pl.DataFrame:
        if name not in self._view_frames:
            self._view_frames[name] = VIEWS[name].compute(study)
        return self._view_frames[name]


def _open_catalog(study: Study) -> Catalog:
    frames = {table.name: getattr(study, table.name) for table in SCORE_TABLES}
    files = study.store.load_conversation_files(study.stored_keys)
    return Catalog(
        frames | {"skipped": study.skipped}, study.tables.origins, files, study.store.cache
    )
