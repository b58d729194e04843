"""Map the headings of a reward table to its fields."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from taulens.core.errors import InputError
from taulens.readers.errors import NotARunError
from taulens.readers.tables import normalize_keyword

type ColumnMap = tuple[tuple[str, str], ...]
"""Pairs of a field and a heading. Only `condition` may repeat."""
type ColumnMapArgument = Mapping[str, str | Sequence[str]]

CONDITION = "condition"
DEFAULT_HEADINGS = {
    "task_id": ("task_id", "task"),
    "reward": ("reward",),
    "trial": ("trial", "trial_id", "trial_index", "attempt", "repeat", "repetition", "replicate"),
    "seed": ("seed",),
    "epoch": ("epoch",),
    "rollout": ("rollout", "rollout_id", "rollout_index"),
    "agent": ("agent",),
    "model": ("model", "model_name", "agent_model", "agent_llm", "llm_agent", "llm"),
    "user_model": ("user_model", "user_llm", "llm_user"),
    "domain": ("domain",),
    "mode": ("mode",),
    "run": ("run",),
    "simulation_id": ("simulation_id",),
    "start_time": ("start_time",),
    "termination_reason": ("termination_reason", "ending"),
    "agent_cost": ("agent_cost",),
}
STANDARD_HEADINGS = [heading for headings in DEFAULT_HEADINGS.values() for heading in headings]

_REQUIRED_FIELDS = ("task_id", "reward")


def parse_column_map(argument: ColumnMapArgument | None) -> ColumnMap:
    """Validate a user's `column_map`, and normalize its fields and headings."""
    pairs = []
    for name, value in (argument or {}).items():
        field = normalize_keyword(name)
        headings = [value] if isinstance(value, str) else list(value)
        if field not in (*DEFAULT_HEADINGS, CONDITION):
            fields = ", ".join([*DEFAULT_HEADINGS, CONDITION])
            raise InputError(f"column_map has the unknown field {name!r}. The fields are {fields}.")
        if field != CONDITION and len(headings) != 1:
            raise InputError(f"column_map must give one heading for {field}; got {headings}.")
        pairs += [(field, normalize_keyword(heading)) for heading in headings or [""]]
    return tuple(sorted(pairs))


def list_missing_headings(headings: Collection[str], column_map: ColumnMap) -> list[str]:
    return [heading for _, heading in column_map if heading and heading not in headings]


def is_applicable(headings: Collection[str], column_map: ColumnMap) -> bool:
    """Return whether `column_map` applies to a table with these normalized `headings`."""
    mapped = [heading for _, heading in column_map if heading]
    return any(heading in headings for heading in mapped) if mapped else bool(column_map)


def resolve_headings(headings: Collection[str], column_map: ColumnMap) -> dict[str, str]:
    """Return the heading of each field that the table has. A mapped heading has no other use."""
    mapped = {heading for _, heading in column_map}
    defaults = {
        field: matches[0]
        for field, candidates in DEFAULT_HEADINGS.items()
        if (matches := [name for name in candidates if name in headings and name not in mapped])
    }
    resolved = defaults | {field: name for field, name in column_map if field != CONDITION}
    return {field: heading for field, heading in resolved.items() if heading in headings}


def has_rewards(headings: Collection[str], column_map: ColumnMap) -> bool:
    """Return whether `headings` name a task and a reward, by default or through `column_map`."""
    names = set(map(normalize_keyword, headings))
    return any(
        resolve_headings(names, candidate).keys() >= set(_REQUIRED_FIELDS)
        for candidate in (column_map, ())
    )


def build_heading_error(path: Path, cause: str, column_map: ColumnMap) -> NotARunError:
    """Return the error for a table without the required headings. `cause` ends in a verb."""
    headings = " and ".join(dict(column_map).get(field, field) for field in _REQUIRED_FIELDS)
    return NotARunError(
        f"{path}: not a run: {cause} the columns {headings}. "
        "For other headings, pass --column-map task_id=HEADING,reward=HEADING."
    )
