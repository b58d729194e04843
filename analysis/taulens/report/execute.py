"""Start a kernel on this interpreter, and execute notebooks on it with papermill."""

import asyncio
import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import KernelManager
from nbformat import NotebookNode
from papermill.iorw import load_notebook_node
from papermill.parameterize import parameterize_notebook
from papermill.translators import PythonTranslator

from taulens.core.errors import IncomparableRunsError, NotebookError, UnsupportedError
from taulens.report.normalization import list_warnings, normalize_notebook
from taulens.report.notebooks import read_notebook
from taulens.report.parameters import list_parameter_names
from taulens.store.cache import get_cache_directory

_MAX_SOCKET_DIRECTORY_BYTES = 70
"""The path of a Unix socket is limited to 103 bytes on macOS and 107 on Linux."""
_KERNEL_METADATA = {"name": "python3", "language": "python", "display_name": "Python 3"}
_LAUNCH_CODE = (
    "import os, sys; from taulens.core.runtime import configure_kernel; configure_kernel();"
    "from ipykernel import kernelapp;"
    # Import matplotlib first, as it reads a matplotlibrc in the working directory.
    "import matplotlib; os.chdir(sys.argv.pop(1)); kernelapp.launch_new_instance()"
)
_KERNEL_OPTIONS = (
    "--log-level=CRITICAL",  # Shutdown interrupts the kernel, which would log that as an error.
    "--InteractiveShellApp.ignore_cwd=True",  # Never import a module that is among the runs.
    "--HistoryManager.enabled=False",
)
_RESET_CODE = "from taulens.report.isolation import reset_kernel; reset_kernel()"
_RESET_TAG = "taulens-reset"

# papermill logs a kernel's death, for which `Kernel.execute` raises an error.
logging.getLogger("papermill").addHandler(logging.NullHandler())


class Execution(NamedTuple):
    notebook: NotebookNode
    """The executed notebook, normalized."""
    warnings: list[str]
    """The messages of the `TaulensWarning`s that it issued."""


@dataclass(frozen=True)
class Kernel:
    manager: KernelManager
    temporary_directory: Path

    def kill(self) -> None:
        """Kill the kernel's process, from any thread. `execute` then raises `NotebookError`."""
        if process := getattr(self.manager.provisioner, "process", None):
            process.kill()

    def execute(self, path: Path, parameters: Mapping[str, Any]) -> Execution:
        """Reset the kernel, and execute a notebook up to any cell that raises `UnsupportedError`.

        Args:
            path: The notebook's file.
            parameters: Values for its parameters. Those that it does not declare are ignored.

        Raises:
            NotebookError: A cell raised another exception, or the kernel died.
        """
        notebook = read_notebook(path)
        declared_names = list_parameter_names(notebook)
        parameters = {name: value for name, value in parameters.items() if name in declared_names}
        output_path = self.temporary_directory / "executed.ipynb"
        try:
            papermill.execute_notebook(
                _prepare_notebook(notebook, parameters),
                # papermill passes a path through str.format.
                str(output_path).replace("{", "{{").replace("}", "}}"),
                progress_bar=False,
                request_save_on_cell_execute=False,
                record_timing=False,
                km=self.manager,
            )
        except papermill.PapermillExecutionError as error:
            if error.ename not in (UnsupportedError.__name__, IncomparableRunsError.__name__):
                raise NotebookError(_describe_failure(path, error)) from None
        except RuntimeError as error:
            raise NotebookError(f"{path.name} failed: its kernel stopped ({error}).") from None
        return _finalize_notebook(read_notebook(output_path), parameters)


def _prepare_notebook(notebook: NotebookNode, parameters: Mapping[str, Any]) -> NotebookNode:
    notebook.metadata.kernelspec = _KERNEL_METADATA
    notebook = load_notebook_node(notebook)
    if parameters:
        notebook = parameterize_notebook(notebook, parameters)
    # A cell needs no second client, whose handshake would take longer than the reset.
    notebook.cells.insert(
        0, nbformat.v4.new_code_cell(_RESET_CODE, metadata={"tags": [_RESET_TAG]})
    )
    return notebook


def _finalize_notebook(notebook: NotebookNode, parameters: Mapping[str, Any]) -> Execution:
    notebook.cells = [cell for cell in notebook.cells if _RESET_TAG not in cell.metadata.tags]
    warnings = list_warnings(notebook)
    normalize_notebook(notebook)
    for cell in notebook.cells:
        if "injected-parameters" in cell.metadata.tags and "figure_dir" in parameters:
            # The figures are written to a temporary directory with a random name.
            cell.source = PythonTranslator.codify({**parameters, "figure_dir": None})
    return Execution(notebook, warnings)


def _describe_failure(path: Path, error: papermill.PapermillExecutionError) -> str:
    cells = read_notebook(path).cells
    number = next((n for n, cell in enumerate(cells, 1) if cell.source == error.source), None)
    first_line = error.source.strip().partition("\n")[0]
    return f"{path.name} failed in cell {number} (`{first_line}`): {error.ename}: {error.evalue}"


@contextmanager
def start_kernel(working_directory: Path) -> Iterator[Kernel]:
    """Start a kernel on `sys.executable`, as installed kernels may be of another environment."""
    has_short_path = len(os.fsencode(tempfile.gettempdir())) <= _MAX_SOCKET_DIRECTORY_BYTES
    socket_root = None if has_short_path or os.name != "posix" else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="taulens-") as temporary_directory,
        tempfile.TemporaryDirectory(prefix="taulens-", dir=socket_root) as socket_directory,
        asyncio.Runner(),
    ):
        manager = _create_manager(working_directory, socket_directory)
        overrides = {
            # Neither a user's IPython startup files nor hash order may affect a report.
            "IPYTHONDIR": temporary_directory,
            "PYTHONHASHSEED": "0",
            "MPLBACKEND": "module://matplotlib_inline.backend_inline",
            "TMPDIR": temporary_directory,  # A killed kernel cannot delete its temporary files.
            "TAULENS_CACHE": str(get_cache_directory()),
        }
        manager.start_kernel(cwd=temporary_directory, env=os.environ | overrides)
        try:
            yield Kernel(manager, Path(temporary_directory))
        finally:
            manager.shutdown_kernel(now=True)


def _create_manager(working_directory: Path, socket_directory: str) -> KernelManager:
    launcher = [sys.executable, "-P", "-c", _LAUNCH_CODE, "{directory}"]
    spec = KernelSpec(
        argv=[*launcher, "-f", "{connection_file}", *_KERNEL_OPTIONS], language="python"
    )

    class Manager(KernelManager):
        @property
        def kernel_spec(self) -> KernelSpec:
            return spec

        def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
            # Substitute the directory last, as its name may contain braces.
            command = super().format_kernel_cmd(extra_arguments)
            return [str(working_directory) if part == "{directory}" else part for part in command]

    # Unlike a TCP port, a socket in a private directory cannot be taken by another process.
    transport = (
        {"transport": "ipc", "ip": f"{socket_directory}/kernel"} if os.name == "posix" else {}
    )
    return Manager(client_class="jupyter_client.asynchronous.AsyncKernelClient", **transport)
