"""Recompute what a 2.0 leaderboard package states from the trials that it lists."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import polars as pl

from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Examined, Finding, Outcome
from taulens.core.formatting import format_count
from taulens.grading.benchmark_records import (
    BenchmarkPackage,
    CrossedResults,
    FrameCell,
    Summary,
    Trial,
)
from taulens.grading.benchmarks import CROSSED_FILE, Cell, format_cell
from taulens.grading.outcomes import is_pass

type _Totals = dict[str, Any]
"""Values for fields of `Totals` or of `CrossedResults`."""

_TOLERANCE = 1e-9
_COUNTS = [f"{kind}_trials" for kind in ("expected", "scored", "error", "unscored", "missing")]


def check_package_claims(inputs: AuditInputs) -> Iterator[Outcome]:
    for entry in inputs.study.artifacts.benchmark_packages:
        package = entry.submission.get()
        submission = package.submission
        differences = {
            "Its summary does not follow from its trials": [
                *_compare_summary(package, submission.summary, submission.frame.cells),
                *_compare_requested_summary(package),
            ],
            "Its trials do not fit its frame": list(_find_invalid_trials(package)),
            f"Its {CROSSED_FILE} does not follow from its outcomes": list(
                _compare_crossed(package)
            ),
            "Its trials differ from the trajectories in its directory": list(
                _compare_trajectories(package, inputs)
            ),
        }
        for subject, lines in differences.items():
            if lines:
                message = f"{subject}: {lines[0]}" + (
                    f", and {format_count(len(lines) - 1, 'more difference')}."
                    if lines[1:]
                    else "."
                )
                meaning = "The package contradicts itself, or the runs that it was made from."
                yield Finding(package.path, message, len(lines), evidence=lines, meaning=meaning)
        trials = format_count(len(submission.trials), "trial")
        yield Examined(package.path, f"Its summary follows from its {trials}.")


def _compare_requested_summary(package: BenchmarkPackage) -> Iterator[str]:
    requested, selection = package.submission.requested, package.submission.selection
    if requested and selection:
        yield from (
            f"requested {line}" for line in _compare_summary(package, requested, selection.cells)
        )


def _compare_summary(
    package: BenchmarkPackage, summary: Summary, cells: Sequence[FrameCell]
) -> Iterator[str]:
    trials = defaultdict(list)
    for trial in package.submission.trials:
        trials[trial.cell].append(trial)
    trial_count = len(package.submission.frame.trials)
    by_cell = {
        cell.cell: _compute_cell_totals(cell, trials[cell.cell], trial_count) for cell in cells
    }
    yield from _compare_fields("overall", summary, _combine_cells(list(by_cell.values())))
    for axis, stated in enumerate((summary.by_language, summary.by_domain)):
        for name, totals in stated.items():
            members = [values for cell, values in by_cell.items() if cell[axis] == name]
            yield from _compare_fields(name, totals, _combine_cells(members))
    for record in summary.cells:
        cell = record.language, record.domain
        yield from _compare_fields(
            format_cell(cell), record, by_cell.get(cell) or _combine_cells([])
        )


def _compute_cell_totals(cell: FrameCell, trials: Sequence[Trial], trial_count: int) -> _Totals:
    task_ids, rewards = set(cell.canonical_task_ids), defaultdict(list)
    trials = [trial for trial in trials if trial.canonical_task_id in task_ids]
    for trial in trials:
        if trial.scored_reward is not None:
            rewards[trial.canonical_task_id].append(trial.scored_reward)
    statuses, expected_count = Counter(t.status for t in trials), len(task_ids) * trial_count
    is_complete = bool(rewards) and statuses["scored"] + statuses["error"] == expected_count
    score = fmean(map(fmean, rewards.values())) if rewards else None
    return {
        "score": score if is_complete else None,
        "observed_score": score,
        "complete": is_complete,
        "expected_trials": expected_count,
        "missing_trials": expected_count - len(trials),
        **{f"{status}_trials": statuses[status] for status in ("scored", "error", "unscored")},
    }


def _combine_cells(cells: Sequence[_Totals]) -> _Totals:
    scores = [cell["observed_score"] for cell in cells if cell["observed_score"] is not None]
    score, is_complete = fmean(scores) if scores else None, all(c["complete"] for c in cells)
    return {
        "score": score if is_complete else None,
        "observed_score": score,
        "complete": is_complete,
        **{name: sum(cell[name] for cell in cells) for name in _COUNTS},
    }


def _compare_fields(scope: str, stated: object, expected: _Totals) -> Iterator[str]:
    for name, value in expected.items():
        claimed = getattr(stated, name)
        if claimed != value and (None in (claimed, value) or abs(claimed - value) > _TOLERANCE):
            yield (
                f"{scope} {name} is {_format_value(claimed)}, "
                f"and recomputes to {_format_value(value)}"
            )


def _format_value(value: float | None) -> str:
    if isinstance(value, float):
        return f"{value:.9g}"
    return "null" if value is None else str(value).lower()


def _format_trial_name(cell: Cell, task_id: str, index: int) -> str:
    return f"{format_cell(cell)} task {task_id} trial {index}"


def _find_invalid_trials(package: BenchmarkPackage) -> Iterator[str]:
    trials, planned = package.submission.trials, set(package.list_planned_trials())
    for key, count in Counter(trial.key for trial in trials).items():
        if key not in planned:
            yield f"{_format_trial_name(*key)} is outside the frame"
        elif count > 1:
            yield f"{_format_trial_name(*key)} is listed {count} times"
    for trial in trials:
        if (trial.status == "scored") != (trial.reward is not None):
            reward = _format_value(trial.reward)
            yield (
                f"{_format_trial_name(*trial.key)} has the status {trial.status} "
                f"and the reward {reward}"
            )
    if (count := len({trial.condition_fingerprint for trial in trials})) > 1:
        yield f"they have {count} different condition fingerprints"


def _compare_crossed(package: BenchmarkPackage) -> Iterator[str]:
    crossed: CrossedResults | None = package.crossed
    if not crossed:
        return
    cells: list[_Totals] = []
    for record in crossed.cells:
        passes = [task.passed for task in record.tasks if task.passed is not None]
        score = fmean(passes) if passes else None
        cells.append({"score": score, "scored_tasks": len(passes), "passed_all": sum(passes)})
        yield from _compare_fields(format_cell(record.cell), record, cells[-1])
    scores = [cell["score"] for cell in cells]
    totals = {name: sum(cell[name] for cell in cells) for name in ("scored_tasks", "passed_all")}
    score = fmean(scores) if scores and None not in scores else None
    yield from _compare_fields("overall", crossed, {"score": score, **totals})
    regular = {(r.cell, t.canonical_task_id): t.passes[0] for r in crossed.cells for t in r.tasks}
    for trial in package.submission.trials:
        if regular.get(trial.key[:2], "absent") != is_pass(trial.scored_reward, None):
            yield f"{_format_trial_name(*trial.key)} has another outcome in the regular condition"


def _compare_trajectories(package: BenchmarkPackage, inputs: AuditInputs) -> Iterator[str]:
    directory = package.path.absolute().parent
    keys = [k for k, path in inputs.runs.paths.items() if path.absolute().is_relative_to(directory)]
    is_regular = ~pl.col("conditions").fill_null("").str.contains('"pass3_condition":"\\w+_heavy"')
    runs = inputs.runs.headers.filter(
        pl.col("sha256").is_in(keys), ~pl.col("is_package_cell"), is_regular
    )
    simulations = inputs.runs.simulations.select(
        "sha256", "task_id", "trial", "reward", "infra_error"
    )
    stored = (
        simulations.join(runs["sha256", "language", "domain"], "sha256", maintain_order="left")
        .join(
            inputs.runs.tasks["sha256", "task_id", "canonical_task_id"],
            ["sha256", "task_id"],
            maintain_order="left",
        )
        .with_columns(reward=pl.when(~pl.col("infra_error")).then("reward"))
    )
    claimed: Mapping[object, float | None] = {
        t.key: t.scored_reward for t in package.submission.trials
    }
    for language, domain, task_id, index, reward in stored[
        "language", "domain", "canonical_task_id", "trial", "reward"
    ].rows():
        key = (language, domain), task_id, index
        if claimed.get(key, reward) != reward:
            yield (
                f"{_format_trial_name(*key)} is stated as {_format_value(claimed[key])} "
                f"and stored as {_format_value(reward)}"
            )
