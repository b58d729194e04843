"""Estimate the smallest detectable gap, and the sample size that a given gap requires."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from taulens.analyses.comparisons.gaps import DIFFERENCE, pair_task_scores
from taulens.analyses.comparisons.matching import find_all_pairs
from taulens.analyses.comparisons.pair_context import build_pair_context
from taulens.analyses.comparisons.pairing import PAIR, Pairing
from taulens.analyses.comparisons.results import POWER_RESULT
from taulens.analyses.run_context import build_run_context
from taulens.core.errors import InputError
from taulens.core.notes import Note, join_notes
from taulens.core.validation import validate_arguments
from taulens.stats.power import (
    VarianceComponents,
    find_detectable_gap,
    find_required_task_count,
    find_required_trial_count,
)
from taulens.study.scores import (
    InfraErrors,
    compute_harmonic_mean,
    estimate_trial_variance,
    task_scores,
)
from taulens.study.study import Study

_MIN_RELIABLE_TASKS = 20
_UNPAIRED = Note(
    "assumed-baseline",
    "No partner in the study: assumes an independent baseline with the same variance, which is "
    "conservative.",
)
_FEW_TASKS = Note(
    "few-tasks", f"Rough: the variance comes from fewer than {_MIN_RELIABLE_TASKS} tasks."
)
_TOO_FEW_TASKS = Note("too-few-tasks", "Too few tasks to detect any gap.")
_ONE_TRIAL = Note(
    "one-trial", "With one trial of each task, the effect of more trials cannot be estimated."
)
_TRIALS_INSUFFICIENT = Note(
    "trials-insufficient", "More trials of these tasks cannot reach the gap: it takes more tasks."
)
_PLAN_COLUMNS = ("n_tasks", "n_trials", "sd", "detectable_gap", "tasks_needed", "trials_needed")


class _Target(NamedTuple):
    gap: float
    chance: float
    task_count: int | None
    trial_count: int | None


@validate_arguments
def power(
    study: Study,
    *,
    gap: float = 0.1,
    chance: float = 0.8,
    tasks: int | None = None,
    trials: int | None = None,
    infra_errors: InfraErrors = "fail",
) -> pl.DataFrame:
    """Find the smallest gap in pass^1 that one paired test at the 5% level detects.

    Args:
        study: The runs whose variance the plan is based on.
        gap: The gap in pass^1 to plan for, as a fraction.
        chance: The power: the probability of detecting a gap.
        tasks: The number of tasks to plan for, instead of the study's.
        trials: The number of trials per task to plan for, instead of the study's.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per pair of `ablation` and `compare`, and per run in no pair. `tasks_needed` (at
        `n_trials`) and `trials_needed` (at `n_tasks`) would each detect `gap`.

    Examples:
        >>> tl.power(study, gap=0.05).select("run", "detectable_gap", "tasks_needed")
    """
    if not 0 < gap <= 1:
        raise InputError(f"`gap` must be a fraction above 0 and at most 1; got {gap:g}.")
    if not 0.5 <= chance < 1:
        raise InputError(f"`chance` must be a fraction from 0.5 to below 1; got {chance:g}.")
    for name, count in (("tasks", tasks), ("trials", trials)):
        if count is not None and count < 1:
            raise InputError(f"`{name}` must be at least 1; got {count}.")
    target = _Target(gap, chance, tasks, trials)
    pairs = find_all_pairs(study, infra_errors)
    paired = _estimate_paired_variance(pairs)
    unpaired = _estimate_unpaired_variance(study, infra_errors).filter(
        ~pl.col("run").is_in([*paired["run"], *paired["baseline_run"]])
    )
    return pl.concat(
        POWER_RESULT.finalize(_build_plans(variances, target), context)
        for variances, context in (
            (paired, build_pair_context(pairs)),
            (unpaired, build_run_context(study, infra_errors)),
        )
    )


def _count_trials(column: str) -> pl.Expr:
    """Round the harmonic mean, so that one task with few trials does not set the run's count."""
    return compute_harmonic_mean(column).round().cast(pl.Int64)


def _estimate_paired_variance(pairs: Pairing) -> pl.DataFrame:
    return (
        pair_task_scores(pairs)
        .filter(k=1)
        .group_by(PAIR)
        .agg(
            variance=DIFFERENCE.var(),
            within=estimate_trial_variance().mean() + estimate_trial_variance("baseline_").mean(),
            n_tasks=pl.len(),
            n_trials=pl.min_horizontal(map(_count_trials, ("n_trials", "baseline_n_trials"))),
        )
    )


def _estimate_unpaired_variance(study: Study, infra_errors: InfraErrors) -> pl.DataFrame:
    variances = (
        task_scores(study, infra_errors=infra_errors)
        .filter(k=1)
        .group_by("run")
        .agg(
            variance=2 * pl.col("score").var(),
            within=2 * estimate_trial_variance().mean(),
            n_tasks=pl.len(),
            n_trials=_count_trials("n_trials"),
        )
    )
    return (
        study.runs.select("run")
        .join(variances, on="run", how="left")
        .with_columns(pl.col("n_tasks").fill_null(0), baseline_run=pl.lit(None, pl.String))
    )


def _build_plans(variances: pl.DataFrame, target: _Target) -> pl.DataFrame:
    rows = []
    for observed in variances.iter_rows(named=True):
        plan, notes = _compute_plan(observed, target)
        if observed["baseline_run"] is None and observed["n_tasks"]:
            notes.append(_UNPAIRED)
        rows.append(observed | plan | {"notes": join_notes(*(note.message for note in notes))})
    dtypes = {name: POWER_RESULT.dtypes[name] for name in (*PAIR, *_PLAN_COLUMNS, "notes")}
    return pl.DataFrame(rows, dtypes).with_columns(
        gap=float(target.gap), chance=float(target.chance)
    )


def _compute_plan(
    observed: Mapping[str, Any], target: _Target
) -> tuple[dict[str, Any], list[Note]]:
    if (variance := observed["variance"]) is None:
        return {}, [_TOO_FEW_TASKS]
    task_count = target.task_count or observed["n_tasks"]
    trial_count = target.trial_count or observed["n_trials"]
    plan = {"n_tasks": task_count, "n_trials": trial_count}
    has_repeated_trials = observed["n_trials"] > 1
    if trial_count > 1 and not has_repeated_trials:
        return plan, [_ONE_TRIAL]
    within = min(observed["within"], variance * observed["n_trials"]) if has_repeated_trials else 0
    noise = VarianceComponents(variance - within / observed["n_trials"], within)
    detectable_gap = find_detectable_gap(noise, task_count, trial_count, target.chance)
    required_trials = find_required_trial_count(target.gap, noise, task_count, target.chance)
    if not has_repeated_trials and required_trials != 1:
        required_trials = None
    notes = []
    if not detectable_gap:
        notes.append(_TOO_FEW_TASKS)
    if observed["n_tasks"] < _MIN_RELIABLE_TASKS:
        notes.append(_FEW_TASKS)
    if not required_trials:
        notes.append(_TRIALS_INSUFFICIENT if has_repeated_trials else _ONE_TRIAL)
    return plan | {
        "sd": max(noise.compute_variance(trial_count), 0) ** 0.5,
        "detectable_gap": detectable_gap,
        "tasks_needed": find_required_task_count(target.gap, noise, trial_count, target.chance),
        "trials_needed": required_trials,
    }, notes
