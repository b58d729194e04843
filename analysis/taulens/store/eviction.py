"""Keep the cache within its size limit. Only entries that taulens wrote are counted or removed."""

import os
import re
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from taulens.core.errors import InputError
from taulens.store.cache import SIGNATURE_DIRECTORY, get_cache_directory

DOWNLOAD_DIRECTORY = "downloads"

_DEFAULT_LIMIT_GIGABYTES = 10
_ENTRY_PATTERN = rf"[0-9a-f]{{12}}/[0-9a-f]{{64}}(\+\w+)?|{DOWNLOAD_DIRECTORY}/url-[0-9a-f]{{16}}"


class CacheUsage(NamedTuple):
    """The state of the cache.

    Attributes:
        folder: The cache directory.
        n_files: The number of entries: one per converted input file or download.
        size: Their total size in bytes.
        limit: The size in bytes above which entries are evicted.
    """

    folder: Path
    n_files: int
    size: int
    limit: int


class _EntryDirectory(NamedTuple):
    last_use_time: float
    path: Path
    size: int


def cache_usage() -> CacheUsage:
    """Measure the cache.

    Returns:
        A named tuple of the cache directory (`folder`), the number of cached input files
        (`n_files`), and their `size` and the `limit` in bytes.

    Examples:
        >>> megabytes = tl.cache_usage().size / 1e6
    """
    entries = _list_entries()
    size = sum(entry.size for entry in entries)
    return CacheUsage(get_cache_directory(), len(entries), size, _get_size_limit())


def clear_cache() -> None:
    """Delete all cached tables and downloads. Other files in the cache directory are kept."""
    _evict_to_size(0, ())
    for directory in get_cache_directory().glob(f"{'[0-9a-f]' * 12}/{SIGNATURE_DIRECTORY}"):
        shutil.rmtree(directory, ignore_errors=True)


def evict_entries(protected_keys: Collection[str]) -> None:
    """Remove the least recently used entries, except `protected_keys`, to meet the size limit."""
    _evict_to_size(_get_size_limit(), protected_keys)


def _evict_to_size(limit: int, protected_keys: Collection[str]) -> None:
    entries = sorted(_list_entries())
    excess = sum(entry.size for entry in entries) - limit
    for entry in entries:
        if (excess > 0 or not limit) and entry.path.name not in protected_keys:
            shutil.rmtree(entry.path, ignore_errors=True)
            excess -= entry.size


def _list_entries() -> list[_EntryDirectory]:
    entries = []
    for path in get_cache_directory().glob("*/*"):
        if re.fullmatch(_ENTRY_PATTERN, f"{path.parent.name}/{path.name}"):
            with suppress(OSError):  # Another process may be removing it.
                size = sum(
                    os.path.getsize(os.path.join(directory, name))
                    for directory, _, names in os.walk(path)
                    for name in names
                )
                entries.append(_EntryDirectory(path.stat().st_mtime, path, size))
    return entries


def _get_size_limit() -> int:
    value = os.environ.get("TAULENS_CACHE_GB") or _DEFAULT_LIMIT_GIGABYTES
    try:
        return int(float(value) * 1e9)
    except ValueError, OverflowError:
        raise InputError(
            f"TAULENS_CACHE_GB must be a number of gigabytes; got {value!r}."
        ) from None
