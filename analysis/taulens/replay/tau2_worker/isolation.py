"""Keep tau2 from calling a model, the network or another program.

This prevents accidents and costs. It is no sandbox for untrusted code.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

_NETWORK_EVENTS = {
    "socket.connect",
    "socket.getaddrinfo",
    "socket.gethostbyaddr",
    "socket.gethostbyname",
    "socket.sendmsg",
    "socket.sendto",
}
_PROCESS_EVENTS = {"os.exec", "os.posix_spawn", "os.spawn", "os.system", "subprocess.Popen"}

_blocked_operations: list[str] = []
_is_importing = True


class BlockedOperationError(OSError):
    """tau2 or a tool attempted something that a replay does not allow."""


class _StubType(type):
    """A class that stands for any name in litellm: a base class, an exception or a function."""

    def __getattr__(cls, name: str) -> Any:
        return _create_stub(name)

    def __call__(cls, *arguments: object, **keywords: object) -> Any:
        return cls if _is_importing else _block_operation("call a model")


def _create_stub(name: str) -> type:
    if name.startswith("_"):
        raise AttributeError(name)
    return _StubType(name, (Exception,), {})


class _StubImporter:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        is_stubbed = name.partition(".")[0] == "litellm"
        return ModuleSpec(name, self, is_package=True) if is_stubbed else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _create_stub


def install_model_stub() -> None:
    """Replace litellm, through which tau2 calls every model. It is also 70% of tau2's import."""
    sys.meta_path.insert(0, _StubImporter())


@contextmanager
def restrict_process() -> Iterator[None]:
    """Block the network from now on, and subprocesses after the body, whose imports run some."""
    global _is_importing
    sys.addaudithook(_check_event)
    yield
    _is_importing = False


def _check_event(event: str, _: object) -> None:
    if event in _NETWORK_EVENTS:
        _block_operation("use the network")
    if event in _PROCESS_EVENTS and not _is_importing:
        _block_operation("start a program")


def _block_operation(operation: str) -> NoReturn:
    _blocked_operations.append(operation)
    raise BlockedOperationError(f"it tried to {operation}, which a replay does not allow")


@contextmanager
def raise_blocked_operations() -> Iterator[None]:
    """Raise for an operation that the body attempted, as tau2 turns a tool's error into text."""
    _blocked_operations.clear()
    yield
    if _blocked_operations:
        _block_operation(_blocked_operations[0])


def describe_error(error: Exception) -> str:
    is_explained = isinstance(error, BlockedOperationError | NotImplementedError)
    return str(error) if is_explained and str(error) else f"{type(error).__name__}: {error}"
