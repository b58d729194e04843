"""Settings of the interpreter and of libraries that change speed, but no result.

They apply only to processes that taulens starts, never to a program that imports it. Each gain is
the median time saved on the paper's 26 runs, on two cores, against omitting that setting alone.
"""

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import LazyLoader

_GC_THRESHOLD = 200_000

WORKER_ENVIRONMENT = {
    # The workers already use every core: 4% of a first `sql`.
    "POLARS_MAX_THREADS": "1",
    # glibc reuses one file's memory for the next: 7% of a first `summary`.
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}


class _LazyNumpyFinder:
    """Executes two NumPy submodules on first use. SciPy's import refers to both, unused."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        if name not in ("numpy.testing", "numpy.f2py"):
            return None
        if (spec := PathFinder.find_spec(name, path)) and spec.loader:
            spec.loader = LazyLoader(spec.loader)
        return spec


@contextmanager
def configure_command() -> Iterator[None]:
    # The collector would scan imported modules many times: 11% of a repeated `summary`.
    gc.set_threshold(_GC_THRESHOLD)
    # Idle OpenBLAS threads would spin on a core: 11% of a repeated `summary`.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    sys.meta_path.insert(0, _LazyNumpyFinder())  # 16% of a repeated `summary`.
    _block_import("rfc3987_syntax")  # An optional validator of jsonschema: 0.8 s of a report.
    # After a signal, loky's tracker process can report a semaphore that is already removed.
    sys.warnoptions.append("ignore:resource_tracker:UserWarning")
    try:
        yield
    finally:
        gc.freeze()  # Skips the collection at exit: 21% of a repeated `summary`.


def configure_worker() -> None:
    gc.set_threshold(_GC_THRESHOLD)  # Decoded messages have no cycles: 9% of a first `sql`.


def configure_kernel() -> None:
    sys.meta_path.insert(0, _LazyNumpyFinder())  # 0.2 s for each kernel.
    _block_import("debugpy")  # No debugger can attach to a report: 0.2 s for each kernel.


def _block_import(module_name: str) -> None:
    sys.modules.setdefault(module_name, None)  # type: ignore[arg-type]
