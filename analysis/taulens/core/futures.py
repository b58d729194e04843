"""Wait for futures in a way that Ctrl-C can interrupt."""

from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

_POLL_SECONDS = 0.2


def iter_completed[T](futures: Iterable[Future[T]]) -> Iterator[Future[T]]:
    """Yield `futures` as they complete.

    Polars installs a SIGINT handler that restarts an untimed wait, as that of `as_completed`.
    """
    pending = set(futures)
    while pending:
        done, pending = wait(pending, _POLL_SECONDS, FIRST_COMPLETED)
        yield from done
