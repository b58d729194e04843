"""Check that each reward was graded on everything that its task's reward basis requires."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import polars as pl

from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.distinct import map_distinct_rows
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Outcome
from taulens.analyses.audit.regrading import parse_reward_breakdown
from taulens.analyses.audit.run_files import SIMULATION_KEY
from taulens.core.formatting import format_count
from taulens.grading.signal import group_checks_by_component, is_database_checked
from taulens.study.signals import parse_criteria

_TASK_KEY = ("sha256", "task_id")


class _JudgedComponent(NamedTuple):
    name: str
    count_column: str
    json_field: str
    noun: str


_JUDGED_COMPONENTS = (
    _JudgedComponent("NL_ASSERTION", "n_assertion_verdicts", "nl_assertions", "assertion"),
    _JudgedComponent(
        "COMMUNICATE", "n_communicate_verdicts", "communicate_checks", "required string"
    ),
)


@register_check(
    "missing-verdict",
    "error",
    Scope.RUN,
    "tau2 passes a check for which its judge returns no verdict.",
)
def check_verdict_counts(inputs: AuditInputs) -> Iterator[Outcome]:
    """Report passes with fewer stored verdicts than their task has gating judged checks."""
    runs = inputs.runs
    passes = runs.simulations.filter("passed").remove(graded_as_task=False)
    passes = runs.join_headers(passes, "unread").join(
        inputs.compute_once(_list_requirements), on=_TASK_KEY, maintain_order="left"
    )
    checkable = pl.concat(_select_checkable(passes, component) for component in _JUDGED_COMPONENTS)
    shortfalls = checkable.filter(pl.col("n_verdicts") < pl.col("n_expected"))
    columns = ["simulation_id", "task_id", "noun", "n_expected", "n_verdicts"]
    lines = (
        shortfalls.with_columns(line=map_distinct_rows(shortfalls, columns, _describe_shortfall))
        .group_by("sha256", "position")
        .agg("line")
    )
    yield from runs.mark_examined(checkable)
    yield from runs.report(
        passes.join(shortfalls, on=SIMULATION_KEY, how="semi", maintain_order="left").join(
            lines, on=["sha256", "position"], how="left", maintain_order="left"
        ),
        "Passes that lack a verdict for a check that gates their reward: {count:,}.",
        evidence=pl.col("line").explode(empty_as_null=False).drop_nulls(),
    )


def _select_checkable(passes: pl.DataFrame, component: _JudgedComponent) -> pl.DataFrame:
    """Select the passes that `component` gates and whose verdicts for it were read."""
    gated = passes.filter(
        pl.col(component.name) > 0,
        pl.col(component.count_column).is_not_null(),
        ~pl.col("unread").list.contains(component.json_field),
    )
    is_graded = partial(_is_graded_on, component.name)
    return gated.filter(
        map_distinct_rows(gated, ["reward_breakdown"], is_graded, pl.Boolean)
    ).select(
        *SIMULATION_KEY,
        "position",
        "task_id",
        noun=pl.lit(component.noun),
        n_expected=component.name,
        n_verdicts=component.count_column,
    )


def _is_graded_on(component: str, breakdown_json: str | None) -> bool:
    # A component that is absent from a breakdown is reported as basis-mismatch.
    breakdown = parse_reward_breakdown(breakdown_json)
    return not breakdown or component in breakdown


def _describe_shortfall(
    simulation_id: str, task_id: str, noun: str, expected_count: int, verdict_count: int
) -> str:
    return (
        f"{simulation_id}: task {task_id} has {format_count(expected_count, noun)} and "
        f"{format_count(verdict_count, 'verdict')}"
    )


@register_check(
    "basis-mismatch", "error", Scope.RUN, "These were graded on less than their tasks require."
)
def check_reward_bases(inputs: AuditInputs) -> Iterator[Outcome]:
    runs = inputs.runs
    graded = runs.simulations.filter(pl.col("reward_breakdown") != "{}").join(
        inputs.compute_once(_list_requirements), on=_TASK_KEY, maintain_order="left"
    )
    absent = map_distinct_rows(graded, ["required", "reward_breakdown"], _list_absent_components)
    yield from runs.mark_examined(graded)
    yield from runs.report(
        graded.with_columns(absent=absent).remove(absent=""),
        "Rewards that leave out a component of their task's reward basis: {count:,}.",
        evidence=pl.col("absent").unique().sort(),
    )


def _list_absent_components(required: list[str], breakdown_json: str) -> str:
    return ", ".join(sorted(set(required) - parse_reward_breakdown(breakdown_json).keys()))


def _list_requirements(inputs: AuditInputs) -> pl.DataFrame:
    """Return each task's `required` components, and its check count for each judged one."""
    tasks = inputs.runs.tasks.unique(_TASK_KEY, keep="last")
    dtype = pl.Struct(
        {"required": pl.List(pl.String)} | {c.name: pl.Int64 for c in _JUDGED_COMPONENTS}
    )
    requirements = map_distinct_rows(tasks, ["criteria"], _parse_requirements, dtype)
    return tasks.select(_TASK_KEY).hstack(requirements.struct.unnest()).drop_nulls("required")


def _parse_requirements(criteria_json: str | None) -> dict[str, object]:
    if not (criteria := parse_criteria(criteria_json)):
        return {"required": None}
    counts = {name: len(checks) for name, checks in group_checks_by_component(criteria).items()}
    counts["DB"] = is_database_checked(criteria)
    gating = {
        name: count for name, count in counts.items() if count and name in criteria.reward_basis
    }
    return {"required": list(gating)} | {c.name: gating.get(c.name, 0) for c in _JUDGED_COMPONENTS}
