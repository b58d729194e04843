"""Exit through cleanup, and without a traceback, on a signal or a failed write."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from taulens.commands.output import print_message
from taulens.core.errors import TaulensError

_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, n)]


@contextmanager
def handle_termination() -> Iterator[None]:
    """Exit with 128 plus the signal's number after a signal, and with 2 after a known error."""
    received: list[int] = []

    def raise_exit(number: int, _: object) -> None:
        if not received:  # A second signal must not interrupt the cleanup.
            received.append(number)
            raise SystemExit(128 + number)

    for number in _SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            signal.signal(number, raise_exit)
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except BaseException as error:
        if received:  # DuckDB and Polars replace an exception that interrupts them.
            sys.exit(128 + received[0])
        if not isinstance(error, TaulensError | OSError):
            raise
        with suppress(OSError):
            print_message(_describe_error(error))
        # The interpreter would fail again when it flushes standard output at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(2)


def _describe_error(error: TaulensError | OSError) -> str | None:
    if isinstance(error, BrokenPipeError):
        return None
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'Cannot write the output'}: {error.strerror}."
    return str(error)
