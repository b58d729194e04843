"""Findings about task coverage."""

from collections import Counter

import polars as pl

from taulens.analyses.coverage.results import (
    COVERAGE_RESULT,
    EARNED_GAP_RESULT,
    EARNED_RESULT,
    IDLE_PASS_RESULT,
    TASK_SIGNAL_RESULT,
    WEAK_CHECK_RESULT,
)
from taulens.core.formatting import (
    format_adjusted_p,
    format_count,
    format_list,
    format_percent,
    format_percentage_points,
)
from taulens.core.row_names import format_pair, format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Row, format_interval

_MAX_LISTED_STRINGS = 10
_STRING_DEFECTS = {
    "never-matches": "can never match, so no conversation passes",
    "in-greeting": "is in the greeting",
    "too-short": "is short enough to match by accident",
}


@accepts(COVERAGE_RESULT, requires="all")
def coverage(sets: pl.DataFrame) -> list[str]:
    """State how many tasks a do-nothing agent passes.

    Args:
        sets: A result of `coverage`.

    Returns:
        A summary, then one sentence per task set. Empty if `sets` is.
    """
    if sets.is_empty():
        return []
    rows = (
        sets.filter(pl.col("n_tasks") > 0)
        .sort("floor_low", descending=True, maintain_order=True)
        .to_dicts()
    )
    if not rows:
        return ["Coverage is unknown, as no file defines its tasks."]
    do_nothing_counts = [
        f"{row['n_do_nothing']} of the {format_count(row['n_tasks'], 'task')} of {row['task_set']}"
        for row in rows
        if row["n_do_nothing"]
    ]
    undetermined_count = sum(row["n_undetermined"] for row in rows)
    verb = "is known to pass" if undetermined_count and not do_nothing_counts else "passes"
    summary = f"An agent that does nothing {verb} {format_list(do_nothing_counts) or 'no task'}."
    summary += "".join(
        f" In {row['task_set']}, {row['n_cannot_fail']} of its "
        f"{format_count(row['n_tasks'], 'task')} cannot fail grading."
        for row in rows
        if row["n_cannot_fail"]
    )
    if undetermined_count:
        tasks = format_count(undetermined_count, "task")
        summary += f" What is demanded is undetermined for {tasks}."
    return [summary, *map(_describe_task_set, rows)]


def _describe_task_set(row: Row) -> str:
    clauses = [
        f"{row['task_set']}: of {format_count(row['n_tasks'], 'task')}, {row['n_zero_signal']} are "
        f"zero-signal and doing nothing passes {row['n_do_nothing']}"
    ]
    if row["n_judge"]:
        clauses.append(f"a judge alone decides on {row['n_judge']} more")
    if row["n_always_transfer"] > row["n_do_nothing"]:
        clauses.append(f"always transferring passes {row['n_always_transfer']}")
    return "; ".join(clauses) + "."


@accepts(WEAK_CHECK_RESULT, requires="all")
def weak_checks(checks: pl.DataFrame) -> list[str]:
    """State how many checks are inert, and which required strings are weak.

    Args:
        checks: A result of `weak_checks`.

    Returns:
        A summary, then one sentence for each of the first 10 strings.
    """
    strings = checks.drop_nulls("text")
    # Task sets can share tasks, as telecom and telecom-workflow do, so they are not summed.
    totals = (
        checks.filter(kind="inert")
        .group_by("task_set", maintain_order=True)
        .agg(pl.col("n_checks").sum())
    )
    inert_counts = format_list((f"{total:,} in {name}" for name, total in totals.rows()), 6)
    # A kind without rows may have been filtered out, so it is not reported as absent.
    counts = {
        "Checks outside the reward basis": inert_counts,
        "Required strings that can match by accident or never": strings.height
        and f"{strings.height:,}",
    }
    return [
        " ".join(f"{topic}: {count}." for topic, count in counts.items() if count)
        or "No listed check is outside the reward basis, and no listed string is weak.",
        *(
            f"In {row['task_set']}, task {row['task_id']}, {row['text']!r} "
            f"{_STRING_DEFECTS[row['kind']]}."
            for row in strings.head(_MAX_LISTED_STRINGS).to_dicts()
        ),
    ]


@accepts(EARNED_RESULT, requires="all")
def earned(scores: pl.DataFrame) -> list[str]:
    """State the largest drop in pass^1 on the earned tasks, and which ranks change.

    Args:
        scores: A result of `earned`.

    Returns:
        Up to two sentences. Empty if no run has an earned score at k = 1.
    """
    scores = scores.filter(k=1).drop_nulls("estimate")
    if scores.is_empty():
        return []
    restricted = scores.filter(pl.col("n_tasks") < pl.col("all_n_tasks"))
    if restricted.is_empty():
        return ["A do-nothing agent fails every task of the runs that have an earned score."]
    change = pl.col("estimate") - pl.col("all_estimate")
    row = restricted.sort(change, maintain_order=True).row(0, named=True)
    sentences = [
        f"On earned tasks, pass^1 of {format_run_name(row)} goes from "
        f"{format_percent(row['all_estimate'])} to {format_percent(row['estimate'])} (95% interval "
        f"{format_interval(row)}, {format_count(row['n_tasks'], 'task')}), and no run's falls "
        "further."
    ]
    if reranked_runs := list(map(format_run_name, scores.filter("rank_changes").to_dicts())):
        sentences.append(f"The rank by pass^1 changes for {format_list(reranked_runs)}.")
    elif scores["rank_changes"].count():
        sentences.append("No rank changes.")
    return sentences


@accepts(EARNED_GAP_RESULT, requires="all")
def earned_gaps(gaps: pl.DataFrame) -> list[str]:
    """State which conclusions at k = 1 change on the earned tasks.

    Args:
        gaps: A result of `earned_gaps`.

    Returns:
        A summary, then one sentence per pair whose tasks or conclusion differ. Empty if no pair
        has an estimate.
    """
    gaps = gaps.filter(k=1).drop_nulls("estimate")
    if gaps.is_empty():
        return []
    affected = gaps.filter(
        (pl.col("n_tasks") < pl.col("all_n_tasks")) | pl.col("conclusion_changes")
    )
    return [
        f"On earned tasks, the conclusion changes in {gaps['conclusion_changes'].sum()} of "
        f"{format_count(gaps.height, 'comparison')}.",
        *map(_describe_earned_gap, affected.to_dicts()),
    ]


def _describe_earned_gap(row: Row) -> str:
    return (
        f"{format_pair(row)}: pass^1 is {format_percent(row['arm_estimate'])} against "
        f"{format_percent(row['baseline_estimate'])} on "
        f"{format_count(row['n_tasks'], 'earned task')}, a gap of "
        f"{format_percentage_points(row['estimate'])} points ({format_adjusted_p(row, 'pair')}). "
        f"On all tasks it is {format_percentage_points(row['all_estimate'])} "
        f"({format_adjusted_p(row, 'pair', 'all_')})."
    )


@accepts(TASK_SIGNAL_RESULT, requires="all")
def task_signal(tasks: pl.DataFrame) -> list[str]:
    """State how many tasks separate the runs, and how many may be faulty.

    Args:
        tasks: A result of `task_signal`.

    Returns:
        Up to three sentences. Empty if `tasks` is.
    """
    if tasks.is_empty():
        return []
    patterns = Counter(tasks["pattern"])
    repeated_count = tasks.height - patterns["once"]
    if not repeated_count:
        return ["No task was attempted twice, so the runs show nothing of its signal."]
    sentences = [
        f"Of {format_count(repeated_count, 'task')} attempted more than once, {patterns['always']} "
        f"always pass and {patterns['never']} never do, so they separate no runs.",
        f"Runs differ on {patterns['split']} of the others, and {patterns['flaky']} are flaky "
        "within a run.",
    ]
    if same_failure_count := tasks["same_failure"].count():
        sentences.append(
            f"Every agent fails {format_count(same_failure_count, 'task')} in the same way, which "
            "suggests a fault."
        )
    return sentences


@accepts(IDLE_PASS_RESULT, requires="all")
def idle_passes(runs: pl.DataFrame) -> list[str]:
    """State how many passes of all runs changed no state.

    Args:
        runs: A result of `idle_passes`.

    Returns:
        One finding. Empty if no simulation passed.
    """
    pass_count, idle_count, unknown_count = runs["n_passed", "n_idle", "n_unknown"].sum().row(0)
    if pass_count == unknown_count:
        return ["No pass has calls that are all of a known type."] if pass_count else []
    finding = f"Of {pass_count - unknown_count:,} passes, {idle_count:,} changed no state."
    if unknown_count:
        finding += f" For {unknown_count:,} more, the record does not tell."
    return [finding]
