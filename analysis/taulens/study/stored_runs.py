"""The rows of a study's runs as their files hold them, before deduplication and merging."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from taulens.store import schema
from taulens.store.frames import decode_table
from taulens.study.study import Study


class StoredRuns(NamedTuple):
    """Everything is keyed by the run's `sha256`, in the order of discovery."""

    paths: dict[str, Path]
    headers: pl.DataFrame
    tasks: pl.DataFrame
    simulations: pl.DataFrame


def load_stored_runs(study: Study) -> StoredRuns:
    """Read the runs behind `study` from the cache, copies and shards included."""
    store, keys = study.store, study.stored_keys
    paths = {key: source.path for key, source in store.sources.items() if key in keys}
    blocks = store.load_scores(paths)
    return StoredRuns(
        paths,
        store.headers.filter(pl.col("sha256").is_in(list(paths))),
        decode_table(schema.TASKS, blocks[schema.TASKS], paths),
        decode_table(schema.SIMULATIONS, blocks[schema.SIMULATIONS], paths),
    )
