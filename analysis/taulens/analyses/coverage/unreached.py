"""The tools, issues and personas that no task requires or no run exercises."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from taulens.analyses.coverage.results import UNREACHED_RESULT
from taulens.analyses.coverage.task_set_context import build_task_set_result
from taulens.analyses.coverage.tools import collect_gold_tools, list_run_tools
from taulens.core.validation import validate_arguments
from taulens.grading.domains import (
    PERSONAS,
    TELECOM_ID,
    TELECOM_ISSUES,
    get_task_set_name,
    normalize_name,
)
from taulens.study.study import Study
from taulens.study.task_sets import TaskSet, list_task_sets
from taulens.study.tool_types import BUILT_IN, FROM_USER


class _Item(NamedTuple):
    kind: str
    name: str | None = None
    split: str | None = None
    notes: str | None = None


@validate_arguments
def unreached(study: Study, *, split: str | None = None) -> pl.DataFrame:
    """List what a task set does not test, and the tools that its runs never call.

    Args:
        study: The runs and domain directories.
        split: As in `coverage`.

    Returns:
        One row per task set and item. `kind` is `unneeded-write` (no gold action has this
        state-changing tool), `uncalled-tool`, `missing-issue` or `missing-persona`. If `name` is
        null, `notes` says why the items of that kind cannot be listed.

    Examples:
        >>> tl.unreached(study).filter(kind="uncalled-tool").select("task_set", "name")
    """
    task_sets, run_tools = list_task_sets(study, split), list_run_tools(study)

    def list_items(task_set: TaskSet) -> pl.DataFrame:
        items = [
            *_iter_unreached_tools(task_set, study, run_tools),
            *_iter_missing_features(task_set, task_sets),
        ]
        return pl.DataFrame(items, dict.fromkeys(_Item._fields, pl.String), orient="row")

    return build_task_set_result(UNREACHED_RESULT, task_sets, list_items)


def _iter_unreached_tools(
    task_set: TaskSet, study: Study, run_tools: pl.DataFrame
) -> Iterator[_Item]:
    sources = study.options.tool_types.group_by_source(task_set.domain)
    gold_tools = collect_gold_tools(task_set)
    spellings = {
        normalize_name(tool): tool
        for tool in sorted({*sources[BUILT_IN], *gold_tools, *run_tools["name"].unique()})
    }
    types = sources[BUILT_IN] | {
        spellings.get(normalize_name(tool), tool): writes
        for tool, writes in sources[FROM_USER].items()
    }
    if not types:
        reason = "The domain's tools are unknown: list them in a tool-types.csv beside its tasks."
        yield from (_Item(kind, notes=reason) for kind in ("unneeded-write", "uncalled-tool"))
        return
    note = "Upstream's tools are listed as of tau2 2.0." if sources[BUILT_IN] else None
    if task_set.tasks.height:
        unneeded = {tool for tool, writes in types.items() if writes} - gold_tools
        yield from (_Item("unneeded-write", tool, notes=note) for tool in sorted(unneeded))
    is_in_task_set = pl.col("run").is_in(task_set.runs)
    if study.simulations.filter(is_in_task_set)["n_messages"].count():
        uncalled = types.keys() - set(run_tools.filter(is_in_task_set)["name"])
        yield from (_Item("uncalled-tool", tool, notes=note) for tool in sorted(uncalled))
    elif task_set.runs:
        yield _Item("uncalled-tool", notes="No run of these tasks holds messages.")


def _iter_missing_features(task_set: TaskSet, task_sets: Sequence[TaskSet]) -> Iterator[_Item]:
    """Yield the domain's issues and personas that `task_set`, or one of its splits, lacks."""
    domain = get_task_set_name(task_set.domain)
    domain_features = _parse_features(
        task_id
        for other in task_sets
        if get_task_set_name(other.domain) == domain
        for task_ids in (other.tasks["task_id"].to_list(), *other.splits.values())
        for task_id in task_ids
    )
    if domain == "telecom":
        domain_features |= {("missing-issue", issue) for issue in TELECOM_ISSUES}
        domain_features |= {("missing-persona", persona) for persona in PERSONAS}
    for split, task_ids in [(None, task_set.tasks["task_id"].to_list()), *task_set.splits.items()]:
        if features := _parse_features(task_ids):
            missing = sorted(domain_features - features)
            yield from (_Item(kind, name, split) for kind, name in missing)


def _parse_features(task_ids: Iterable[str]) -> set[tuple[str, str]]:
    """Return the issues and personas in `task_ids`, each with the `kind` that reports it."""
    groups = pl.Series(list(task_ids), dtype=pl.String).str.extract_groups(TELECOM_ID)
    features = set()
    for _, issues, persona in groups.struct.unnest().drop_nulls().rows():
        features.add(("missing-persona", persona))
        features.update(("missing-issue", issue) for issue in issues.split("|"))
    return features
