"""Mark the runs that cover only part of a known task set."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from taulens.core.errors import InputError
from taulens.grading.domains import get_task_set_name
from taulens.grading.releases import compute_short_hash, find_split, list_task_versions
from taulens.readers.domain_directory import DomainDirectory

type _TaskSetKey = tuple[str, str | None]
"""The name of a domain's tasks, and their language."""

_SCHEMA = {"subset": pl.Boolean, "task_split": pl.String, "subset_note": pl.String}


def mark_subsets(
    runs: pl.DataFrame,
    tasks: pl.DataFrame,
    simulations: pl.DataFrame,
    domains: Sequence[DomainDirectory],
) -> pl.DataFrame:
    """Add `subset`, `task_split` and `subset_note` to `runs`.

    A known task set is a cell of a 2.0 benchmark, upstream's base split, the base split of a
    domain directory among the inputs, or else the tasks of the domain's largest run.
    """
    without_tasks = runs.join(tasks.select(pl.col("run").unique()), on="run", how="anti")
    simulated = simulations["run", "task_id"].join(without_tasks, on="run", how="semi")
    planned = pl.concat([tasks["run", "task_id"], simulated.drop_nulls().unique()])
    # Most runs share their tasks, so each distinct set is examined once.
    signatures = planned.group_by("run").agg(signature=(pl.col("task_id").hash() // 2**24).sum())
    columns = ("domain", "major_version", "language", "n_benchmark_tasks", "signature")
    keyed = runs.join(signatures, on="run", how="left", maintain_order="left")
    distinct = keyed.drop_nulls("signature").unique(columns, maintain_order=True)
    task_lists = planned.join(distinct, on="run", how="semi").group_by("run").agg("task_id")
    task_ids = {run: frozenset(ids) for run, ids in task_lists.rows()}
    rows = distinct.select("run", *columns).to_dicts()
    largest: dict[_TaskSetKey, tuple[str, frozenset[str]]] = {}
    for row in sorted(rows, key=lambda row: -len(task_ids[row["run"]])):
        largest.setdefault(_get_task_set_key(row), (row["run"], task_ids[row["run"]]))
    directory_tasks = _read_base_splits(domains, {key[0] for key in largest})
    marks = []
    for row in rows:
        run_task_ids, key = task_ids[row["run"]], _get_task_set_key(row)
        superset = _find_superset(row, run_task_ids, directory_tasks.get(key[0]), largest[key])
        split = find_split(row["domain"], run_task_ids) if superset else None
        note = superset and (
            f"Subset: {len(run_task_ids):,} of the {superset[1]:,} tasks of {superset[0]}"
            + (f", which are its {split} split." if split else ".")
            + " The score is not comparable with one on all of them."
        )
        marks.append((bool(superset), split, note))
    marked = distinct.select(columns).hstack(pl.DataFrame(marks, _SCHEMA, orient="row"))
    return (
        keyed.join(marked, on=columns, how="left", nulls_equal=True, maintain_order="left")
        .with_columns(pl.col("subset").fill_null(False))
        .drop("signature")
    )


def _get_task_set_key(run: Mapping[str, Any]) -> _TaskSetKey:
    return get_task_set_name(run["domain"]), run["language"]


def _read_base_splits(domains: Sequence[DomainDirectory], names: set[str]) -> dict[str, set[str]]:
    """Return the base task ids of each task set in `names` that upstream has not released."""
    splits = {}
    for domain in domains:
        name = get_task_set_name(domain.name)
        if name not in names or any(version.domain == name for version in list_task_versions()):
            continue
        # The commands that analyze a directory report its errors. Scores do not depend on it.
        with suppress(InputError):
            tasks = domain.read_tasks()
            splits[name] = set(domain.read_splits(tasks).get("base") or (str(t.id) for t in tasks))
    return splits


def _find_superset(
    run: Mapping[str, Any],
    task_ids: frozenset[str],
    directory_task_ids: set[str] | None,
    largest_run: tuple[str, frozenset[str]],
) -> tuple[str, int] | None:
    """Return the name and size of the known task set that `task_ids` are a strict subset of."""
    if size := run["n_benchmark_tasks"]:
        return ("its benchmark cell", size) if len(task_ids) < size else None
    domain, hashes = get_task_set_name(run["domain"]), set(map(compute_short_hash, task_ids))
    versions = list_task_versions(run["major_version"] or 1, run["language"])
    base_splits = [set(version.tasks) for version in versions if version.domain == domain]
    if directory_task_ids:
        base_splits = [set(map(compute_short_hash, directory_task_ids))]
    if hashes in base_splits:
        return None
    if base_splits and hashes < base_splits[-1]:
        return domain, len(base_splits[-1])
    name, largest_ids = largest_run
    return (name, len(largest_ids)) if task_ids < largest_ids else None
