"""Estimate the curve of a score over a numeric factor, its change and its best checkpoint."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from taulens.analyses.pooling.context import add_run_notes, finalize_groups, select_estimable
from taulens.analyses.pooling.groups import (
    Group,
    Run,
    build_cell_key,
    build_member,
    partition_runs,
    reject_mixed_runs,
    remove_unusable_runs,
    select_strata,
)
from taulens.analyses.pooling.measures import compute_measure
from taulens.analyses.pooling.rows import adjust_rows, attach_other_rule
from taulens.analyses.pooling.task_values import Member, PooledValues, pool_task_values
from taulens.analyses.trends.results import CURVE_RESULT, TREND_RESULT
from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.notes import Note, join_notes, warn_note
from taulens.core.validation import validate_arguments
from taulens.stats.pooled import compute_trend_coefficients
from taulens.stats.ranks import compute_pairwise_z, find_possible_best
from taulens.study.factors import GroupBy, format_factor_value, list_custom_factors, resolve_factors
from taulens.study.scores import InfraErrors
from taulens.study.study import Study

_TRAINING_NOISE = (
    "The interval allows for the choice of tasks and trials, not for variation between training "
    "runs or checkpoints."
)
_SETTING_NOUNS = {
    "agent": "model name",
    "agent_args": "agent arguments",
    "user": "user model",
    "user_args": "user arguments",
    "language": "language",
    "policy": "policy",
    "max_steps": "step limit",
    "scorer": "scorer",
    "judge": "judge",
}


@dataclass
class _Curve(Group):
    checkpoints: dict[float, list[Run]] = field(default_factory=dict)
    """The runs at each position, in ascending order."""

    def list_pooled_parts(self) -> list[Group]:
        return [Group(self.label, runs) for runs in self.checkpoints.values()]

    def iter_members(self) -> Iterator[Member]:
        cells: dict[Hashable, int] = {}
        for term, runs in enumerate(self.checkpoints.values() if self.is_complete else ()):
            for run in runs:
                yield build_member(
                    self.label, run, cells.setdefault(build_cell_key(run), len(cells)), term
                )


@validate_arguments
def estimate_trend(
    study: Study,
    *,
    over: str,
    group_by: GroupBy = None,
    metric: str | None = None,
    k: int = 1,
    per_checkpoint: bool = False,
    infra_errors: InfraErrors = "fail",
) -> pl.DataFrame:
    """Estimate how the overall score changes over a numeric factor, and where it could be highest.

    Args:
        study: The runs to analyze.
        over: A numeric factor, such as a training step. Each of its values is a checkpoint.
        group_by: The factors that separate curves. By default every factor that `over` does not
            determine, except the domain, the language and the seed.
        metric: A number per simulation to use in place of pass^k, as in `summary`.
        k: The k of pass^k.
        per_checkpoint: Whether to return the curve instead, with one row per checkpoint.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per curve. `estimate` is the least-squares change from the first checkpoint to the
        last. `best_conf_low` allows for `best` having been picked as the highest.

    Examples:
        >>> tl.estimate_trend(sweep, over="step").select("estimate", "p_value", "could_be_best")
    """
    if k < 1 or (metric and k > 1):
        raise InputError(f"`k` must be at least 1, and 1 for a metric; got {k}.")
    [over] = resolve_factors(study.runs, over, "over")
    curves = _build_curves(study, over, group_by, checks_grading=metric is None)
    measure = compute_measure(study, metric, infra_errors)
    pooled = pool_task_values((m for c in curves for m in c.iter_members()), measure, k=int(k))
    add_run_notes(study, curves, measure, infra_errors)
    trends, points = [], []
    for curve in curves:
        row: dict[str, Any] = {"group": curve.label, "k": int(k), "over": over, "n_tasks": 0}
        trends.append(row)
        for values in select_estimable(curve, pooled[curve.label][None]):
            row["n_tasks"] = values.task_count
            trend, estimates = _fit_curve(list(curve.checkpoints), values, ranks=measure.is_score)
            points += [row | point for point in estimates]
            row |= trend
            if measure.is_score:
                coefficients = list(compute_trend_coefficients(list(curve.checkpoints)))
                members = list(curve.iter_members())
                attach_other_rule([row], study, members, infra_errors, coefficients, "change")
            if row.get("notes"):
                curve.notes.append(_locate_infra_errors(study, curve, over))
            row["notes"] = join_notes(row.get("notes"), _TRAINING_NOISE)
    if per_checkpoint:
        return finalize_groups(CURVE_RESULT, points, study, curves, measure)
    return finalize_groups(TREND_RESULT, adjust_rows(trends), study, curves, measure)


def _locate_infra_errors(study: Study, curve: _Curve, over: str) -> str:
    failed = study.simulations["run"].filter(study.simulations["infra_error"])
    counts = {
        position: int(failed.is_in([run["run"] for run in runs]).sum())
        for position, runs in curve.checkpoints.items()
    }
    parts = (f"{n:,} at {over} {format_factor_value(x)}" for x, n in counts.items() if n)
    return f"Infrastructure errors: {format_list(parts, 8)}."


def _build_curves(
    study: Study, over: str, group_by: GroupBy, *, checks_grading: bool
) -> list[_Curve]:
    positions = study.runs[over].cast(pl.String).cast(pl.Float64, strict=False)
    is_numeric = positions.is_finite().fill_null(False)
    if positions.filter(is_numeric).n_unique() < 2:
        levels = format_list(map(repr, study.runs[over].unique(maintain_order=True)))
        raise InputError(f"`over` must be a factor with at least two numbers; {over} has {levels}.")
    if labels := study.runs["run"].filter(~is_numeric).to_list():
        message = f"Left out of the trend, as its {over} is not a number."
        warn_note(Note("no-position", message, format_list(labels)))
    runs = study.runs.filter(is_numeric).to_dicts()
    if group_by:
        factors = resolve_factors(study.runs, group_by, "group_by")
    else:
        factors = _find_independent_factors(runs, over)
    if over in factors:
        raise InputError(f"`group_by` must not include {over}, which `over` names.")
    curves = []
    for group in partition_runs(runs, factors):
        curve = _Curve(group.label, group.runs, factors)
        remove_unusable_runs(curve)
        reject_mixed_runs(study, curve, checks_grading=False)
        _select_checkpoints(study, curve, over, checks_grading=checks_grading)
        curves.append(curve)
    return curves


def _find_independent_factors(runs: Sequence[Run], over: str) -> list[str]:
    """Return the factors that vary apart from `over`, and from the domain or language."""

    def count_combinations(names: Sequence[str]) -> int:
        return len(
            {tuple(run[name] for name in (over, "domain", "language", *names)) for run in runs}
        )

    factors = [
        name for name in ("mode", "major_version") if len({run[name] for run in runs} - {None}) > 1
    ]
    for name in (*list_custom_factors(runs[0]), "agent", "reasoning_effort", "user"):
        if count_combinations([*factors, name]) > count_combinations(factors):
            factors.append(name)
    return factors


def _select_checkpoints(study: Study, curve: _Curve, over: str, *, checks_grading: bool) -> None:
    """Keep the checkpoints that have all of the curve's task sets, and note the others."""
    checkpoints = partition_runs(curve.runs, [over])
    select_strata(checkpoints, curve.factors)
    domains = {run["domain"] for run in curve.runs}
    if incomplete := [group.label for group in checkpoints if not group.is_complete]:
        curve.notes.append(f"Left out, as it lacks a domain: {format_list(incomplete)}.")
    checkpoints = [group for group in checkpoints if group.is_complete]
    # Checkpoints are scored on the tasks that all have, which one that is still running limits.
    unfinished = [group for group in checkpoints if _lacks_planned_tasks(study, group)]
    if unfinished and len(checkpoints) - len(unfinished) > 1:
        names = format_list(group.label for group in unfinished)
        curve.notes.append(f"Left out, as a partial run lacks some of its tasks: {names}.")
        checkpoints = [group for group in checkpoints if group not in unfinished]
    for group in sorted(checkpoints, key=lambda group: float(group.runs[0][over])):
        reject_mixed_runs(study, group, checks_grading=checks_grading)
        curve.checkpoints.setdefault(float(group.runs[0][over]), []).extend(group.runs)
    if len(curve.checkpoints) < 2:
        curve.is_complete = False
        curve.notes.insert(0, f"No trend: fewer than two values of {over} have every domain.")
        return
    curve.runs = [run for runs in curve.checkpoints.values() for run in runs]
    if variants := sorted(domains - {run["domain"] for run in curve.runs}):
        curve.notes.append(f"Left out, as not every checkpoint has it: {format_list(variants)}.")
    if changes := _list_changing_settings(curve, over):
        curve.notes.append(f"The checkpoints also differ in their {format_list(changes, 6)}.")


def _lacks_planned_tasks(study: Study, checkpoint: Group) -> bool:
    return any(
        study.simulations.filter(run=run["run"])["task_id"].n_unique() * run["num_trials"]
        < run["n_planned"]
        for run in checkpoint.runs
        if run["partial"] and run["num_trials"]
    )


def _list_changing_settings(curve: _Curve, over: str) -> list[str]:
    factors = (name for name in list_custom_factors(curve.runs[0]) if name != over)
    return [
        noun
        for name, noun in (_SETTING_NOUNS | {name: name for name in factors}).items()
        if len({frozenset(run[name] for run in runs) for runs in curve.checkpoints.values()}) > 1
    ]


def _fit_curve(
    positions: Sequence[float], values: PooledValues, *, ranks: bool
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return the columns of the trend, and those of each checkpoint."""
    trend = values.estimate_contrast(compute_trend_coefficients(positions), allows_sign_flip=False)
    trend |= {"first": positions[0], "last": positions[-1], "n_checkpoints": len(positions)}
    points: list[dict[str, Any]] = [
        {"position": x, **values.estimate_term(term)} for term, x in enumerate(positions)
    ]
    estimates = np.array([point["estimate"] for point in points])
    offsets = (np.array(positions) - np.mean(positions)) / np.ptp(positions)
    for point, offset in zip(points, offsets, strict=True):
        point["fitted"] = float(estimates.mean() + offset * trend["estimate"])
    if ranks:
        z = compute_pairwise_z([stratum.values for stratum in values.strata], values.weights)
        best = int(estimates.round(12).argmax())
        for index, (point, is_possible) in enumerate(
            zip(points, find_possible_best(z), strict=True)
        ):
            point |= {"could_be_best": bool(is_possible), "is_best": index == best}
        trend |= values.estimate_term(best, "best_", candidate_count=len(positions))
        trend["best"] = positions[best]
        trend["could_be_best"] = "\n".join(
            format_factor_value(p["position"]) for p in points if p["could_be_best"]
        )
    return trend, points
