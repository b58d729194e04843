"""Convert many files into the cache, in threads or, for large inputs, in worker processes."""

from collections.abc import Collection, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from importlib import import_module

from taulens.core.errors import InputError, TaulensError
from taulens.core.executors import create_executor, iter_with_progress
from taulens.readers.sources import Source
from taulens.store.cache import Cache, FileSignature, TableGroup
from taulens.store.eviction import evict_entries
lazy from taulens.store.convert import convert_source

# Below this input size, starting worker processes takes longer than the conversion.
_PROCESS_POOL_MIN_BYTES = 100_000_000
_FILE_OVERHEAD_BYTES = 500_000
"""The fixed cost of converting one file, as the number of bytes that would take as long."""
_MAX_JOBS = 200


def ingest_sources(
    sources: Sequence[Source],
    groups: Sequence[TableGroup],
    cache: Cache,
    executor: Executor | None = None,
    protected_keys: Collection[str] = (),
) -> dict[Source, str | InputError]:
    """Ensure that the tables in `groups` are cached for each source.

    Eviction skips the entries of `sources` and of `protected_keys`.

    Returns:
        For each source, its file key or the error that prevented its conversion.
    """
    outcomes: dict[Source, str | InputError] = {}
    pending_sizes: dict[Source, int] = {}
    for source in sources:
        pending_sizes[source] = 0
        with suppress(OSError):  # The conversion raises the same error, and reports it.
            signature = FileSignature.from_files(source.files, source.column_map)
            pending_sizes[source] = signature.size
            if (file_key := cache.get_cached_hash(signature)) and cache.has(file_key, groups):
                outcomes[source] = file_key
                del pending_sizes[source]
    if pending_sizes:
        total_size = sum(pending_sizes.values()) + _FILE_OVERHEAD_BYTES * len(pending_sizes)
        is_large_input = total_size > _PROCESS_POOL_MIN_BYTES
        queue = sorted(pending_sizes, key=pending_sizes.__getitem__, reverse=True)
        job_size = 1 + len(queue) // _MAX_JOBS
        jobs = [queue[start : start + job_size] for start in range(0, len(queue), job_size)]
        # Truncating a memory-mapped file kills its reader, so large files are read in processes.
        context = (
            nullcontext(executor)
            if executor
            else create_executor(len(jobs), uses_processes=is_large_input)
        )
        with context as workers:
            futures = {workers.submit(_convert_sources, job, groups, cache): job for job in jobs}
            if is_large_input:
                _preload_libraries()
            for future in iter_with_progress(
                list(futures), "Reading" if is_large_input else None, cancel=executor is not None
            ):
                try:
                    outcomes |= zip(futures[future], future.result(), strict=True)
                except BrokenExecutor:
                    raise TaulensError(
                        f"Reading {futures[future][0].path} or a concurrently read file "
                        "terminated a worker process. Memory ran out, or a file was truncated."
                    ) from None
        evict_entries(
            {outcome for outcome in outcomes.values() if isinstance(outcome, str)}
            | {source.files[0].parent.name for source in sources}  # The keys of downloads.
            | set(protected_keys)
        )
    return {source: outcomes[source] for source in sources}


def _preload_libraries() -> None:
    """Import what the analyses need while this process waits for the workers."""
    # Polars panics if a signal handler raises during its import, and only the main thread runs one.
    with ThreadPoolExecutor(1) as executor:
        list(executor.map(import_module, ("polars", "scipy.special")))


def _convert_sources(
    sources: list[Source], groups: Sequence[TableGroup], cache: Cache
) -> list[str | InputError]:
    outcomes: list[str | InputError] = []
    for source in sources:
        try:
            outcomes.append(convert_source(source, groups, cache))
        except InputError as error:
            outcomes.append(type(error)(str(error)))  # Its traceback would retain the file.
        except OSError as error:
            outcomes.append(InputError(f"{source.path}: cannot be read ({error.strerror})."))
        except MemoryError:
            outcomes.append(InputError(f"{source.path}: there is not enough memory to read it."))
        except RecursionError:
            outcomes.append(InputError(f"{source.path}: the JSON is nested too deeply to read."))
    return outcomes
