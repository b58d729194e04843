"""Divide the rows of a table into runs, so that no run pools models or conditions."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from taulens.core.errors import InputError
from taulens.grading.domains import normalize_name
from taulens.grading.modes import AGENT_IMPLEMENTATIONS, DUMMY_USER, Mode, infer_mode, is_solo
from taulens.readers.records import Environment, Info, Participant
from taulens.readers.tables import normalize_keyword

_TRIAL_FIELDS = ("seed", "epoch", "rollout", "trial")
_CONDITION_HEADINGS = (
    "condition", "variant", "arm", "ablation", "treatment", "experiment", "setting", "config",
    "temperature", "reasoning_effort", "language", "checkpoint",
)  # fmt: skip
_OUTCOME_HEADING = re.compile(
    r"(?:^|_)(?:pass|passed|success|correct|score|reward|match|error|status|result|outcome|reason"
    r"|duration|cost|tokens|turns|messages|calls|timestamp|time)(?:_|$)"
)
_MODE_NAMES: dict[str, Mode] = {
    **dict.fromkeys(("default", "base", "dual", "dual_control"), "default"),
    **dict.fromkeys(("solo", "no_user"), "solo"),
    **dict.fromkeys(("oracle_plan", "op", "gt"), "oracle-plan"),
    **dict.fromkeys(
        ("oracle_plan_solo", "oracle_plan_no_user", "no_user_op", "solo_gt"), "oracle-plan-solo"
    ),
}
_CHANNEL_NAMES = ("", "half_duplex", "full_duplex")
"""Values of tau2's `Simulation.mode`, which is not the ablation mode."""
_MIN_REGULAR_SHARE = 0.8
_MIN_TASK_SHARE = 0.3


@dataclass(frozen=True)
class Row:
    index: int
    fields: defaultdict[str, str]
    """Cell text by field of `DEFAULT_HEADINGS`. An absent field is blank."""
    extras: Mapping[str, str]
    """Cell text by normalized heading, for all other columns."""


@dataclass
class RowGroup:
    """The rows of one run."""

    rows: list[Row]
    conditions: dict[str, str] = field(default_factory=dict)
    info: Info = field(default_factory=Info)
    name: str | None = None
    """The value of the `run` column."""
    trials: list[int] | None = None
    """Trial numbers that replace those of the `trial` column."""
    notes: list[str] = field(default_factory=list)


def group_rows(
    rows: Sequence[Row], location: object, condition_headings: Sequence[str] | None = None
) -> list[RowGroup]:
    """Return one group for each agent, user model, domain, mode, condition and run.

    Args:
        rows: The rows of one table.
        location: The table's name in error messages.
        condition_headings: The columns that the user declared as conditions. If None, they are
            recognized by their headings, and any other column that may be one is an error.
    """
    agent_models = {
        (normalize_name(row.fields["agent"]), normalize_name(row.fields["model"])) for row in rows
    }
    is_model_nested = len(agent_models) > len(dict(agent_models))
    groups = []
    for configuration in _partition_rows(rows, _get_configuration):
        headings = condition_headings
        if headings is None:
            headings = [name for name in _CONDITION_HEADINGS if _is_condition(configuration, name)]
        for condition in _partition_rows(configuration, partial(_get_condition, headings)):
            for run in _split_by_run(condition):
                values = {name: value for name in headings if (value := run[0].extras.get(name))}
                group = RowGroup(run, values, name=run[0].fields["run"] or None)
                _set_info(group, is_model_nested=is_model_nested)
                group.trials = _assign_trial_numbers(run)
                if condition_headings is None:
                    _reject_hidden_conditions(run, location)
                groups.append(group)
    return groups


def _partition_rows(rows: Sequence[Row], get_key: Callable[[Row], Hashable]) -> list[list[Row]]:
    partitions = defaultdict(list)
    for row in rows:
        partitions[get_key(row)].append(row)
    return list(partitions.values())


def _get_configuration(row: Row) -> Hashable:
    mode = normalize_keyword(row.fields["mode"])
    return (
        *(normalize_name(row.fields[name]) for name in ("agent", "model", "user_model")),
        normalize_keyword(row.fields["domain"]),
        "default" if mode in _CHANNEL_NAMES else _MODE_NAMES.get(mode, mode),
    )


def _get_condition(headings: Sequence[str], row: Row) -> Hashable:
    return tuple(normalize_name(row.extras.get(heading, "")) for heading in headings)


def _has_shared_tasks(partitions: Sequence[Sequence[Row]]) -> bool:
    task_sets = [{row.fields["task_id"] for row in rows} for rows in partitions]
    return sum(map(len, task_sets)) > len(set().union(*task_sets))


def _is_condition(rows: Sequence[Row], heading: str) -> bool:
    """Return False for a column that only divides the tasks, which is a property of the tasks."""
    if heading not in rows[0].extras and heading not in rows[-1].extras:
        return False
    partitions = _partition_rows(rows, lambda row: normalize_name(row.extras.get(heading, "")))
    return len(partitions) == 1 or _has_shared_tasks(partitions)


def _split_by_run(rows: list[Row]) -> list[list[Row]]:
    """Split on the `run` column, unless it names disjoint shards of one named agent."""
    runs = _partition_rows(rows, lambda row: normalize_name(row.fields["run"]))
    has_agent = rows[0].fields["agent"] or rows[0].fields["model"]
    return [rows] if has_agent and not _has_shared_tasks(runs) else runs


def _set_info(group: RowGroup, *, is_model_nested: bool) -> None:
    fields = group.rows[0].fields
    agent, model, mode_name = fields["agent"], fields["model"], normalize_keyword(fields["mode"])
    mode = _MODE_NAMES.get(mode_name)
    if agent in AGENT_IMPLEMENTATIONS.values():
        mode, agent = mode or infer_mode(agent, None), model or agent
    elif agent and model and is_model_nested:
        group.conditions["agent"], agent = agent, model
    elif agent and model:
        group.conditions["model"] = model
    if mode_name not in (*_MODE_NAMES, *_CHANNEL_NAMES):
        group.conditions["mode"] = fields["mode"]
        group.notes.append(
            f"The table's mode {fields['mode']!r} is not a tau2 mode, so it is read as a "
            f"condition of the {mode or 'default'} mode."
        )
    group.info = Info(
        Participant(mode and AGENT_IMPLEMENTATIONS[mode], agent or model or group.name),
        Participant(DUMMY_USER if mode and is_solo(mode) else None, fields["user_model"] or None),
        Environment(fields["domain"] or None),
    )


def _get_trial_key(row: Row) -> tuple[str, ...]:
    return tuple(row.fields[name] for name in _TRIAL_FIELDS)


def _assign_trial_numbers(rows: Sequence[Row]) -> list[int] | None:
    """Number trials by seed, epoch and rollout, unless the `trial` column is sufficient."""
    keys = [(row.fields["task_id"], _get_trial_key(row)) for row in rows]
    stated_trials = {(row.fields["task_id"], row.fields["trial"]) for row in rows}
    has_trials = any(trial for _, trial in stated_trials)
    if (has_trials and len(stated_trials) == len(set(keys))) or not any(
        any(key) for _, key in keys
    ):
        return None
    has_shared_trials = _has_shared_trials(rows)
    numbers: dict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
    for task_id, key in sorted(set(keys), key=lambda item: [(len(v), v) for v in item[1]]):
        indices = numbers["" if has_shared_trials else task_id]
        indices.setdefault(key, len(indices))
    return [numbers["" if has_shared_trials else task_id][key] for task_id, key in keys]


def _has_shared_trials(rows: Sequence[Row]) -> bool:
    """Return False if trial keys differ between tasks, as with row numbers or random seeds."""
    max_row_count = max(Counter(row.fields["task_id"] for row in rows).values())
    return len(set(map(_get_trial_key, rows))) <= max_row_count


def _reject_hidden_conditions(rows: Sequence[Row], location: object) -> None:
    has_shared_trials = _has_shared_trials(rows)
    keys = [
        (row.fields["task_id"], _get_trial_key(row) if has_shared_trials else None) for row in rows
    ]
    if len(set(keys)) == len(keys):
        return
    for heading, values in _iter_extra_columns(rows):
        if _is_crossed(keys, values):
            examples = ", ".join(map(repr, list(dict.fromkeys(filter(None, values)))[:3]))
            raise InputError(
                f"{location}: rows repeat a task under different values of the column {heading!r} "
                f"({examples}). Declare it in --column-map (column_map in Python and study.toml): "
                f"condition={heading} gives one run for each value, and trial={heading} pools "
                "the values as trials."
            )


def _iter_extra_columns(rows: Sequence[Row]) -> Iterator[tuple[str, list[str]]]:
    for heading in dict.fromkeys(name for row in rows for name in row.extras):
        if not _OUTCOME_HEADING.search(heading):
            yield heading, [normalize_name(row.extras.get(heading, "")) for row in rows]


def _is_crossed(keys: Sequence[Hashable], values: Sequence[str]) -> bool:
    """Return whether `values` recur across `keys` as regularly as a planned condition does.

    An outcome, such as a stop reason, has a different number of rows from one task to the next.
    """
    row_counts: dict[str, Counter[Hashable]] = defaultdict(Counter)
    for key, value in zip(keys, values, strict=True):
        row_counts[value][key] += 1
    level_counts = Counter(key for counts in row_counts.values() for key in counts)
    shared_count = sum(level_count > 1 for level_count in level_counts.values())
    if shared_count < 2 or len(row_counts) > 2 * max(level_counts.values()) - 1:
        return False
    regular_share = min(
        Counter(counts.values()).most_common(1)[0][1] / len(counts)
        for counts in row_counts.values()
    )
    is_widespread = shared_count >= _MIN_TASK_SHARE * len(level_counts)
    return regular_share == 1 or (regular_share >= _MIN_REGULAR_SHARE and is_widespread)
