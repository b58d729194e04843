"""Distribute a report's notebooks over several kernels, and stop them all if one fails."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from nbformat import NotebookNode

from taulens.core.futures import iter_completed
from taulens.core.notes import Note, warn_note
from taulens.report.execute import Execution, Kernel, start_kernel
from taulens.report.manifest import ReportParameters
from taulens.report.notebooks import is_custom_section
from taulens.study.study import Study

_MAX_KERNELS = 4
_MAX_SHARED_KERNEL_SIMULATIONS = 50_000
"""Above this size each notebook gets a new kernel, as a process retains memory that it frees."""


def execute_notebooks(
    paths: Sequence[Path], report: ReportParameters, study: Study, figure_directory: Path
) -> list[NotebookNode]:
    """Execute the notebook of each of `report.sections`, whose files are `paths`.

    Built-in notebooks share kernels, as starting one takes seconds, and `Kernel.execute` resets
    the kernel before each. A custom notebook could patch modules, so it gets a kernel of its own.
    """
    parameters = {
        "paths": report.paths,
        "loading": report.loading,
        "infra_errors": report.infra_errors,
        "venue": report.venue,
        "figure_dir": str(figure_directory),
        **report.custom_parameters,
    }
    custom_paths = [p for p, s in zip(paths, report.sections, strict=True) if is_custom_section(s)]
    # Figures take most of the time, so the notebooks with the most start first.
    builtin_paths = sorted(
        (path for path in paths if path not in custom_paths),
        key=lambda path: -path.read_bytes().count(b"tl.plots."),
    )
    core_count = os.process_cpu_count() or 1
    worker_count = min(core_count, _MAX_KERNELS, len(paths))
    queues: list[Iterable[Path]]
    if study.simulations.height > _MAX_SHARED_KERNEL_SIMULATIONS:
        queues = [[path] for path in builtin_paths]
    else:
        queues = [iter(builtin_paths)] * min(worker_count, len(builtin_paths))
    queues += [[path] for path in custom_paths]

    executions: dict[Path, Execution] = {}
    kernels: list[Kernel] = []
    is_cancelled = Event()

    def execute_queue(queue: Iterable[Path]) -> None:
        with start_kernel(study.provenance.root) as kernel:
            kernels.append(kernel)
            for path in queue:
                if is_cancelled.is_set():
                    return
                executions[path] = kernel.execute(path, parameters)

    with ThreadPoolExecutor(worker_count) as executor:
        try:
            for future in iter_completed([executor.submit(execute_queue, q) for q in queues]):
                future.result()
        except BaseException:
            # Kernels have their own process group, so Ctrl-C does not reach them.
            is_cancelled.set()
            executor.shutdown(wait=False, cancel_futures=True)
            for kernel in kernels:
                kernel.kill()
            raise
    for path in custom_paths:  # Built-in notebooks state their omissions on the page.
        for message in executions[path].warnings:
            warn_note(Note("notebook-warning", f"{path.name}: {message}"))
    return [executions[path].notebook for path in paths]
