"""Check claimed scores without trajectories: whether they are feasible, and whether they repeat."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from pathlib import Path

from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Examined, Finding, NotChecked, Outcome
from taulens.core.formatting import format_count, format_list
from taulens.grading.claims import (
    UNSTATED_TRIALS,
    find_feasible_trial_counts,
    find_reduced_fit,
    is_reachable,
    matches_rounded_value,
)
from taulens.grading.releases import get_base_task_hashes
from taulens.study.submissions import Claim, Submission


@register_check(
    "impossible-score",
    "error",
    Scope.SUBMISSION,
    "The value was not computed as pass^k on this many tasks and trials.",
)
def check_score_feasibility(inputs: AuditInputs) -> Iterator[Outcome]:
    for submission in inputs.submissions:
        path = submission.path
        yield Examined(path)
        if violations := [text for c in submission.claims for text in _find_range_violations(c)]:
            message = (
                f"pass^k lies from 0 to 100% and cannot rise with k, but {format_list(violations)}."
            )
            yield Finding(path, message, len(violations), evidence=violations)
        yield from _find_unreachable_scores(submission)


def _find_range_violations(claim: Claim) -> Iterator[str]:
    for k, score in claim.scores.items():
        if not 0 <= score <= 100:
            yield f"{claim.domain} pass^{k} is {score}%"
    for (k, score), (next_k, next_score) in pairwise(claim.scores.items()):
        if next_score > score and not (
            matches_rounded_value(float(next_score), score)
            or matches_rounded_value(float(score), next_score)
        ):
            yield f"{claim.domain} pass^{k} is {score}% and pass^{next_k} is {next_score}%"


def _find_unreachable_scores(submission: Submission) -> Iterator[Outcome]:
    path, stated_count = submission.path, submission.trial_count
    trial_counts = [stated_count] if stated_count else UNSTATED_TRIALS
    unreachable, reduced_fits = {}, []
    for claim in submission.claims:
        task_count = len(get_base_task_hashes(claim.domain))
        if not task_count or submission.omits_tasks:
            yield NotChecked(path, "The number of tasks is not known.")
        elif find_feasible_trial_counts(claim.scores, task_count, trial_counts):
            continue
        elif fit := find_reduced_fit(claim.scores, task_count, trial_counts):
            reduced_fits.append(_describe_reduced_fit(claim, task_count, *fit))
        else:
            unreachable[claim.domain] = _describe_unreachable(claim, task_count, trial_counts)
    if unreachable:
        trials = (
            format_count(stated_count, "trial")
            if stated_count
            else "1 to 5 trials (it does not state how many)"
        )
        yield Finding(
            path,
            f"With {trials}, no outcomes give its scores on {format_list(unreachable, 4)}.",
            len(unreachable),
            evidence=list(unreachable.values()),
            severity=None if stated_count else "warning",
        )
    if reduced_fits:
        drops_errors = submission.major_version == 2
        yield Finding(
            path,
            f"No outcomes on all tasks give its scores, but {'; '.join(reduced_fits)}.",
            len(reduced_fits),
            severity="note" if drops_errors else "warning",
            meaning="From tau2 2.0, a task with only infrastructure errors leaves the score."
            if drops_errors
            else "Tasks may have been dropped. A rounded value can also fit a count by chance.",
        )


def _describe_unreachable(claim: Claim, task_count: int, trial_counts: Collection[int]) -> str:
    unreachable_k = [
        k
        for k, score in claim.scores.items()
        if not any(is_reachable(score, k, task_count, count) for count in trial_counts)
    ]
    scores = format_list((f"pass^{k} {claim.scores[k]}%" for k in unreachable_k or claim.scores), 4)
    return f"{claim.domain}, {task_count} tasks: {scores}{'' if unreachable_k else ', together'}"


def _describe_reduced_fit(claim: Claim, task_count: int, kept_count: int, trial_count: int) -> str:
    trials = format_count(trial_count, "trial")
    text = f"{claim.domain} fits {kept_count} of its {task_count} tasks at {trials}"
    if 1 in claim.scores:
        size = kept_count * trial_count
        text += f", as {round(float(claim.scores[1]) * size / 100)} of {size}"
    return text


@register_check(
    "duplicate-claim", "note", Scope.SUBMISSION, "Two entries report one set of scores."
)
def check_duplicate_claims(inputs: AuditInputs) -> Iterator[Outcome]:
    """Report equal pass^1 to pass^4, which imply equal task counts at every number of passes."""
    first_paths: dict[object, Path] = {}
    for submission in inputs.submissions:
        for claim in submission.claims:
            scores = tuple(round(float(score), 1) for score in claim.scores.values())
            if len(set(scores)) < 4:
                continue
            first_path = first_paths.setdefault((claim.domain, scores), submission.path)
            if first_path != submission.path:
                name = inputs.study.provenance.get_relative_name(first_path)
                message = f"{claim.domain}: pass^1 to pass^4 all equal those of {name}."
                yield Finding(submission.path, message)
