"""Remove everything from an executed notebook that varies between executions or machines."""

from collections.abc import Iterable

import nbformat
from nbformat import NotebookNode
from papermill.execute import ERROR_MARKER_TAG

from taulens.report import WARNING_MIME_TYPE


def normalize_notebook(notebook: NotebookNode) -> None:
    """Drop times, random cell ids, warnings and the cells that were not executed, in place."""
    cells = [c for c in notebook.cells if ERROR_MARKER_TAG not in c.metadata.get("tags", ())]
    error_indices = (i for i, c in enumerate(cells) if c.metadata["papermill"].get("exception"))
    notebook.cells = cells[: next(error_indices, len(cells)) + 1]
    notebook.metadata = nbformat.from_dict({"kernelspec": notebook.metadata.kernelspec})
    notebook.nbformat_minor = 5
    for number, cell in enumerate(notebook.cells, 1):
        cell.id = f"cell-{number}"
        cell.metadata = nbformat.from_dict({"tags": cell.metadata.get("tags", [])})
        if cell.cell_type == "code":
            cell.outputs = _normalize_outputs(cell.outputs)
            for node in (cell, *cell.outputs):
                if "execution_count" in node:
                    node.execution_count = number


def list_warnings(notebook: NotebookNode) -> list[str]:
    """List the distinct messages of the `TaulensWarning`s in a notebook that is not normalized."""
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", ()))
    return list(dict.fromkeys(filter(None, map(_get_warning, outputs))))


def _get_warning(output: NotebookNode) -> str | None:
    message: str | None = output.get("data", {}).get(WARNING_MIME_TYPE)
    return message


def _normalize_outputs(outputs: Iterable[NotebookNode]) -> list[NotebookNode]:
    normalized: list[NotebookNode] = []
    for output in outputs:
        stream = output.get("name")
        if stream == "stderr" or _get_warning(output) is not None:  # Both may contain paths.
            continue
        # Where standard output is split depends on timing, and on the dropped outputs.
        if stream == "stdout" and normalized and normalized[-1].get("name") == stream:
            normalized[-1].text += output.text
        else:
            normalized.append(output)
    return normalized
