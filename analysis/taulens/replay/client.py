"""Start the worker under the user's interpreter, and exchange requests with it."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct

from taulens.core.errors import InputError
from taulens.readers.python_json import decode_json

type Call = tuple[str, str, dict[str, Any], str | None]
"""The requestor, the tool, its arguments, and the stored result if it can be compared."""

# This syntax is valid in any Python 3, so that an old one reports its version.
_BOOTSTRAP = """
import sys
if sys.version_info < (3, 12):
    sys.exit("it is Python %d.%d, and 3.12 or later is required" % sys.version_info[:2])
sys.path[:] = [path for path in sys.path if path] + [sys.argv[1]]
import runpy
runpy.run_module("tau2_worker", run_name="__main__", alter_sys=True)
"""
_WATCHDOG_PREFIX = "Timeout ("


class Case(Struct):
    task: int = 0
    """An index into the request's tasks."""
    calls: list[Call] | None = None
    """None for an agent that does nothing after the task's scripted messages."""
    is_solo: bool = False
    stored_verdicts: list[bool | None] = []
    """That of the database, and then that of each assertion."""


class CaseResult(Struct):
    error: str | None = None
    db_match: bool = False
    assertions_met: list[bool] = []
    differences: list[tuple[str, str | None, str | None]] = []
    failing_gold_steps: list[int] = []
    result_count: int = 0
    mismatches: list[tuple[int, str, str | None, str | None, bool]] = []
    """The call's index, the path, the stored and replayed values, and whether both are errors."""


class Response(Struct):
    tool_types: dict[str, bool]
    results: list[CaseResult]


class WorkerClient:
    """Owns one worker process at a time, and replaces it after a timeout or a crash."""

    def __init__(self, python: str, timeout: float) -> None:
        self._python, self._timeout = python, timeout
        self._process: subprocess.Popen[bytes] | None = None
        self.tau2: dict[str, str] = {}
        """Identifies the worker's tau2, once it has answered."""

    def __enter__(self) -> Self:
        self._start_worker()  # It imports tau2 while the caller reads the first run.
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_worker(wait_seconds=0)

    def evaluate_cases(
        self, environment: dict[str, Any], tasks: list[str], cases: list[Case]
    ) -> Response:
        """Return a result for each case. One that ends the worker gets an `error`."""
        pending, failures = list(range(len(cases))), dict[int, CaseResult]()
        while pending:
            request = {"environment": environment, "tasks": tasks, "timeout": self._timeout}
            reply = self._send_request(request | {"cases": [cases[index] for index in pending]})
            if isinstance(reply, Response):
                results = dict(zip(pending, reply.results, strict=True)) | failures
                return Response(reply.tool_types, [results[index] for index in range(len(cases))])
            reason = self._stop_worker()
            for index in pending if reply is None else [pending[reply]]:
                failures[index] = CaseResult(error=reason)
            pending = [index for index in pending if index not in failures]
        return Response({}, [failures[index] for index in range(len(cases))])

    def _send_request(self, request: dict[str, Any]) -> Response | int | None:
        """Return the response or, if the worker exits, the index of the case that it was on."""
        process = self._process or self._start_worker()
        assert process.stdin
        assert process.stdout
        if not self._is_ready:
            self._read_description(process.stdout.readline())
        with suppress(BrokenPipeError):
            process.stdin.write(msgspec.json.encode(request) + b"\n")
            process.stdin.flush()
        index = None
        for line in process.stdout:
            if not line.endswith(b"\n"):
                break
            if line.startswith(b"{"):
                return decode_json(line, Response, "The replay worker's response")
            index = msgspec.json.decode(line)
        return index

    def _start_worker(self) -> subprocess.Popen[bytes]:
        self._log, self._is_ready = tempfile.TemporaryFile(), False  # noqa: SIM115
        try:
            self._process = subprocess.Popen(
                [self._python, "-c", _BOOTSTRAP, str(Path(__file__).parent)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                env=os.environ | {"PYTHONHASHSEED": "0"},  # A message can list a set.
            )
        except OSError as error:
            raise InputError(f"{self._python}: cannot be started ({error.strerror}).") from None
        return self._process

    def _read_description(self, line: bytes) -> None:
        description: dict[str, str] = {}
        with suppress(msgspec.DecodeError):
            description = msgspec.json.decode(line, type=dict[str, str])
        if "source_hash" not in description:
            reason = self._stop_worker()
            raise InputError(
                f"{self._python} cannot import tau2: {description.get('error', reason)}. `python` "
                "must be the interpreter that runs tau2, such as tau2-bench/.venv/bin/python."
            )
        self.tau2, self._is_ready = description, True

    def _stop_worker(self, wait_seconds: float = 5) -> str:
        """Kill the worker, and return why it had exited, in case it had."""
        process, self._process = self._process, None
        if process is None:
            return ""
        with suppress(subprocess.TimeoutExpired):  # Its pipe closes before its status is known.
            process.wait(wait_seconds)
        process.kill()
        with suppress(BrokenPipeError), process:
            pass
        with self._log as log:
            log.seek(max(log.seek(0, os.SEEK_END) - 50_000, 0))
            lines = log.read().decode(errors="replace").splitlines()
        if any(_WATCHDOG_PREFIX in line for line in lines):
            return f"it exceeded the timeout of {self._timeout:g} seconds"
        return f"the worker exited ({lines[-1][:200] if lines else process.returncode})"
