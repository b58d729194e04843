"""Match each claim of a submission with the runs in its directory, and score those runs."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.run_files import SIMULATION_KEY, RunFiles
from taulens.grading.claims import matches_rounded_value
from taulens.study.scores import (
    InfraErrors,
    build_infra_error_filter,
    compute_task_scores,
    estimate_mean_score,
)
from taulens.study.submissions import Claim, Submission
from taulens.study.trials import count_task_trials


class TaskCounts(NamedTuple):
    n_trials: int
    n_passed: int


@dataclass(frozen=True, eq=False)
class ScoredRun:
    path: Path
    header: Mapping[str, Any]
    tasks: Mapping[str, TaskCounts]
    """By task id. If the ids are invalid, each simulation stands for a task."""
    defined_task_ids: Collection[str]
    scores: Mapping[int, float]
    """pass^k by k, with infrastructure errors as failures."""
    scores_without_errors: Mapping[int, float]
    mean_cost: float | None

    def list_unreproduced_k(self, claim: Claim) -> list[int]:
        return [
            k
            for k, claimed in claim.scores.items()
            if k not in self.scores or not matches_rounded_value(100 * self.scores[k], claimed)
        ]


@dataclass(frozen=True)
class ClaimMatch:
    submission: Submission
    claim: Claim
    primary_run: ScoredRun
    """The run with the most tasks, among those that the submission names."""
    other_runs: list[ScoredRun]


@dataclass(frozen=True)
class SubmissionMatch:
    submission: Submission
    has_runs: bool
    matches: list[ClaimMatch]
    unmatched_domains: list[str]


def match_submissions(inputs: AuditInputs) -> list[SubmissionMatch]:
    run_keys = _group_runs_by_directory(inputs)
    keys = {key for group in run_keys.values() for key in group}
    scored = _score_runs(inputs.runs, keys) if keys else {}
    results = []
    for submission in inputs.submissions:
        keys_in_directory = run_keys[_get_directory(submission)]
        runs = [scored[key] for key in keys_in_directory if key in scored]
        matches, unmatched_domains = [], []
        for claim in submission.claims:
            if candidates := [run for run in runs if run.header["domain"] == claim.domain]:
                matches.append(_match_claim(submission, claim, candidates))
            else:
                unmatched_domains.append(claim.domain)
        results.append(
            SubmissionMatch(submission, bool(keys_in_directory), matches, unmatched_domains)
        )
    return results


def iter_claim_matches(inputs: AuditInputs) -> Iterator[ClaimMatch]:
    for result in inputs.compute_once(match_submissions):
        yield from result.matches


def _get_directory(submission: Submission) -> Path:
    return Path(os.path.abspath(submission.path.parent))


def _group_runs_by_directory(inputs: AuditInputs) -> dict[Path, list[str]]:
    """Return the keys of the runs under each submission's directory."""
    groups: dict[Path, list[str]] = {_get_directory(s): [] for s in inputs.submissions}
    if groups and inputs.study.runs.height:
        for key, path in inputs.runs.paths.items():
            absolute_path = Path(os.path.abspath(path))
            for directory in (absolute_path, *absolute_path.parents):
                if directory in groups:
                    groups[directory].append(key)
    return groups


def _match_claim(submission: Submission, claim: Claim, runs: list[ScoredRun]) -> ClaimMatch:
    file_name = Path(claim.trajectory_file or "").name
    named_runs = [run for run in runs if file_name in run.path.parts[-2:]] or runs
    primary = max(named_runs, key=lambda run: (len(run.tasks), not run.list_unreproduced_k(claim)))
    return ClaimMatch(submission, claim, primary, [run for run in runs if run is not primary])


def _score_runs(runs: RunFiles, keys: Collection[str]) -> dict[str, ScoredRun]:
    """Score the runs with these `keys`. One without a graded simulation is omitted."""
    is_selected = pl.col("sha256").is_in(list(keys))
    simulations = runs.simulations.filter(is_selected)
    headers = runs.headers.filter(is_selected).rows_by_key("sha256", named=True, unique=True)
    task_ids = dict(runs.tasks.filter(is_selected).group_by("sha256").agg("task_id").rows())
    costs = dict(simulations.group_by("sha256").agg(pl.col("agent_cost").mean()).rows())
    trials = _select_trials(simulations, "fail")
    scores = _estimate_scores(trials)
    scores_without_errors = _estimate_scores(_select_trials(simulations, "drop"))
    tasks: dict[str, dict[str, TaskCounts]] = defaultdict(dict)
    for row in count_task_trials(trials).iter_rows(named=True):
        tasks[row["run"]][row["task_id"]] = TaskCounts(row["n_trials"], row["n_passed"])
    return {
        key: ScoredRun(
            path=runs.paths[key],
            header=headers[key],
            tasks=counts,
            defined_task_ids=task_ids.get(key, ()),
            scores=scores[key],
            scores_without_errors=scores_without_errors[key],
            mean_cost=costs[key],
        )
        for key, counts in tasks.items()
    }


def _select_trials(simulations: pl.DataFrame, infra_errors: InfraErrors) -> pl.DataFrame:
    return (
        simulations.drop_nulls("passed")
        .filter(build_infra_error_filter(infra_errors))
        .unique(SIMULATION_KEY, keep="first", maintain_order=True)
        .select("passed", run="sha256", task_id=pl.coalesce("task_id", "simulation_id"))
    )


def _estimate_scores(trials: pl.DataFrame) -> defaultdict[str, dict[int, float]]:
    scores: defaultdict[str, dict[int, float]] = defaultdict(dict)
    means = estimate_mean_score(compute_task_scores(trials), ["run"])
    for key, k, estimate in means["run", "k", "estimate"].rows():
        scores[key][k] = estimate
    return scores
