"""Run jobs in threads, in worker processes or on the caller's executor."""

import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from threading import Thread

lazy import loky
lazy from tqdm import tqdm

from taulens.core.futures import iter_completed
from taulens.core.runtime import WORKER_ENVIRONMENT, configure_worker

_MAX_THREADS = 4
_MAX_PROCESSES = 8


def get_process_count() -> int:
    return int(min(loky.cpu_count(), _MAX_PROCESSES))


def should_show_progress() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


@contextmanager
def create_executor(job_count: int, *, uses_processes: bool) -> Iterator[Executor]:
    if not uses_processes:
        threads = ThreadPoolExecutor(min(job_count, os.cpu_count() or 1, _MAX_THREADS))
        try:
            yield threads
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        return
    # Unlike multiprocessing, loky neither forks Polars' threads nor re-runs a user's script.
    with tempfile.TemporaryDirectory(prefix="taulens-") as temporary_directory:
        processes = loky.ProcessPoolExecutor(
            min(job_count, get_process_count()),
            initializer=_initialize_worker,
            # The parent owns the temporary directory, as a killed worker cannot clean up.
            env=WORKER_ENVIRONMENT | {"TMPDIR": temporary_directory},
        )
        try:
            yield processes
        except BaseException:
            processes.shutdown(kill_workers=True)
            raise
        processes.shutdown(wait=False)


def _initialize_worker() -> None:
    configure_worker()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent process handles Ctrl-C.


def iter_with_progress[T](
    futures: list[Future[T]], description: str | None, *, cancel: bool
) -> Iterator[Future[T]]:
    """Yield `futures` as they complete, with a progress bar if there is a `description`.

    With `cancel`, an early exit cancels the rest. Set it only for a caller's executor: loky's
    `kill_workers` raises on a cancelled future.
    """
    try:
        if description and should_show_progress():
            # In a notebook, an erased bar would leave an empty red box.
            leave = not sys.stderr.isatty()
            yield from tqdm(
                iter_completed(futures), description, len(futures), leave=leave, unit="job"
            )
        else:
            yield from iter_completed(futures)
    finally:
        for future in futures if cancel else ():
            future.cancel()


class DaemonThreadExecutor(Executor):
    """Runs each job in a new thread. Unlike a pool's, one that waits does not delay the exit."""

    def submit[**P, T](
        self, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Future[T]:
        future = Future[T]()

        def run_job() -> None:
            try:
                future.set_result(function(*args, **kwargs))
            except BaseException as error:
                future.set_exception(error)

        Thread(target=run_job, daemon=True).start()
        return future
