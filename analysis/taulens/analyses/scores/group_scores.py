"""The score, or the mean of a metric, of each group of runs, with rank intervals."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import polars as pl

from taulens.analyses.pooling.context import add_run_notes, finalize_groups, select_estimable
from taulens.analyses.pooling.groups import Group, group_runs
from taulens.analyses.pooling.measures import attach_task_identity, compute_measure
from taulens.analyses.pooling.ranks import attach_ranks
from taulens.analyses.pooling.rows import Row, attach_other_rule
from taulens.analyses.pooling.task_values import Member, PooledValues, pool_task_values
from taulens.analyses.scores.results import GROUP_SCORE_RESULT
from taulens.core.columns import FLOOR_COLUMNS
from taulens.grading.benchmarks import CROSSED_CONDITION_FACTOR, CROSSED_CONDITIONS, CROSSED_METRIC
from taulens.grading.domains import get_task_set_name
from taulens.study.factors import GroupBy
from taulens.study.scores import InfraErrors
from taulens.study.signals import build_floor_expressions
from taulens.study.study import Study

_CONDITIONS = {"domain", "mode", "language"}
"""Groups are ranked across one of these only if they are grouped by no other kind of factor."""


def estimate_group_scores(
    study: Study, group_by: GroupBy, metric: str | None, infra_errors: InfraErrors
) -> pl.DataFrame:
    """Return the result of `summary` for `group_by` or `metric`."""
    if metric == CROSSED_METRIC and CROSSED_CONDITION_FACTOR in study.runs.columns:
        # The regular run holds the outcome of all three conditions.
        condition = pl.col(CROSSED_CONDITION_FACTOR).cast(pl.String).fill_null("")
        study = study.filter(~condition.is_in(CROSSED_CONDITIONS[1:]))
    groups = group_runs(study, group_by, checks_grading=metric is None)
    members = [member for group in groups for member in group.iter_members()]
    measure = compute_measure(study, metric, infra_errors)
    pooled = pool_task_values(members, measure)
    add_run_notes(study, groups, measure, infra_errors)
    rows: list[Row] = []
    estimated: list[tuple[Row, PooledValues]] = []
    for group in groups:
        by_k = select_estimable(group, pooled[group.label][None])
        rows += [] if by_k else [{"group": group.label, "k": 1, "n_tasks": 0}]
        for values in by_k:
            counts = {"n_tasks": values.task_count, "n_simulations": values.simulation_count}
            rows.append({"group": group.label, "k": values.k, **values.estimate_term(), **counts})
            estimated.append((rows[-1], values))
    if measure.is_score:
        tasks = _select_pooled_tasks(study, members, estimated)
        _attach_floors(estimated, tasks)
        _attach_ranks(estimated, _hash_comparison_groups(groups, tasks))
        attach_other_rule(rows, study, members, infra_errors)
    return finalize_groups(GROUP_SCORE_RESULT, rows, study, groups, measure)


def _select_pooled_tasks(
    study: Study, members: Sequence[Member], estimated: Sequence[tuple[Row, PooledValues]]
) -> pl.DataFrame:
    """Return one row per group, language and pooled task, with its criteria and signals."""
    keys = dict.fromkeys(("group", "task_set", "task"), pl.String)
    pooled_tasks = [
        (row["group"], stratum.task_set, task)
        for row, values in estimated
        if values.k == 1
        for stratum in values.strata
        for task in stratum.tasks
    ]
    runs = pl.DataFrame(
        [(m.group, m.task_set, m.language, m.run) for m in members],
        dict.fromkeys(("group", "task_set", "language", "run"), pl.String),
        orient="row",
    )
    signals = study.signals["run", "task_id", "do_nothing", "always_transfer"]
    definitions = runs.join(attach_task_identity(signals, study), "run", maintain_order="left")
    return pl.DataFrame(pooled_tasks, keys, orient="row").join(
        definitions.unique([*keys, "language"], keep="first"), list(keys), "left"
    )


def _attach_floors(estimated: Sequence[tuple[Row, PooledValues]], tasks: pl.DataFrame) -> None:
    floor = pl.col(column.name for column in FLOOR_COLUMNS)
    floors = (
        tasks.group_by("group", "task_set", "language")
        .agg(**build_floor_expressions())
        .group_by("group")
        .agg(floor.fill_null(np.nan).mean())
        .rows_by_key("group", named=True, unique=True)
    )
    for row, _ in estimated:
        row |= floors[row["group"]]


def _hash_comparison_groups(groups: Sequence[Group], tasks: pl.DataFrame) -> dict[str, str]:
    """Return a hash for each group, equal for those that differ only in what is being varied."""
    factors = set(groups[0].factors) - {"benchmark_version"}
    varied = (factors - _CONDITIONS or factors) - {"domain"}
    criteria = [] if "language" in varied else ["language", "grading_hash"]
    task = pl.concat_str("task_set", "task", *criteria, separator=" ", ignore_nulls=True)
    task_lists = dict(tasks.group_by("group").agg(task.unique().sort().str.join("\n")).rows())
    columns = [name for name in ("domain", "mode", "language") if name not in varied]
    columns += ["major_version", "scorer", "judge"]
    columns += ["benchmark_version"] * ("benchmark_version" in groups[0].factors)
    if varied.isdisjoint(["agent", "agent_label", "agent_variant", "run"]):
        # A factor that names one agent's checkpoints may change the model's name too.
        columns += ["agent"] * (varied <= _CONDITIONS or any(map(_has_several_agents, groups)))
    hashes = {}
    for group in (group for group in groups if group.label in task_lists):
        settings = {
            ascii((get_task_set_name(r["domain"]), *map(r.get, columns))) for r in group.runs
        }
        text = ascii((sorted(settings), task_lists[group.label]))
        hashes[group.label] = hashlib.sha256(text.encode()).hexdigest()[:12]
    return hashes


def _has_several_agents(group: Group) -> bool:
    return len({run["agent"] for run in group.runs}) > 1


def _attach_ranks(estimated: Sequence[tuple[Row, PooledValues]], hashes: dict[str, str]) -> None:
    rankings = defaultdict(list)
    for row, values in estimated:
        row["comparison_group"] = hashes[row["group"]]
        rankings[row["comparison_group"], values.k].append((row, values))
    for candidates in rankings.values():
        attach_ranks(candidates)
