"""Decide whether two records with the same simulation id are the same simulation."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence

from taulens.store.schema import SimulationRow

_RANDOM_UUID = re.compile(r"[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[0-9a-f]{4}-?[0-9a-f]{12}")


def is_random_id(simulation_id: str) -> bool:
    """Return True for a random UUID. Other ids may be numbered from 0 in every run or trial."""
    return bool(_RANDOM_UUID.fullmatch(simulation_id))


def build_record_key(
    simulation_id: str, task_id: str | None, trial: int | None, start_time: str | None
) -> Hashable:
    """Return a key shared by all duplicates of a simulation, including renumbered trials."""
    if start_time and is_random_id(simulation_id):
        return simulation_id, task_id, start_time
    return simulation_id, task_id, start_time, trial


def assign_unique_ids(rows: Sequence[SimulationRow]) -> None:
    """Append #2, #3 to the ids of distinct simulations of one run that share an id."""
    id_counts = Counter(row.simulation_id for row in rows)
    new_ids: dict[Hashable, str] = {}
    occurrences = Counter[str]()
    for row in rows:
        if id_counts[original_id := row.simulation_id] > 1:
            key = build_record_key(original_id, row.stated_task_id, row.trial, row.start_time)
            if row.trial is None and not is_random_id(original_id):
                key = row.position
            if key not in new_ids:
                occurrences[original_id] += 1
                suffix = f"#{occurrences[original_id]}" if occurrences[original_id] > 1 else ""
                new_ids[key] = original_id + suffix
            row.simulation_id = new_ids[key]
