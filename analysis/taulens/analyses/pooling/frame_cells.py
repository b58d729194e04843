"""Choose the runs of a user's frame that are comparable, by the rules of `summary`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from taulens.core.formatting import format_list
from taulens.grading.domains import get_task_set_name

type Cell = Mapping[str, Any]
"""Distinct values of the grouping columns, `run`, `agent`, `domain` and `language`."""
type Terms = Sequence[Sequence[Cell]]
"""The cells of each side of a difference, or of each group of a mean."""


def get_stratum(cell: Cell, keys: Sequence[str] = ()) -> tuple[str, str]:
    """Return the task set and the language. A language in `keys` may differ between sides."""
    language = "" if "language" in keys else str(cell.get("language") or "en")
    return get_task_set_name(str(cell.get("domain"))), language


def select_comparable_cells(terms: Terms, keys: Sequence[str], *, is_paired: bool) -> set[str]:
    """Return the `cell id` of each cell that may be used.

    Args:
        terms: The cells.
        keys: The columns that separate `terms`.
        is_paired: Whether each term must have the same strata and, if they share any, agents.
    """
    if is_paired:
        strata = set.intersection(*({get_stratum(c, keys) for c in cells} for cells in terms))
        terms = [[cell for cell in cells if get_stratum(cell, keys) in strata] for cells in terms]
        terms = _select_shared_values(terms, "agent")
    if {"domain", "run"}.isdisjoint(keys):
        by_agent = defaultdict(list)
        for index, cells in enumerate(terms):
            for cell in cells:
                by_agent[index, cell.get("agent")].append(cell)
        terms = _select_shared_values(list(by_agent.values()), "domain")
    return {cell["cell id"] for cells in terms for cell in cells}


def _select_shared_values(terms: Terms, column: str) -> Terms:
    """Keep the values of `column` that every term with the task set has, if there are any."""
    values = defaultdict[str, dict[int, set[object]]](lambda: defaultdict(set))
    for index, cells in enumerate(terms):
        for cell in cells:
            values[get_stratum(cell)[0]][index].add(cell.get(column))
    shared = {name: set.intersection(*by_term.values()) for name, by_term in values.items()}

    def is_shared(cell: Cell) -> bool:
        common = shared[get_stratum(cell)[0]]
        return not common or cell.get(column) in common

    return [list(filter(is_shared, cells)) for cells in terms]


def describe_cells(
    terms: Terms, used_ids: Collection[str], all_terms: Terms, keys: Sequence[str]
) -> Iterator[str]:
    """Name what one row of a result leaves out, or lacks in comparison with `all_terms`."""
    cells = [cell for term in terms for cell in term]
    used = [cell for cell in cells if cell["cell id"] in used_ids]
    for column in ("domain", "agent"):
        names = {str(c.get(column)) for c in cells} - {str(c.get(column)) for c in used}
        if names:
            cause = "only one side" if len(terms) > 1 else "not every agent or group"
            yield f"Left out, as {cause} has it: {format_list(sorted(names))}."
    run_counts = [sum(cell["cell id"] in used_ids for cell in term) for term in terms]
    if len(set(run_counts)) > 1:
        yield f"The sides average different numbers of runs: {format_list(map(str, run_counts))}."
    if len(terms) == 1 and {"domain", "run"}.isdisjoint(keys):
        task_sets = {get_stratum(cell)[0] for term in all_terms for cell in term}
        if missing := sorted(task_sets - {get_stratum(cell)[0] for cell in used}):
            yield f"Not comparable with the other groups, as it lacks {format_list(missing)}."
