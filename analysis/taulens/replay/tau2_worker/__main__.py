"""Answer replay requests, one JSON object per line, on standard input and output.

The first line written describes tau2. For each request, the worker writes the index of every case
before it starts that case, and then the response. If it exits, the last index names the cause.
"""

import faulthandler
import gc
import hashlib
import json
import os
import platform
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, TextIO

from .isolation import describe_error, install_model_stub, restrict_process

_SETUP_TIMEOUT_SECONDS = 300
_GC_THRESHOLD = 200_000
"""With the default, the collector scans tau2's modules and databases many times."""


def serve_requests(output: TextIO) -> None:
    def write_line(value: Any, timeout: float | None = None) -> None:
        # Unlike a signal handler, this watchdog also ends a call that holds the GIL.
        if timeout:
            faulthandler.dump_traceback_later(timeout, exit=True)
        else:
            faulthandler.cancel_dump_traceback_later()
        print(json.dumps(value), file=output, flush=True)

    faulthandler.dump_traceback_later(_SETUP_TIMEOUT_SECONDS, exit=True)
    try:
        description = _import_tau2()
    except Exception as error:
        return write_line({"error": describe_error(error)})
    from .evaluation import evaluate_request

    write_line(description)
    for line in sys.stdin.buffer:
        request = json.loads(line)

        def start_case(index: int | None, timeout: float = request["timeout"]) -> None:
            write_line(index, _SETUP_TIMEOUT_SECONDS if index is None else timeout)

        write_line(evaluate_request(request, start_case))
    return None


def _import_tau2() -> dict[str, str]:
    """Import tau2, and identify it by its source, as several releases state the same version."""
    install_model_stub()
    with restrict_process():
        import_module("loguru").logger.remove()
        registry = import_module("tau2.registry")
        import_module("loguru").logger.remove()
    root = Path(registry.__file__ or "").parent
    digest = hashlib.sha256()
    for file in sorted(root.rglob("*.py"), key=Path.as_posix):
        digest.update(file.read_bytes())
    return {"python": platform.python_version(), "source_hash": digest.hexdigest()}


if __name__ == "__main__":
    # Anything that tau2 or a tool prints must not reach the protocol's stream.
    protocol_stream = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)
    gc.set_threshold(_GC_THRESHOLD)
    serve_requests(protocol_stream)
    os._exit(0)  # Collecting tau2's objects would take longer than a small replay.
