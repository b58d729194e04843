"""Merge shards or reruns into one run, where `study.toml` declares it."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from taulens.core.errors import InputError
from taulens.core.formatting import format_count, format_list
from taulens.core.notes import Note
from taulens.store import schema
from taulens.study.config import Overlap
from taulens.study.metadata_inference import Frames
from taulens.study.settings import FACTOR_PREFIX, SETTING_COLUMNS

_TASK_COLUMN = "stated_task_id"
_TRIAL_KEY = (_TASK_COLUMN, "trial")


def order_by_coverage(frames: Frames, keys: Sequence[str]) -> list[str]:
    """Sort `keys` so that the run to fill is first: most tasks, then earliest, then as given."""
    simulations = frames[schema.SIMULATIONS].filter(pl.col("sha256").is_in(keys))
    task_ids = pl.concat(
        frame["sha256", "task_id"] for frame in (frames[schema.TASKS], simulations)
    ).filter(pl.col("sha256").is_in(keys))
    task_counts = dict(task_ids.group_by("sha256").agg(pl.col("task_id").n_unique()).rows())
    starts = dict(simulations.group_by("sha256").agg(pl.col("start_time").min()).rows())
    has_times = all(starts.get(key) for key in keys)
    return sorted(
        keys, key=lambda key: (-task_counts.get(key, 0), starts[key] if has_times else "")
    )


def merge_runs(
    frames: Frames, keys: Sequence[str], overlap: Overlap, names: Mapping[str, str]
) -> tuple[Frames, Note]:
    """Assign the tasks and simulations of the runs `keys` to the first, as their `owner`.

    Args:
        frames: The score tables of the stored runs.
        keys: The runs to merge, in order of precedence.
        overlap: How to resolve a trial that several of them hold.
        names: The file name of each run key, for error messages.
    """
    first_key, is_member = keys[0], pl.col("sha256").is_in(keys)
    runs, simulations = frames[schema.RUNS], frames[schema.SIMULATIONS]
    shards, tasks = runs.filter(is_member), frames[schema.TASKS].filter(is_member)
    file_names = format_list(names[key] for key in keys)
    _check_equal_settings(shards, tasks, file_names)

    is_candidate = is_member & pl.col("kept")
    candidates = simulations.filter(is_candidate).with_columns(
        order=pl.col("sha256").replace_strict(keys, range(len(keys)))
    )
    trial_count: Any
    if overlap == "fill":
        trial_count = shards.filter(sha256=first_key)["num_trials"].item()
        selected, details = _fill_trials(candidates, trial_count)
    elif overlap == "all":
        trial_count = _sum_planned_trials(candidates, shards)
        number = pl.struct("order", "trial", "position").rank("ordinal").over(_TASK_COLUMN) - 1
        selected, details = candidates.with_columns(trial=number.cast(pl.Int64)), ""
    else:
        trial_count = shards["num_trials"].max()
        selected, details = _drop_overlapping_trials(candidates, overlap, file_names)

    planned_count = tasks["task_id"].n_unique() * (trial_count or 0)
    if_first = pl.when(sha256=first_key)
    owner = pl.when(pl.col("owner").is_in(keys)).then(pl.lit(first_key)).otherwise("owner")
    selected = selected.drop("order").sort("precedence", "position")
    merged = {
        schema.RUNS: runs.filter(~is_member | (pl.col("sha256") == first_key)).with_columns(
            num_trials=if_first.then(pl.lit(trial_count, pl.Int64)).otherwise("num_trials"),
            n_planned=if_first.then(pl.lit(planned_count or None, pl.Int64)).otherwise("n_planned"),
        ),
        schema.SIMULATIONS: pl.concat([simulations.remove(is_candidate), selected]).with_columns(
            owner=owner
        ),
    }
    for table, column in ((schema.TASKS, "task_id"), (schema.CHECKED_TOOLS, "name")):
        reassigned = frames[table].with_columns(
            sha256=pl.when(is_member).then(pl.lit(first_key)).otherwise("sha256")
        )
        merged[table] = reassigned.unique(["sha256", column], keep="first", maintain_order=True)
    message = f"Merged from {format_count(len(keys), 'file')}. {details}".rstrip()
    return merged, Note("merged-run", message, first_key)


def _check_equal_settings(shards: pl.DataFrame, tasks: pl.DataFrame, file_names: str) -> None:
    factors = (name for name in shards.columns if name.startswith(FACTOR_PREFIX))
    differences = [
        name.removeprefix(FACTOR_PREFIX)
        for name in (*SETTING_COLUMNS, *factors)
        if shards[name].n_unique() > 1
    ]
    if tasks.n_unique(["task_id", "grading_hash", "wording_hash"]) > tasks["task_id"].n_unique():
        differences.append("their tasks")
    if differences:
        raise InputError(
            f"{file_names} cannot be merged, as they differ in {format_list(differences, 6)}."
        )


def _sum_planned_trials(simulations: pl.DataFrame, shards: pl.DataFrame) -> int | None:
    """Return the largest number of trials that the shards together plan for one task."""
    totals = (
        simulations.unique(["sha256", _TASK_COLUMN])
        .join(shards, on="sha256")
        .group_by(_TASK_COLUMN)
        .agg(pl.col("num_trials").sum())
    )
    return max(totals["num_trials"], default=0) or None


def _drop_overlapping_trials(
    simulations: pl.DataFrame, overlap: Overlap, file_names: str
) -> tuple[pl.DataFrame, str]:
    """Select each trial from the first or the last run that holds it, and describe the rest."""
    selected_order = pl.col("order").max() if overlap == "last" else pl.col("order").min()
    is_dropped = pl.col("order") != selected_order.over(_TRIAL_KEY)
    dropped = simulations.filter(is_dropped)
    if dropped.is_empty():
        return simulations, ""
    if overlap == "disjoint":
        task_id, trial = dropped.select(_TRIAL_KEY).row(0)
        raise InputError(
            f"{file_names} both hold trial {trial} of task {task_id!r}. "
            'Set merge to "fill" to replace only infrastructure errors and missing trials, to '
            '"first" or "last" to use one file\'s trial, or to "all" to use every trial.'
        )
    return simulations.remove(is_dropped), (
        f"Where they overlap the {overlap} counts, which leaves out "
        f"{format_count(dropped.height, 'simulation')}, {dropped['passed'].sum():,} of them passes."
    )


def _fill_trials(simulations: pl.DataFrame, trial_count: int | None) -> tuple[pl.DataFrame, str]:
    """Replace the first run's infrastructure errors and missing trials, ignoring outcomes."""
    is_first_run = pl.col("order") == 0
    first_run = simulations.filter(is_first_run)
    trial_count = trial_count or max(first_run.group_by(_TASK_COLUMN).len()["len"], default=1)
    is_fixed = is_first_run & ~pl.col("infra_error")
    is_unusable = pl.col("passed").is_null() | pl.col("infra_error")
    selected = simulations.sort(~is_fixed, is_unusable, "order", "trial", "position").filter(
        is_fixed | (pl.int_range(pl.len()).over(_TASK_COLUMN) < trial_count)
    )
    numbers = first_run["trial"].drop_nulls().unique().sort().to_list()
    numbers = numbers if len(numbers) >= trial_count else list(range(trial_count))
    used = set(selected.filter(is_first_run).select(_TRIAL_KEY).rows())
    trials = []
    for order, task_id, trial in selected.select("order", *_TRIAL_KEY).rows():
        if order:
            trial = next(number for number in numbers if (task_id, number) not in used)
            used.add((task_id, trial))
        trials.append(trial)
    retained_count = selected.filter(is_first_run).height
    replaced_count = first_run.height - retained_count
    filled_count = selected.height - retained_count
    unused_count = simulations.height - first_run.height - filled_count
    details = (
        f"Reruns fill {replaced_count:,} crashed and {filled_count - replaced_count:,} missing "
        f"trials, which leaves out {format_count(unused_count, 'rerun simulation')}."
    )
    return selected.with_columns(trial=pl.Series(trials, dtype=pl.Int64)), details
