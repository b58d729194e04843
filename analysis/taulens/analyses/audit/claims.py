"""Check a submission's claims against its trajectories."""

import re
from collections.abc import Iterator

from taulens.analyses.audit.benchmark_claims import check_package_claims
from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.claimed_runs import (
    ClaimMatch,
    ScoredRun,
    iter_claim_matches,
    match_submissions,
)
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Examined, Finding, NotChecked, Outcome, Severity
from taulens.core.formatting import format_count, format_list, format_percent
from taulens.grading.claims import (
    count_droppable_tasks,
    matches_rounded_value,
    normalize_model_name,
)
from taulens.grading.releases import compute_short_hash, get_base_task_hashes

type _Mismatch = tuple[Severity, str]

_MIN_RETRIED_FRACTION = 0.8
"""A smaller run is a retry if this fraction of its tasks failed in the primary run."""


@register_check(
    "claim-mismatch", "error", Scope.SUBMISSION, "The claim is not what these trajectories give."
)
def check_claims(inputs: AuditInputs) -> Iterator[Outcome]:
    yield from check_package_claims(inputs)
    for match in iter_claim_matches(inputs):
        path, claim, run = match.submission.path, match.claim, match.primary_run
        evidence = [inputs.study.provenance.get_relative_name(run.path)]
        for compare in (_compare_scores, _compare_cost, _compare_tasks, _compare_models):
            for severity, text in compare(match):
                yield Finding(path, f"{claim.domain}: {text}", evidence=evidence, severity=severity)
        cost = "" if claim.cost is None else " and its cost"
        yield Examined(path, f"{claim.domain}: {_format_pass_count(run)}{cost} reproduce.")


def _compare_scores(match: ClaimMatch) -> Iterator[_Mismatch]:
    run = match.primary_run
    drops_errors = match.submission.major_version == 2  # The rule of its own leaderboard.
    scores, other_scores = run.scores, run.scores_without_errors
    if drops_errors:
        scores, other_scores = other_scores, scores
    for k, claimed in match.claim.scores.items():
        actual, other = scores.get(k), other_scores.get(k)
        if actual is not None and matches_rounded_value(100 * actual, claimed):
            continue
        prefix = f"It claims pass^{k} of {claimed}%"
        suffix = _describe_best_attempts(match) if k == 1 else ""
        if actual is None:
            trials = format_count(k, "trial")
            yield "error", f"{prefix}, but not every task has {trials} that can be told apart."
        elif other is not None and matches_rounded_value(100 * other, claimed):
            rule = (
                "counts infrastructure errors as failures. Without"
                if drops_errors
                else "drops infrastructure errors. With"
            )
            yield "warning", f"{prefix}, which {rule} them it is {format_percent(actual)}."
        else:
            score = f"{format_percent(actual)} ({_format_pass_count(run)} pass)"
            yield "error", f"{prefix}; its fullest run scores {score}.{suffix}"


def _compare_cost(match: ClaimMatch) -> Iterator[_Mismatch]:
    claimed, actual = match.claim.cost, match.primary_run.mean_cost
    if claimed is None or not claimed.is_finite():
        return
    if actual is None:
        yield "note", f"Its cost of ${claimed} cannot be checked, as the run is unpriced."
    elif not matches_rounded_value(actual, claimed):
        yield "warning", f"It claims a cost of ${claimed}; the run's mean is ${actual:.4f}."


def _compare_tasks(match: ClaimMatch) -> Iterator[_Mismatch]:
    """Compare the run's mode, tasks and trial counts with what the leaderboard requires."""
    run, submission = match.primary_run, match.submission
    header = run.header
    if header["mode"] != "default":
        yield "error", f"The run is in {header['mode']} mode, not the default."

    task_ids = run.tasks if header["task_ids_valid"] else run.defined_task_ids
    actual, base = set(map(compute_short_hash, task_ids)), get_base_task_hashes(match.claim.domain)
    if base and actual != base:
        others = f", and {len(actual - base):,} others" if actual - base else ""
        lacks_few = actual < base and len(base - actual) <= count_droppable_tasks(len(base))
        yield (
            "warning" if submission.omits_tasks or lacks_few else "error",
            f"The run scores {len(actual & base):,} of the {len(base):,} tasks of the base "
            f"split{others}.",
        )

    trial_counts = sorted({task.n_trials for task in run.tasks.values()})
    stated_count = submission.trial_count or header["num_trials"]
    if header["task_ids_valid"] and stated_count and trial_counts != [stated_count]:
        yield (
            "warning",
            f"It states {format_count(stated_count, 'trial')}; the run's tasks have "
            f"{format_list(map(str, trial_counts))}.",
        )


def _compare_models(match: ClaimMatch) -> Iterator[_Mismatch]:
    submission, header = match.submission, match.primary_run.header
    stated, actual = submission.user_simulator, header["user"]
    if stated and actual and header["voice"] is None and not _matches_model(stated, actual):
        yield "warning", f"It names {stated} as the user model; the run's header has {actual}."
    stated, actual = submission.model_name, header["agent"]
    if not submission.is_custom and not _matches_model(stated, actual):
        yield "warning", f"It names the model {stated}; the run's header has {actual}."


def _matches_model(text: str, model: str) -> bool:
    """Return whether free text, such as "GPT-5.2 (high)", names `model` and not a variant."""
    phrases = [text, *re.split(r"[(),;]| with ", text), *text.split()[:1]]
    name = model if "ft:" in model else model.rpartition(":")[2]
    return normalize_model_name(name) in map(normalize_model_name, phrases)


def _format_pass_count(run: ScoredRun) -> str:
    tasks = run.tasks.values()
    return f"{sum(task.n_passed for task in tasks)}/{sum(task.n_trials for task in tasks)}"


def _describe_best_attempts(match: ClaimMatch) -> str:
    """Return a sentence to append, on the score that each task's best attempt would give."""
    runs = [run for run in (match.primary_run, *match.other_runs) if run.header["task_ids_valid"]]
    if len(runs) < 2:
        return ""
    passed = {task_id for run in runs for task_id, task in run.tasks.items() if task.n_passed}
    task_ids = {task_id for run in runs for task_id in run.tasks}
    return f" The best over all {len(runs)} files is {len(passed)}/{len(task_ids)}."


@register_check(
    "claim-unchecked", "note", Scope.SUBMISSION, "The claim can be neither confirmed nor refuted."
)
def check_claim_coverage(inputs: AuditInputs) -> Iterator[Outcome]:
    for result in inputs.compute_once(match_submissions):
        if domains := result.unmatched_domains:
            message = (
                f"{format_list(domains, 6)} cannot be checked: no graded trajectories were loaded "
                "beside it."
            )
            outcome_type = Finding if result.has_runs else NotChecked
            yield outcome_type(result.submission.path, message, len(domains))


@register_check(
    "selective-retries",
    "warning",
    Scope.RUN | Scope.SUBMISSION,
    "Keeping each task's best attempt raises a score above any one run's.",
)
def check_selective_retries(inputs: AuditInputs) -> Iterator[Outcome]:
    study = inputs.study
    for key, notes in study.runs.filter(outcome_selection="merged")["sha256", "notes"].rows():
        message = "It is merged with a rerun of tasks that were selected by outcome."
        yield Finding(inputs.runs.paths[key], message, evidence=notes.splitlines())

    for match in iter_claim_matches(inputs):
        path, tasks = match.submission.path, match.primary_run.tasks
        failed = {task_id for task_id, task in tasks.items() if task.n_passed < task.n_trials}
        retries = []
        for run in match.other_runs:
            task_count, retried_count = len(run.tasks), len(run.tasks.keys() & failed)
            if task_count < len(tasks) and retried_count >= _MIN_RETRIED_FRACTION * task_count:
                retries.append(
                    f"{study.provenance.get_relative_name(run.path)}: {retried_count} of its "
                    f"{task_count} tasks failed in the fullest run"
                )
        yield Examined(path)
        if retries:
            message = (
                f"{match.claim.domain}: {format_count(len(retries), 'file')} run again mostly the "
                f"tasks that failed.{_describe_best_attempts(match)}"
            )
            yield Finding(path, message, len(retries), evidence=retries)
