"""Task-clustered estimates from a frame of the user's own, such as the result of a query."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from taulens.analyses.pooling.context import describe_left_out_tasks
from taulens.analyses.pooling.frame_cells import (
    describe_cells,
    get_stratum,
    select_comparable_cells,
)
from taulens.analyses.pooling.measures import Measure
from taulens.analyses.pooling.results import DIFFERENCE_RESULT, MEAN_RESULT
from taulens.analyses.pooling.rows import adjust_rows
from taulens.analyses.pooling.task_values import Member, PooledValues, pool_task_values
from taulens.core.errors import InputError
from taulens.core.formatting import format_count, format_list
from taulens.core.results import ResultSchema
from taulens.core.validation import describe_value, validate_arguments
from taulens.study.factors import build_sort_key, format_factor_value

_CELL_COLUMNS = ("run", "agent", "domain", "language")

type _Cells = list[dict[str, Any]]
"""The distinct values of the grouping and cell columns, each with its `cell id`."""


@validate_arguments
def estimate_mean(
    frame: pl.DataFrame,
    value: str,
    *,
    group_by: str | Sequence[str] | None = None,
    task: str = "task_id",
    is_fraction: bool | None = None,
) -> pl.DataFrame:
    """Estimate the mean of a column, with the task as the sampling unit.

    Rows are averaged within each run and task, then runs within each task, then tasks within each
    domain. Domains have equal weight. As in `summary`, only the policies of a task set that every
    group has are used. Null values are left out and counted.

    Args:
        frame: One row per simulation or task, with `task`, and with `run` and `domain` if it holds
            several of them.
        value: The numeric or Boolean column to average.
        group_by: Columns of `frame`. By default `run`, if it has that column.
        task: The column that identifies a task within its domain.
        is_fraction: Whether values can only range from 0 to 1, which gives the interval of a
            score. By default, whether every value is 0 or 1.

    Returns:
        One row per group, with `estimate`, `conf_low`, `conf_high` and `n_tasks`.

    Examples:
        >>> rows = study.sql("select run, task_id, n_turns from simulations")
        >>> tl.estimate_mean(rows, "n_turns")
    """
    if group_by is None:
        group_by = ["run"] if "run" in frame.columns else []
    keys = [group_by] if isinstance(group_by, str) else list(dict.fromkeys(group_by))
    measure, cells = _compute_task_totals(frame, value, keys, task, is_fraction)
    groups = {label: [same] for label, same in _partition_cells(cells, keys).items()}
    rows = [
        row | (values.estimate_term() if values else {})
        for row, values in _pool_groups(groups, measure, keys)
    ]
    return _finalize_rows(MEAN_RESULT, rows, groups, frame.select(keys), measure)


@validate_arguments
def estimate_difference(
    frame: pl.DataFrame,
    value: str,
    *,
    vary: str | Mapping[str, object],
    group_by: str | Sequence[str] = (),
    task: str = "task_id",
    is_fraction: bool | None = None,
) -> pl.DataFrame:
    """Estimate the difference in the mean of a column from a baseline, paired by task.

    Args:
        frame: As in `estimate_mean`.
        value: The numeric or Boolean column to compare.
        vary: The column that holds the sides, and the baseline's value: `"mode=default"` or
            `{"mode": "default"}`.
        group_by: Columns of `frame` that are equal on both sides.
        task: The column that identifies a task within its domain.
        is_fraction: As in `estimate_mean`.

    Returns:
        One row per group and other value of the column. `estimate` is its mean minus the
        baseline's, on the tasks, policies and agents that both have.

    Examples:
        >>> rows = study.sql("from simulations join runs using (run) where domain = 'broadband'")
        >>> tl.estimate_difference(rows, "duration", vary="mode=default", group_by="agent")
    """
    items = [vary.split("=", 1)] if isinstance(vary, str) else list(vary.items())
    if len(items) != 1 or len(items[0]) != 2:
        raise InputError(
            f"`vary` must be 'COLUMN=BASELINE' or a dict with one key; got {describe_value(vary)}."
        )
    column, baseline = str(items[0][0]).strip(), format_factor_value(items[0][1]).strip()
    keys = [
        name
        for name in ([group_by] if isinstance(group_by, str) else dict.fromkeys(group_by))
        if name != column
    ]
    measure, cells = _compute_task_totals(frame, value, [*keys, column], task, is_fraction)
    if baseline not in (levels := _partition_cells(cells, [column])):
        raise InputError(
            f"`vary`: {column} has no value {baseline!r}, only {format_list(map(repr, levels), 8)}."
        )
    groups, sides = {}, {}
    for label, same in _partition_cells(cells, keys).items():
        levels = _partition_cells(same, [column])
        for level in (level for level in levels if level != baseline):
            name = f"{level} against {baseline}" + (f", {label}" if keys else "")
            groups[name], sides[name] = (
                [levels.get(baseline, []), levels[level]],
                {"baseline": baseline, "arm": level},
            )
    rows = []
    for row, values in _pool_groups(groups, measure, [*keys, column]):
        rows.append(row | sides[row["group"]])
        if values:
            rows[-1] |= values.estimate_contrast((-1, 1))
            rows[-1] |= values.estimate_term(0, "baseline_") | values.estimate_term(1, "arm_")
    return _finalize_rows(
        DIFFERENCE_RESULT, adjust_rows(rows), groups, frame.select(*keys, column), measure
    )


def _compute_task_totals(
    frame: pl.DataFrame, value: str, keys: Sequence[str], task: str, is_fraction: bool | None
) -> tuple[Measure, _Cells]:
    if missing := [name for name in (value, task, *keys) if name not in frame.columns]:
        raise InputError(
            f"`frame` has no column {missing[0]!r}, only {format_list(frame.columns, 8)}."
        )
    if not (frame.schema[value].is_numeric() or frame.schema[value] == pl.Boolean):
        raise InputError(
            f"`value` must be a numeric or Boolean column; {value} is {frame.schema[value]}."
        )
    if frame[task].has_nulls():
        raise InputError(
            f"`task` must identify every row; {task} is null in {frame[task].null_count():,}."
        )
    values = frame[value].cast(pl.Float64).fill_nan(None)
    if values.is_infinite().any() or (is_fraction and not values.is_between(0, 1).all()):
        expected = "from 0 to 1" if is_fraction else "finite"
        raise InputError(
            f"`value` must be {expected}; {value} ranges from {values.min()!r} to {values.max()!r}."
        )
    if is_fraction is None:
        is_fraction = values.is_in([0.0, 1.0]).all()
    columns = list(dict.fromkeys([*keys, *(n for n in _CELL_COLUMNS if n in frame.columns)]))
    cell_id = pl.struct(columns).hash().rank("dense") if columns else pl.repeat(0, pl.len())
    rows = frame.select(
        run=cell_id.cast(pl.String), task=pl.col(task).cast(pl.String), value=values
    )
    totals = (
        rows.drop_nulls("value")
        .group_by("run", "task", maintain_order=True)
        .agg(total=pl.col("value").sum(), n_trials=pl.len().cast(pl.Int64))
        .with_columns(
            graded_as_task=True, grading_hash=pl.lit(None, pl.String), run_language=pl.lit("")
        )
    )
    missing_counts = dict(rows.filter(pl.col("value").is_null()).group_by("run").len().rows())
    cells = frame.select(*columns, rows["run"].alias("cell id")).unique(
        "cell id", maintain_order=True
    )
    return Measure(
        value, "fraction" if is_fraction else "number", totals, missing_counts
    ), cells.to_dicts()


def _partition_cells(cells: _Cells, keys: Sequence[str]) -> dict[str, _Cells]:
    """Return the cells by the label of their values of `keys`, in ascending order."""
    groups: dict[str, _Cells] = {}
    for cell in sorted(cells, key=lambda cell: [build_sort_key(cell[name]) for name in keys]):
        label = ", ".join(format_factor_value(cell[name]) for name in keys) or "overall"
        groups.setdefault(label, []).append(cell)
    return groups


def _pool_groups(
    groups: Mapping[str, Sequence[_Cells]], measure: Measure, keys: Sequence[str]
) -> list[tuple[dict[str, Any], PooledValues | None]]:
    """Pool each group, which is given as the cells of each term. Return its counts and values."""
    members, all_terms = [], [cells for terms in groups.values() for cells in terms]
    comparable = None
    for label, terms in groups.items():
        is_paired = len(terms) > 1
        _reject_translated_ids(label, terms, measure)
        # A mean is read beside those of the other groups, and a difference on its own.
        if is_paired or comparable is None:
            comparable = select_comparable_cells(
                terms if is_paired else all_terms, keys, is_paired=is_paired
            )
        for term, cells in enumerate(terms):
            if len(cells) > 1 and "domain" not in cells[0] and "run" in cells[0]:
                raise InputError(
                    f"The group {label} has several runs, so `frame` needs their `domain`: task "
                    "ids repeat across domains. In SQL, add `join runs using (run)`."
                )
            members += [
                Member(label, *get_stratum(c, keys), int(c["cell id"]), term, c["cell id"])
                for c in cells
                if c["cell id"] in comparable
            ]
    pooled = pool_task_values(members, measure)
    results = []
    for label, terms in groups.items():
        values = next((v for v in pooled[label][None] if v.has_every_stratum), None)
        used = {member.run for member in members if member.group == label}
        cells = [cell for term_cells in terms for cell in term_cells]
        missing_count = sum(measure.missing_counts.get(cell["cell id"], 0) for cell in cells)
        notes = [
            not values and "No estimate: in some domain, no task has a value in every run.",
            *(describe_cells(terms, used, all_terms, keys) if values else ()),
            *(describe_left_out_tasks(values) if values else ()),
            missing_count and f"Left out: {format_count(missing_count, 'row')} without a value.",
        ]
        row = {"group": label, "k": 1, "n_tasks": values.task_count if values else 0}
        results.append((row | {"notes": "\n".join(str(note) for note in notes if note)}, values))
    return results


def _reject_translated_ids(label: str, terms: Sequence[_Cells], measure: Measure) -> None:
    """Raise `InputError` if two languages of a domain share no task id."""
    cell_ids = defaultdict[str, dict[str, list[str]]](lambda: defaultdict(list))
    for cell in (cell for cells in terms for cell in cells):
        task_set, language = get_stratum(cell)
        cell_ids[task_set][language].append(cell["cell id"])
    for task_set, by_language in cell_ids.items():
        if len(by_language) < 2:
            continue
        tasks = [
            set(measure.totals.filter(pl.col("run").is_in(ids))["task"])
            for ids in by_language.values()
        ]
        if all(tasks) and not set.intersection(*tasks):
            raise InputError(
                f"In {label}, the languages of {task_set} share no task id. Translations are one "
                "task: join `tasks` using (run, task_id), and pass task='canonical_task_id'."
            )


def _finalize_rows(
    schema: ResultSchema,
    rows: Sequence[Mapping[str, Any]],
    groups: Mapping[str, Sequence[_Cells]],
    keys: pl.DataFrame,
    measure: Measure,
) -> pl.DataFrame:
    """Build the result, with the columns of `keys` appended."""
    levels = pl.DataFrame([terms[-1][0] for terms in groups.values()], keys.schema)
    levels = levels.rename(
        {name: f"factor_{name}" for name in levels.columns if name in schema.by_name}
    )
    frame = pl.DataFrame(rows, schema.dtypes).fill_nan(None).pipe(measure.attach_columns)
    return schema.finalize(frame).hstack(levels.get_columns())
