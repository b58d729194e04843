"""Convert the rows of a reward table, in any file format, to runs."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.readers.column_map import (
    CONDITION,
    ColumnMap,
    is_applicable,
    list_missing_headings,
    resolve_headings,
)
from taulens.readers.errors import NotARunError
from taulens.readers.records import Run, Simulation, count_trials
from taulens.readers.row_grouping import Row, group_rows
from taulens.readers.tables import normalize_keyword

_KEYWORD_VALUES = {"true": 1.0, "pass": 1.0, "false": 0.0, "fail": 0.0}
_UNGRADED_KEYWORDS = ("", "ungradable", "ungraded", "null", "none", "nan", "na", "n_a")
_AGGREGATE_NAME = re.compile(r"(?:grand_|sub_?)?total|average|avg|mean|overall|sum|all(?:_tasks)?")
_FLOAT_ID = re.compile(r"\d+[.,]0")
_NUMERIC_CELL = re.compile(r"[-+]?[\d.,]+(?:e[-+]?\d+)?|true|false", re.IGNORECASE)
_MAX_CELL_LENGTH = 40


def build_runs(
    records: Mapping[int, Mapping[str, Any]],
    location: object,
    column_map: ColumnMap,
    unit: str = "row",
) -> Iterator[Run]:
    """Yield one run for each agent, domain, mode and condition.

    Args:
        records: Cells by heading, by the row's number in the file.
        location: The table's name in error messages.
        column_map: The user's headings. It is ignored if the table has none of them.
        unit: What error messages call a row.
    """
    if not records:
        raise InputError(f"{location}: the table has a header but no rows.")
    headings = {normalize_keyword(name): name for record in records.values() for name in record}
    column_map = column_map if is_applicable(headings, column_map) else ()
    if missing := list_missing_headings(headings, column_map):
        raise InputError(
            f"{location}: column_map names the heading {missing[0]!r}, but the table has only "
            f"{format_list(map(repr, headings.values()), 20)}."
        )
    rows = build_rows(records.values(), column_map)
    # A column of integers becomes floats in pandas as soon as one value is missing.
    if all(_FLOAT_ID.fullmatch(row.fields["task_id"]) for row in rows):
        for row in rows:
            row.fields["task_id"] = row.fields["task_id"][:-2]
    has_trials = any(row.fields["trial"] for row in rows)
    has_named_trials = "trial" in dict(column_map) and not all(
        re.fullmatch(r"\d{0,9}", row.fields["trial"]) for row in rows
    )
    has_agents = any(row.fields["agent"] or row.fields["model"] for row in rows)
    simulations = []
    for row_number, row in zip(records, rows, strict=True):
        if has_named_trials:
            row.fields["rollout"] += f" {row.fields.pop('trial', '')}"
        try:
            simulations.append(_parse_simulation(row.fields))
            _reject_aggregate(simulations[-1], has_trials=has_trials and not has_named_trials)
            if has_agents and sum(map(bool, (*row.fields.values(), *row.extras.values()))) == 1:
                raise ValueError(
                    f"it contains only {row.fields['task_id']!r}. Delete it if it is a note"
                )
        except ValueError as cause:
            raise InputError(f"{location}: {unit} {row_number}: {cause}.") from None
    _attach_numeric_cells(rows, simulations)
    conditions = [heading for field, heading in column_map if field == CONDITION]
    for run in split_runs(rows, simulations, location, conditions or None):
        run.info.num_trials = count_trials(simulation for _, simulation in run.simulations)
        run.uses_column_map = bool(column_map)
        if not run.info.num_trials and any(
            simulation.reward not in (None, 0, 1) for _, simulation in run.simulations
        ):
            raise NotARunError(
                f"{location}: it has no trials, and its fractional rewards appear to be means."
            )
        yield run


def build_rows(records: Iterable[Mapping[str, Any]], column_map: ColumnMap = ()) -> list[Row]:
    """Convert scalar cells to text, and assign them to fields."""
    texts = [
        {
            normalize_keyword(name): _format_cell(value)
            for name, value in record.items()
            if not isinstance(value, dict | list)
        }
        for record in records
    ]
    nonblank_headings = {name for cells in texts for name, text in cells.items() if text}
    headings = resolve_headings(nonblank_headings, column_map)
    return [
        Row(
            index,
            defaultdict(str, {field: cells.get(name, "") for field, name in headings.items()}),
            {name: text for name, text in cells.items() if name not in headings.values()},
        )
        for index, cells in enumerate(texts)
    ]


def split_runs(
    rows: Sequence[Row],
    simulations: Sequence[Simulation[Any]],
    location: object,
    condition_headings: Sequence[str] | None = None,
) -> Iterator[Run]:
    """Yield the runs of `rows`. Each simulation's position is its row's index."""
    for group in group_rows(rows, location, condition_headings):
        members = [(row.index, simulations[row.index]) for row in group.rows]
        for (_, simulation), trial in zip(members, group.trials or (), strict=False):
            simulation.trial = trial
        yield Run(
            group.info, (), members, conditions=group.conditions, name=group.name, notes=group.notes
        )


def _attach_numeric_cells(rows: Sequence[Row], simulations: Sequence[Simulation[Any]]) -> None:
    """Keep the further columns that hold mostly numbers. They are parsed if used as a metric."""
    majorities = Counter[str]()
    for row in rows:
        for name, text in row.extras.items():
            majorities[name] += 1 if _NUMERIC_CELL.fullmatch(text) else -bool(text)
    names = list(+majorities)
    for row, simulation in zip(rows, simulations, strict=True):
        cells = {name: cell[:_MAX_CELL_LENGTH] for name in names if (cell := row.extras.get(name))}
        simulation.table_cells = cells or None


def _format_cell(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else unicodedata.normalize("NFC", str(value)).strip()


def _parse_simulation(cells: Mapping[str, str]) -> Simulation[Any]:
    trial, reward, cost = (_parse_number(cells, name) for name in ("trial", "reward", "agent_cost"))
    if not cells["task_id"]:
        raise ValueError("task_id is blank")
    if reward is not None and not 0 <= reward <= 1 + 1e-6:
        raise ValueError(f"the reward {cells['reward']!r} is not between 0 and 1")
    if trial is not None and not (trial.is_integer() and 0 <= trial < 2**31):
        raise ValueError(f"the trial {cells['trial']!r} is not a non-negative integer")
    return Simulation(
        id=cells["simulation_id"] or None,
        task_id=cells["task_id"],
        trial=None if trial is None else int(trial),
        start_time=cells["start_time"] or None,
        termination_reason=cells["termination_reason"] or None,
        agent_cost=cost,
        reward=reward,
    )


def _reject_aggregate(simulation: Simulation[Any], *, has_trials: bool) -> None:
    """Raise ValueError for a total or an average, which would count as one more failed task."""
    is_fractional = simulation.reward not in (None, 0, 1)
    has_name = _AGGREGATE_NAME.fullmatch(normalize_keyword(str(simulation.task_id)))
    lacks_trial = simulation.trial is None
    if (has_name and (is_fractional or lacks_trial)) or (
        is_fractional and lacks_trial and has_trials
    ):
        raise ValueError(
            f"{simulation.task_id!r} appears to be an aggregate of other rows, not a task. "
            "Delete the row, or give it a trial number and a reward of 0 or 1"
        )


def _parse_number(cells: Mapping[str, str], name: str) -> float | None:
    keyword = normalize_keyword(cells[name])
    if keyword in _UNGRADED_KEYWORDS and not cells[name].startswith("#"):
        return None
    try:
        number = (
            _KEYWORD_VALUES[keyword]
            if keyword in _KEYWORD_VALUES
            else float(unicodedata.normalize("NFKC", cells[name]).replace(",", "."))
        )
    except ValueError:
        raise ValueError(
            f"the {name} {cells[name]!r} is not a number, nor blank or 'ungradable'"
        ) from None
    return number if math.isfinite(number) else None
