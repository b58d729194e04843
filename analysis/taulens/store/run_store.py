"""Load the cached tables of a set of runs, converting their files again on a cache miss."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field

import polars as pl

from taulens.core.errors import InputError
from taulens.core.hashing import compute_content_hash
from taulens.readers.sources import Source
from taulens.store.blocks import Blocks
from taulens.store.cache import (
    TABLE_GROUPS,
    Cache,
    CacheEntry,
    FileSignature,
    TableGroup,
    get_content_hash,
    get_file_key,
)
from taulens.store.frames import concatenate_parquet, decode_table, encode_parquet
from taulens.store.ingest import ingest_sources
from taulens.store.schema import CACHED_SCORE_TABLES, CONVERSATION_TABLES, Table

_RUNS_PER_BATCH = 500


@dataclass(frozen=True)
class RunStore:
    sources: dict[str, Source]
    """By run key: the file key, with a numeric suffix for any further run in the file."""
    cache: Cache
    executor: Executor | None = None
    headers: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The `RunRow` of each run, including duplicates and shards."""

    def load_scores(self, keys: Iterable[str]) -> dict[Table, Blocks]:
        """Return the score tables of the files of the runs `keys`, as input to `decode_table`."""
        entries = self._load_entries(keys, "scores").values()
        return {table: _merge_blocks(table, entries) for table in CACHED_SCORE_TABLES}

    def load_conversation_files(self, keys: Iterable[str]) -> dict[Table, list[str]]:
        """Return the Parquet paths of each table. Small runs are combined into shared files."""
        entries = self._load_entries(sorted(keys), "conversations")
        if small_entries := {key: entry for key, entry in entries.items() if entry.blocks}:
            shared_key = hashlib.sha256(" ".join(small_entries).encode()).hexdigest()
            if not self.cache.has(shared_key, ["conversations"]):
                parquet = dict(_iter_parquet_tables(small_entries.values()))
                self.cache.put(shared_key, "conversations", {}, parquet)
            entries[shared_key] = self._require_entry(shared_key, "conversations")
        return {
            table: [
                self.cache.get_parquet_path(file_key, table.name)
                for file_key, entry in entries.items()
                if table.name in entry.parquet
            ]
            for table in CONVERSATION_TABLES
        }

    def _load_entries(self, keys: Iterable[str], group: TableGroup) -> dict[str, CacheEntry]:
        """Return the entry of each file, and raise if a file has changed since it was loaded."""
        cached = {key: self.cache.get(key, group) for key in dict.fromkeys(map(get_file_key, keys))}
        missing = {self.sources[key]: key for key, entry in cached.items() if not entry}
        groups = TABLE_GROUPS[: TABLE_GROUPS.index(group) + 1]
        outcomes = ingest_sources(
            list(missing), groups, self.cache, self.executor, protected_keys=cached
        )
        for source, outcome in outcomes.items():
            if isinstance(outcome, InputError):
                raise outcome
            if outcome != missing[source]:
                raise build_changed_file_error(source)
        return {key: entry or self._require_entry(key, group) for key, entry in cached.items()}

    def _require_entry(self, file_key: str, group: TableGroup) -> CacheEntry:
        if entry := self.cache.get(file_key, group):
            return entry
        raise self.cache.build_corruption_error("a newly written entry is missing")

    def verify_hashes(self, hashes: dict[Source, str]) -> None:
        """Hash each source again, ignoring its file signature, and raise on a mismatch."""
        with ThreadPoolExecutor() as executor:
            actual_hashes = executor.map(lambda source: compute_content_hash(source.files), hashes)
            for (source, file_key), actual_hash in zip(hashes.items(), actual_hashes, strict=True):
                if actual_hash != get_content_hash(file_key):
                    self.cache.invalidate_hash(
                        FileSignature.from_files(source.files, source.column_map)
                    )
                    raise build_changed_file_error(source)


def _merge_blocks(table: Table, entries: Iterable[CacheEntry]) -> Blocks:
    return {
        key: block for entry in entries for key, block in entry.blocks.get(table.name, {}).items()
    }


def _iter_parquet_tables(entries: Collection[CacheEntry]) -> Iterator[tuple[str, bytes]]:
    for table in CONVERSATION_TABLES:
        blocks = _merge_blocks(table, entries)
        keys = list(blocks)
        batches = [
            keys[start : start + _RUNS_PER_BATCH] for start in range(0, len(keys), _RUNS_PER_BATCH)
        ]
        if batches:
            yield (
                table.name,
                concatenate_parquet(
                    [encode_parquet(decode_table(table, blocks, batch)) for batch in batches]
                ),
            )


def build_changed_file_error(source: Source) -> InputError:
    return InputError(f"{source.path}: the run has changed since it was loaded. Load it again.")
