"""Rank claimed scores among the entries that share a setup."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import polars as pl

from taulens.analyses.leaderboard.packages import build_package_rows
from taulens.analyses.leaderboard.results import LEADERBOARD_RESULT, OVERALL, PASS_1
from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.notes import Note
from taulens.core.results import concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.grading.benchmark_records import BenchmarkPackage
from taulens.grading.claims import (
    UNSTATED_TRIALS,
    find_feasible_trial_counts,
    find_reduced_fit,
    shorten_model_name,
)
from taulens.grading.releases import find_release, get_base_task_hashes, list_task_versions
from taulens.stats.scores import compute_score_interval
from taulens.study.study import Study
from taulens.study.submissions import Claim, LeaderboardEntry, Submission

CATEGORY_COLUMNS = ("board", "domain", "modality")
_SETUP_COLUMNS = ("user_simulator", "task_version")
_SCORE = pl.col("estimate").round(9)
"""Rounded, so that floating-point error does not break a tie."""


@validate_arguments
def leaderboard(study: Study) -> pl.DataFrame:
    """Rank each board's entries by its own rule. No board mixes tau2 1.x with 2.0.

    A `submission.json` is ranked by its claimed pass^1, which `audit` checks. A 2.0 package is
    scored from its trials, with errors dropped, and by crossed Pass^3 on intake.

    Args:
        study: A study with at least one `submission.json` or `benchmark-submission.json`.

    Returns:
        One row per entry and domain. `rank` is among the entries of the board, domain and modality
        that state the same user simulator and task version. `usual` marks the most common such
        setup, and `record` an entry that beat all earlier ones of the board, in any setup.
    """
    entries: list[LeaderboardEntry[Any]] = [
        *study.artifacts.submissions,
        *study.artifacts.benchmark_packages,
    ]
    if not entries:
        raise InputError(
            "No submission.json or benchmark-submission.json was found. Pass a directory of "
            "submission directories."
        )
    listed = _index_submissions([entry for entry in entries if entry.is_listed()], study)
    packages = {name: item for name, item in listed.items() if isinstance(item, BenchmarkPackage)}
    rows, notes = build_package_rows(packages) if packages else [], []
    for name, submission in listed.items():
        if name in packages:
            continue
        for claim in submission.claims:
            if 1 in claim.scores:
                rows.append({"entry": name} | _build_row(submission, claim))
            else:
                message = f"Left out on {claim.domain}, as it claims no pass^1."
                notes.append(Note("no-pass-1-claim", message, name))
    if unlisted := [entry.name for entry in entries if not entry.is_listed()]:
        message = f"Left out, as manifest.json does not list them: {format_list(unlisted)}."
        notes.append(Note("unlisted-submissions", message))
    return (
        pl.DataFrame(rows, {**LEADERBOARD_RESULT.dtypes, "is_complete": pl.Boolean})
        .with_columns(
            pl.col("model").fill_null(pl.col("entry")),
            pl.col("date").str.extract(r"^(\d{4}-\d\d-\d\d)"),
            synthetic=False,
            notes=concatenate_notes(
                pl.when("custom").then(pl.lit("A custom agent or prompt.")), "notes"
            ),
        )
        .pipe(mark_records)
        .pipe(_rank_within_setups)
        .pipe(sort_by_score)
        .pipe(LEADERBOARD_RESULT.finalize, notes=notes)
    )


def sort_by_score(entries: pl.DataFrame) -> pl.DataFrame:
    """Sort by board, domain and modality, and within those from the highest score."""
    is_domain = pl.col("domain") != OVERALL
    return entries.sort("board", is_domain, "domain", "modality", -_SCORE, "entry", nulls_last=True)


def mark_records(entries: pl.DataFrame) -> pl.DataFrame:
    """Sort `entries` by date, and set `record` where one beats all earlier ones of its category."""
    # An incomplete package has a count of languages, and no rank.
    score = pl.when(pl.col("n_languages").is_null() | pl.col("rank").is_not_null()).then(_SCORE)
    previous_best = score.cum_max().forward_fill().shift().over(CATEGORY_COLUMNS)
    return entries.sort("date", -pl.col("estimate"), "entry", nulls_last=True).with_columns(
        record=pl.col("date").is_not_null()
        & score.is_not_null()
        & (previous_best < score).fill_null(True)
    )


def _rank_within_setups(entries: pl.DataFrame) -> pl.DataFrame:
    """Set `rank` and `usual`. `entries` are in date order, so the later setup wins a tie."""
    group = (*CATEGORY_COLUMNS, *_SETUP_COLUMNS)
    is_package = pl.col("is_complete").is_not_null()
    is_stated = pl.col("is_complete").fill_null(
        pl.all_horizontal(pl.col(_SETUP_COLUMNS).is_not_null())
    )
    is_most_common = pl.all_horizontal(
        column.eq_missing(
            column.sort_by("setup_size", maintain_order=True).last().over(CATEGORY_COLUMNS)
        )
        for column in map(pl.col, _SETUP_COLUMNS)
    )
    setup_note = pl.format(
        "Another setup: user simulator {}, tasks of {}.",
        *(pl.col(name).fill_null("not stated") for name in _SETUP_COLUMNS),
    )
    return (
        entries.with_columns(
            rank=pl.when(is_stated & ~is_package)
            .then(_SCORE.rank("min", descending=True).over(group))
            .otherwise("rank"),
            setup_size=is_stated.sum().over(group),
        )
        .with_columns(usual=is_stated & is_most_common)
        .with_columns(
            notes=concatenate_notes(
                pl.when(~pl.col("usual"), is_stated | ~is_package).then(setup_note), "notes"
            )
        )
    )


def _index_submissions[S](entries: Sequence[LeaderboardEntry[S]], study: Study) -> dict[str, S]:
    """Name each submission by its directory, or by its path if several have that name."""
    name_counts = Counter(entry.name for entry in entries)
    submissions = {}
    for entry in entries:
        is_unique = name_counts[entry.name] == 1
        name = entry.name if is_unique else study.provenance.get_relative_name(entry.path)
        submissions[name] = entry.submission.get()
    return submissions


def _build_row(submission: Submission, claim: Claim) -> dict[str, Any]:
    release = find_release(submission.tau2_version)
    versions = [
        v
        for v in list_task_versions(submission.major_version)
        if v.domain == claim.domain and release in v.releases
    ]
    return {
        "model": submission.model_name,
        "board": "2.0" if submission.major_version == 2 else "1.x",
        "domain": claim.domain,
        "measure": PASS_1,
        "modality": submission.modality or "text",
        "date": submission.date,
        "user_simulator": shorten_model_name((submission.user_simulator or "").lower()) or None,
        "task_version": versions[0].name if versions else None,
        "custom": submission.is_custom,
        "cost": float(claim.cost) if claim.cost else None,
        **{f"pass_{k}": float(score) / 100 for k, score in claim.scores.items() if k > 1},
        **_estimate_interval(submission, claim),
    }


def _estimate_interval(submission: Submission, claim: Claim) -> dict[str, Any]:
    """Return the claimed pass^1 with its counts and interval, or with a note on their absence."""
    pass_1, pass_2 = (float(claim.scores.get(k, claim.scores[1])) / 100 for k in (1, 2))
    task_count = 0 if submission.omits_tasks else len(get_base_task_hashes(claim.domain))
    stated_count = submission.trial_count
    feasible_counts = find_feasible_trial_counts(
        claim.scores, task_count, [stated_count] if stated_count else UNSTATED_TRIALS
    )
    if submission.major_version == 2 and stated_count and not feasible_counts:
        # Its board drops the tasks that have only infrastructure errors.
        fit = find_reduced_fit(claim.scores, task_count, [stated_count])
        task_count, feasible_counts = (fit[0], [stated_count]) if fit else (task_count, [])
    row = {"estimate": pass_1, "n_tasks": task_count or None}
    if task_count and not feasible_counts:
        return row | {"notes": "No interval: no outcomes on the base tasks give its scores."}
    # One rounded value can fit a single trial count by chance.
    if len(feasible_counts) != 1 or not (stated_count or len(claim.scores) > 1):
        return row | {"notes": "No interval: its counts of tasks and trials are not known."}
    # pass^1 and pass^2 determine the variance between tasks. Without pass^2, this is its maximum.
    [trial_count] = feasible_counts
    variance = max(pass_1 / trial_count + (trial_count - 1) / trial_count * pass_2 - pass_1**2, 0)
    low, high = map(float, compute_score_interval(pass_1, variance, task_count, trial_count))
    return row | {"conf_low": low, "conf_high": high, "n_trials": trial_count}
