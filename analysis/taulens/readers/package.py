"""Read an episode package's bundles, inventories and budget rows, without extracting files."""

import hashlib
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
from msgspec import Struct

from taulens.core.errors import InputError
from taulens.readers.python_json import decode_json
from taulens.readers.tables import read_bytes


class Member(Struct, frozen=True):
    """A file of a bundle, as the archive holds it or as an inventory lists it."""

    path: str
    sha256: str | None = None
    size: int | None = None
    executable: bool | None = None


class _Inventory(Struct):
    files: list[Member] = []
    members: list[Member] = []


def read_inventory(path: Path) -> list[Member]:
    content: list[Member] | _Inventory = decode_json(
        read_bytes(path),
        list[Member] | _Inventory,  # type: ignore[arg-type]
        path,
    )
    members = content.files + content.members if isinstance(content, _Inventory) else content
    if not members:
        raise InputError(f"{path}: the inventory lists no member under `files` or `members`.")
    return members


def hash_bundle_members(path: Path) -> Iterator[Member]:
    """Stream the archive at `path` and hash each member. A link or a device has no hash."""
    try:
        with tarfile.open(path, "r|gz") as archive:
            for entry in archive:
                if not entry.isdir():
                    stream: Any = archive.extractfile(entry) if entry.isfile() else None
                    digest = stream and hashlib.file_digest(stream, "sha256").hexdigest()
                    yield Member(entry.name, digest, entry.size, bool(entry.mode & 0o111))
    except (tarfile.TarError, OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: invalid or truncated tar.gz archive ({error}).") from None


def read_budget_rows(package: Path) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield each row's file, and its `execution_budget` merged with `task_id` and `domain`."""
    for path in sorted(package.rglob("*.parquet")):
        try:
            table = pl.scan_parquet(path, glob=False, hive_partitioning=False)
            if "execution_budget" not in table.collect_schema():
                continue
            for row in table.select("^(execution_budget|task_id|domain)$").collect().to_dicts():
                budget = row.pop("execution_budget") or {}
                yield (
                    path,
                    row | (msgspec.json.decode(budget) if isinstance(budget, str) else budget),
                )
        except (pl.exceptions.PolarsError, msgspec.DecodeError, TypeError, OSError) as error:
            raise InputError(f"{path}: its execution_budget cannot be read ({error}).") from None
