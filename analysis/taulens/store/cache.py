"""The content-addressed cache: one directory per input file, safe to delete at any time."""

import hashlib
import os
import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, Self

import msgspec
import platformdirs

from taulens.core.errors import TaulensError
from taulens.core.filesystem import write_atomically
from taulens.core.hashing import compute_content_hash
from taulens.readers.column_map import ColumnMap
from taulens.store.blocks import Blocks

SIGNATURE_DIRECTORY = "stamps"
"""Maps each `FileSignature` to a file key, so that an unchanged file is not hashed again."""

# Some file systems have 2-second timestamps, so a newer file could change and keep its signature.
_TIMESTAMP_RESOLUTION_NS = 2_000_000_000

TableGroup = Literal["scores", "conversations"]
TABLE_GROUPS: tuple[TableGroup, ...] = ("scores", "conversations")


class CacheEntry(msgspec.Struct):
    """One group of a file's tables. A table without rows is absent."""

    blocks: dict[str, Blocks]
    """The packed rows, by table name."""
    parquet: dict[str, bytes]
    """The checksum of each table that is stored as a Parquet file instead."""


class CacheError(TaulensError):
    """The cache cannot be read or written. The input files are not the cause."""


@dataclass(frozen=True)
class FileSignature:
    """A digest of the `stat` results of a run's files. Any write changes it."""

    key: str
    size: int
    is_stable: bool
    """Whether the last change is older than the file system's timestamp resolution."""

    @classmethod
    def from_files(cls, files: Sequence[Path], column_map: ColumnMap) -> Self:
        stats = [file.stat() for file in files]
        metadata = [(s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats]
        return cls(
            key=hashlib.sha256(ascii((files, metadata, column_map)).encode()).hexdigest(),
            size=sum(s.st_size for s in stats),
            is_stable=time.time_ns() - max(s.st_ctime_ns for s in stats) > _TIMESTAMP_RESOLUTION_NS,
        )


def get_cache_directory() -> Path:
    directory = os.environ.get("TAULENS_CACHE") or platformdirs.user_cache_dir("taulens")
    return Path(directory).expanduser().absolute()


@dataclass(frozen=True)
class Cache:
    root: Path

    @classmethod
    def create_default(cls) -> Self:
        return cls(get_cache_directory() / _compute_code_version())

    def get(self, file_key: str, group: TableGroup) -> CacheEntry | None:
        """Return the entry, or None if any of its files is missing or corrupt."""
        try:
            record = _read_bytes(f"{self.root}/{file_key}/{group}")
            if record[:4] != _compute_checksum(content := record[4:]):
                return None
            entry = msgspec.msgpack.decode(content, type=CacheEntry)
            for table, checksum in entry.parquet.items():
                path = self.get_parquet_path(file_key, table)
                if checksum != _compute_checksum(_read_bytes(path)):
                    return None
        except OSError, msgspec.DecodeError:
            return None
        return entry

    def has(self, file_key: str, groups: Sequence[TableGroup]) -> bool:
        with suppress(OSError):  # Eviction orders entries by this timestamp.
            os.utime(f"{self.root}/{file_key}")
        return all(self.get(file_key, group) for group in groups)

    def put(
        self,
        file_key: str,
        group: TableGroup,
        blocks: dict[str, Blocks],
        parquet: Mapping[str, bytes],
    ) -> None:
        entry = CacheEntry(
            blocks, {table: _compute_checksum(data) for table, data in parquet.items()}
        )
        content = msgspec.msgpack.encode(entry)
        files = {f"{table}.parquet": data for table, data in parquet.items()}
        self.write(file_key, files | {group: _compute_checksum(content) + content})

    def get_parquet_path(self, file_key: str, table: str) -> str:
        return f"{self.root}/{file_key}/{table}.parquet"

    def get_cached_hash(self, signature: FileSignature) -> str | None:
        """Return the file key that was recorded for `signature`, if any."""
        try:
            record = _read_bytes(f"{self.root}/{SIGNATURE_DIRECTORY}/{signature.key}").decode()
            file_key, _, recorded_signature = record.partition(" ")
            return file_key if recorded_signature == signature.key else None
        except OSError, ValueError:
            return None

    def set_cached_hash(self, signature: FileSignature, file_key: str) -> None:
        if signature.is_stable:
            with suppress(CacheError):
                self.write(
                    SIGNATURE_DIRECTORY, {signature.key: f"{file_key} {signature.key}".encode()}
                )

    def invalidate_hash(self, signature: FileSignature) -> None:
        (self.root / SIGNATURE_DIRECTORY / signature.key).unlink(missing_ok=True)

    def build_corruption_error(self, cause: object) -> CacheError:
        return CacheError(f"{self.root}: the cache was modified while in use ({cause}). Try again.")

    def write(self, directory: str, files: Mapping[str, bytes]) -> None:
        """Write each of `files` atomically, in the subdirectory `directory` of the cache."""
        try:
            # Conversations may be private, and the cache may be in a shared directory.
            os.makedirs(self.root, mode=0o700, exist_ok=True)
            (self.root / directory).mkdir(exist_ok=True)
            for name, content in files.items():
                with write_atomically(self.root / directory / name) as temporary_path:
                    temporary_path.write_bytes(content)
        except OSError as error:
            raise CacheError(
                f"{self.root.parent}: cannot write the cache ({error.strerror or error}). "
                "Set TAULENS_CACHE to a writable directory with free space."
            ) from None


def build_file_key(sha256: str, column_map: ColumnMap) -> str:
    """Return the cache key of a file. A table's runs depend on `column_map` too."""
    suffix = hashlib.sha256(ascii(column_map).encode()).hexdigest()[:8]
    return f"{sha256}+{suffix}" if column_map else sha256


def get_file_key(run_key: str) -> str:
    return run_key.partition("-")[0]


def get_run_index(run_key: str) -> int:
    """Return the index of a run among those of its file."""
    return int(run_key.partition("-")[2] or 0)


def get_content_hash(key: str) -> str:
    """Return the SHA-256 of the file behind a file key or a run key."""
    return get_file_key(key).partition("+")[0]


def _compute_checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def _read_bytes(path: str) -> bytes:
    with open(path, "rb", buffering=0) as stream:
        return stream.readall()


@cache
def _compute_code_version() -> str:
    """Hash the code that produces cached rows, so that an upgrade never reads stale ones."""
    package = Path(__file__).parents[1]
    patterns = ("core/struct_frames.py", "grading/*.py", "readers/*.py", "store/*.py")
    files = [file for pattern in patterns for file in package.glob(pattern)]
    return compute_content_hash(sorted(files))[:12]
