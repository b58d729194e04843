"""Read and replace the assignments in a notebook's parameters cell.

They are parsed with `ast`, as papermill's inspection skips any line with two `=` characters.
"""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from nbformat import NotebookNode
lazy from IPython.core.inputtransformer2 import TransformerManager


def list_parameter_names(notebook: NotebookNode) -> set[str]:
    return {
        name
        for cell in _list_parameter_cells(notebook)
        for statement in _parse_assignments(cell.source)
        for name in _iter_assigned_names(statement)
    }


def has_parameter_value(notebook: NotebookNode, name: str, expected: object) -> bool:
    """Return whether a parameters cell assigns `name` a literal that equals `expected`."""
    for cell in _list_parameter_cells(notebook):
        for statement in _parse_assignments(cell.source):
            if name in _iter_assigned_names(statement) and statement.value:
                with suppress(ValueError, TypeError):
                    if ast.literal_eval(statement.value) == expected:
                        return True
    return False


def replace_parameter_defaults(notebook: NotebookNode, values: Mapping[str, Any]) -> None:
    """Assign `values` in the parameters cell of a built-in notebook."""
    [cell] = _list_parameter_cells(notebook)
    defaults = {
        name: ast.get_source_segment(cell.source, statement)
        for statement in _parse_assignments(cell.source)
        for name in _iter_assigned_names(statement)
    }
    assignments = defaults | {name: f"{name} = {value!r}" for name, value in values.items()}
    cell.source = "\n".join(filter(None, assignments.values()))


def _list_parameter_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if "parameters" in cell.metadata.get("tags", ())]


def _parse_assignments(source: str) -> list[ast.Assign | ast.AnnAssign]:
    """Return the top-level assignments. Invalid code has none, and fails when it is executed."""
    try:
        module = ast.parse(source)
    except SyntaxError:
        try:  # The cell may use IPython's syntax.
            module = ast.parse(TransformerManager().transform_cell(source))
        except SyntaxError:
            return []
    return [node for node in module.body if isinstance(node, ast.Assign | ast.AnnAssign)]


def _iter_assigned_names(statement: ast.Assign | ast.AnnAssign) -> Iterator[str]:
    for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
        for node in ast.walk(target):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                yield node.id
