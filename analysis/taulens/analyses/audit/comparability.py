"""Determine which runs differ in nothing but the agent."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import combinations
from typing import Any

import polars as pl

from taulens.analyses.audit.results import COMPARABILITY_RESULT
from taulens.analyses.audit.run_settings import CONDITION_NAMES, TEXT_NAMES, list_run_snapshots
from taulens.core.errors import UnsupportedError
from taulens.core.formatting import format_count
from taulens.core.notes import join_notes
from taulens.core.validation import validate_arguments
from taulens.grading.modes import is_solo
from taulens.grading.releases import normalize_policy_lines
from taulens.study.domain_snapshot import TaskDefinitions
from taulens.study.settings import list_grader_differences
from taulens.study.study import Study

_MAX_RUNS = 1000


@validate_arguments
def comparability(study: Study) -> pl.DataFrame:
    """Determine whether the scores of two runs measure the same thing.

    They do if nothing but the agent and its arguments differs.

    Args:
        study: At most 1,000 runs.

    Returns:
        One row per two runs of a task set. `comparable` is null if no difference is recorded and
        a run defines no tasks.

    Examples:
        >>> tl.comparability(study).remove("comparable").select("run", "other_run", "reasons")
    """
    if study.runs.height > _MAX_RUNS:
        raise UnsupportedError(
            f"comparability supports at most {_MAX_RUNS:,} runs; got {study.runs.height:,}. Select "
            "runs with `where` (--where), or compare their fingerprints with `identity`."
        )
    compare_tasks = cache(_compare_tasks)
    rows = []
    for (run, snapshot), (other, other_snapshot) in combinations(list_run_snapshots(study), 2):
        task_reasons = compare_tasks(snapshot.tasks, other_snapshot.tasks)
        if task_reasons is None:
            continue
        reasons = join_notes(*task_reasons, *_compare_settings(run, other))
        is_known = reasons or (snapshot.tasks.rows and other_snapshot.tasks.rows)
        is_comparable = not reasons if is_known else None
        is_synthetic = run["synthetic"] or other["synthetic"]
        rows.append((run["run"], other["run"], run["domain"], is_comparable, reasons, is_synthetic))
    frame = pl.DataFrame(rows, COMPARABILITY_RESULT.dtypes, orient="row")
    return COMPARABILITY_RESULT.finalize(frame)


def _compare_tasks(first: TaskDefinitions, second: TaskDefinitions) -> list[str] | None:
    """List how the tasks differ, or return None if they are not of the same task set."""
    if not first.is_same_task_set(second.domain, second.fingerprints):
        return None
    changed, reasons = first.compare(second.fingerprints), []
    if changed.grading:
        reasons.append(f"grading of {format_count(len(changed.grading), 'task')}")
    if first.rows and second.rows and (unshared := first.rows.keys() ^ second.rows.keys()):
        reasons.append(f"{format_count(len(unshared), 'task')} in only one")
    if changed.text:
        reasons.append(f"wording of {format_count(len(changed.text), 'task')}")
    return reasons


def _compare_settings(first: Mapping[str, Any], second: Mapping[str, Any]) -> Iterator[str]:
    if first["partial"] or second["partial"]:
        yield "a partial run"
    if "merged" in (first["outcome_selection"], second["outcome_selection"]):
        yield "a run inflated by reruns"
    yield from list_grader_differences(first, second)
    for column, name in TEXT_NAMES.items():
        if (
            first[column]
            and second[column]
            and normalize_policy_lines(first[column]) != normalize_policy_lines(second[column])
        ):
            yield name
    both_have_users = not is_solo(first["mode"]) and not is_solo(second["mode"])
    for column, name in CONDITION_NAMES.items():
        if first[column] != second[column] and (both_have_users or not column.startswith("user")):
            yield name
    if first["mode"] == second["mode"] and first["policy"] == second["policy"]:
        policies = [set(run["simulation_policies"]) for run in (first, second)]
        if all(policies) and policies[0] != policies[1]:
            yield "policy of the simulations"
    # A commit may be abbreviated. Outside a repository tau2 records "unknown".
    shorter, longer = sorted((run["git_commit"] or "unknown" for run in (first, second)), key=len)
    if "unknown" not in (shorter, longer) and not longer.startswith(shorter):
        yield "git commit"
