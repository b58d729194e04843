"""Divide runs into groups, and decide which of a group's runs its estimate may use."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from taulens.analyses.pooling.task_values import Member
from taulens.core.errors import IncomparableRunsError
from taulens.core.formatting import format_count, format_list
from taulens.grading.domains import get_task_set_name
from taulens.study.factors import (
    GroupBy,
    build_sort_key,
    format_level,
    list_custom_factors,
    resolve_factors,
)
from taulens.study.settings import SETTING_COLUMNS, get_task_set_and_language
from taulens.study.study import Study

type Run = Mapping[str, Any]

_SINGLE_DOMAIN_COLUMNS = {"domain", "run", "path", "sha256"}


@dataclass
class Group:
    label: str
    runs: list[Run]
    """The runs that its estimate uses. In a comparison, the arms."""
    factors: Sequence[str] = ()
    """The columns of `runs` that it was grouped by."""
    notes: list[str] = field(default_factory=list)
    """If it has no estimate, the first one says why."""
    is_complete: bool = True
    """False if it lacks a task set, and so gets no estimate."""
    is_sample: bool = False
    """Whether it lacks cells or tasks of its benchmark."""

    @property
    def all_runs(self) -> list[Run]:
        """`runs`, with their baselines in a comparison."""
        return self.runs

    def list_pooled_parts(self) -> list[Group]:
        """Return the sets of runs that are each pooled into one estimate."""
        return [self]

    def iter_members(self) -> Iterator[Member]:
        cells: dict[Hashable, int] = {}
        for run in self.runs if self.is_complete else ():
            cell = cells.setdefault(build_cell_key(run), len(cells))
            yield build_member(self.label, run, cell)


def build_member(label: str, run: Run, cell: int, term: int = 0, like: Run | None = None) -> Member:
    """Place `run` in its own stratum or, in a comparison, in that of the arm `like`."""
    task_set, language = get_task_set_and_language(like or run)
    return Member(label, task_set, language, cell, term, run["run"])


def build_cell_key(run: Run) -> Hashable:
    """Return a key that is equal for runs that differ at most in their seed."""
    conditions = json.loads(run["conditions"] or "{}")
    conditions.pop("seed", None)
    names = (*SETTING_COLUMNS, "reasoning_effort", *list_custom_factors(run))
    return *(run[name] for name in names if name != "conditions"), json.dumps(conditions)


def group_runs(study: Study, group_by: GroupBy, *, checks_grading: bool = True) -> list[Group]:
    """Group the runs whose scores may be pooled. Each group's notes name the runs left out.

    Args:
        study: The runs.
        group_by: The columns of `runs` to group by. Without any, each run is a group.
        checks_grading: Whether the estimate depends on how tasks were graded.

    Raises:
        IncomparableRunsError: A group mixes modes, major versions or versions of a task set.
    """
    factors = resolve_factors(study.runs, group_by or "run", "group_by")
    has_several_benchmarks = study.runs["benchmark_version"].drop_nulls().n_unique() > 1
    if has_several_benchmarks and _SINGLE_DOMAIN_COLUMNS.isdisjoint(factors):
        # Upstream keeps banking and intake outside the overall score.
        factors = list(dict.fromkeys([*factors, "benchmark_version"]))
    groups = partition_runs(study.runs.to_dicts(), factors)
    for group in groups:
        remove_unusable_runs(group, is_pooled="run" not in factors)
    families = defaultdict(list)
    for group in groups:
        families["benchmark_version" in factors and group.runs[0]["benchmark_version"]].append(
            group
        )
    for family in families.values():
        select_strata(family, factors)
    for group in groups:
        reject_mixed_runs(study, group, checks_grading=checks_grading)
    return groups


def partition_runs(runs: Iterable[Run], factors: Sequence[str]) -> list[Group]:
    """Return one group for each combination of `factors`, with numeric levels in order."""
    partitions = defaultdict(list)
    for run in runs:
        partitions[tuple(run[name] for name in factors)].append(run)
    keys, groups, labels = sort_levels(list(partitions), factors), [], set()
    for key in keys:
        label = "/".join(format_level(name, partitions[key][0]) for name in factors) or "overall"
        while label in labels:
            label += "+"
        labels.add(label)
        groups.append(Group(label, partitions[key], factors))
    return groups


def sort_levels(keys: list[tuple[Any, ...]], factors: Sequence[str]) -> list[tuple[Any, ...]]:
    """Sort combinations of `factors`. Names keep the study's order, which `study.toml` can set."""
    ranks = []
    for index, name in enumerate(factors):
        levels = list(dict.fromkeys(key[index] for key in keys))
        if name == "seed" or list_custom_factors([name]):
            levels.sort(key=build_sort_key)
        ranks.append({level: rank for rank, level in enumerate(levels)})
    return sorted(keys, key=lambda key: [r[level] for r, level in zip(ranks, key, strict=True)])


def remove_unusable_runs(group: Group, *, is_pooled: bool = True) -> None:
    """Remove the runs that would bias the estimate, or whose tasks cannot be identified."""
    reasons = defaultdict(list)
    for run in group.runs:
        if not run["n_recorded"]:
            reasons["Left out, as it has no simulations to score"].append(run["run"])
        elif not run["task_ids_valid"]:
            reasons["Left out, as its task ids are missing or wrong"].append(run["run"])
        elif is_pooled and run["outcome_selection"]:
            reasons["Left out, as it reruns tasks that had failed"].append(run["run"])
    group.notes += [f"{reason}: {format_list(labels)}." for reason, labels in reasons.items()]
    unusable = {label for labels in reasons.values() for label in labels}
    usable = [run for run in group.runs if run["run"] not in unusable]
    group.runs, group.is_complete = usable or group.runs, bool(usable)


def select_strata(
    groups: Sequence[Group], factors: Sequence[str], other_domains: Iterable[str] = ()
) -> None:
    """Give all `groups` the same task sets and policy variants, or mark them as incomplete.

    Args:
        groups: Groups whose estimates are read side by side.
        factors: The columns that they were grouped by.
        other_domains: Further domains whose task sets every group must have.
    """
    if _SINGLE_DOMAIN_COLUMNS & set(factors):
        return
    groups = [group for group in groups if group.is_complete]
    domains = {*other_domains, *(run["domain"] for group in groups for run in group.runs)}
    required = set(map(get_task_set_name, domains))
    shared_variants = _find_shared_variants(groups)
    for group in groups:
        # Groups may have been chosen to differ in their policy.
        group_variants = _find_shared_variants([group])
        variants = {name: shared_variants[name] or local for name, local in group_variants.items()}
        if conflicts := [name for name, shared in variants.items() if not shared]:
            raise IncomparableRunsError(
                f"Cannot pool {group.label}: its agents ran {conflicts[0]} under different "
                f"policies. Group by domain too, or select runs with --where (`Study.filter`)."
            )
        left_out = {run["domain"] for run in group.runs} - set().union(*variants.values())
        if left_out:
            group.runs = [run for run in group.runs if run["domain"] not in left_out]
            names = format_list(sorted(left_out))
            group.notes.append(f"Left out, as not every agent or group has it: {names}.")
        if missing := sorted(required - variants.keys()):
            group.is_complete = False
            group.notes.insert(
                0,
                f"No overall estimate, as it lacks {format_list(missing)}. Group by domain too, or "
                "select the shared domains.",
            )


def _find_shared_variants(groups: Sequence[Group]) -> dict[str, set[str]]:
    """Return each task set's domains that all agents with that task set have, in all `groups`."""
    variants: dict[str, dict[Hashable, set[str]]] = defaultdict(lambda: defaultdict(set))
    for group in groups:
        for run in group.runs:
            task_set = get_task_set_name(run["domain"])
            variants[task_set][group.label, run["agent_variant"]].add(run["domain"])
    return {name: set.intersection(*by_agent.values()) for name, by_agent in variants.items()}


def reject_mixed_runs(study: Study, group: Group, *, checks_grading: bool) -> None:
    """Raise `IncomparableRunsError` if the runs of `group` measure different things."""
    if len(group.runs) < 2 or not group.is_complete:
        return
    for column, noun in (("mode", "modes"), ("major_version", "major versions of tau2")):
        if len(values := _list_values(group.runs, column)) > 1:
            raise IncomparableRunsError(
                f"Cannot pool {group.label} over the {noun} {format_list(values)}. Group by "
                f"{column} too, or select one, as with --where {column}={values[0]}."
            )
    if not checks_grading:
        return
    versions = defaultdict(list)
    for run in group.runs:
        versions[get_task_set_and_language(run)].append(run)
    for (task_set, _), runs in versions.items():
        if difference := len(runs) > 1 and _describe_grading_difference(study, runs):
            raise IncomparableRunsError(
                f"Cannot pool {group.label} over differently graded versions of {task_set}: "
                f"{difference}. Select one version with --where (`Study.filter`)."
            )


def _list_values(runs: Sequence[Run], column: str) -> list[str]:
    return list(dict.fromkeys(str(run[column]) for run in runs if run[column] is not None))


def _describe_grading_difference(study: Study, runs: Sequence[Run]) -> str | None:
    for column in ("scorer", "judge"):
        if len(values := _list_values(runs, column)) > 1:
            return f"the {column} is {format_list(values)}"
    tasks = study.tasks.select("run", "canonical_task_id", "grading_hash")
    regraded = (
        tasks.filter(pl.col("run").is_in([run["run"] for run in runs]))
        .unique(["canonical_task_id", "grading_hash"], keep="first", maintain_order=True)
        .group_by("canonical_task_id", maintain_order=True)
        .agg("run")
        .filter(pl.col("run").list.len() > 1)
    )
    if regraded.is_empty():
        return None
    task_id, (first, second, *_) = regraded.row(0)
    return (
        f"the criteria of {format_count(regraded.height, 'task')} differ, such as those of "
        f"{task_id!r} in {first} and {second}"
    )
