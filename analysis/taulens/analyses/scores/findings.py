"""Findings about scores and costs."""

from pathlib import PurePath

import polars as pl

from taulens.analyses.pooling.results import is_grouped
from taulens.analyses.pooling.tables import describe_measure, format_estimate
from taulens.analyses.scores.results import (
    FRONTIER_RESULT,
    GROUP_SCORE_RESULT,
    PUBLISHED_RESULT,
    RELIABILITY_RESULT,
    SUMMARY_RESULT,
)
from taulens.core.formatting import (
    format_count,
    format_dollars,
    format_list,
    format_percent,
    format_range,
)
from taulens.core.row_names import format_run_name
from taulens.core.validation import validate_arguments
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Row, format_interval
from taulens.study.factor_sources import UNDECLARED_FACTOR_CODE
from taulens.study.factors import build_sort_key, format_factor_value, list_custom_factors
from taulens.study.study import Study


@validate_arguments
def contents(study: Study) -> list[str]:
    """Describe a study's size, and the files that it left out.

    Args:
        study: The runs to describe.

    Returns:
        A sentence with the counts, then one for each reason to skip a file.
    """
    runs = study.runs
    agents = format_count(runs["agent"].n_unique(), "agent")
    domains = format_list(runs["domain"].unique(maintain_order=True), 6)
    skipped = (
        study.provenance.list_notable_skipped_files()
        .group_by("reason", maintain_order=True)
        .agg("path")
    )
    return [
        f"The study holds {format_count(runs.height, 'run')} of {agents} on {domains}, "
        f"with {format_count(study.simulations.height, 'conversation')} in all.",
        *(
            _describe_levels(runs[name])
            for name in list_custom_factors(runs.columns)
            if runs[name].n_unique() > 1
        ),
        *study.notes.filter(code=UNDECLARED_FACTOR_CODE)["message"].unique(maintain_order=True),
        *(
            f"Left out {format_list(PurePath(path).name for path in paths)}: {reason}"
            for reason, paths in skipped.rows()
        ),
    ]


def _describe_levels(factor: pl.Series) -> str:
    levels = sorted(factor.drop_nulls().unique(), key=build_sort_key)
    return f"Its runs differ in {factor.name}: {format_list(map(format_factor_value, levels), 8)}."


@accepts(SUMMARY_RESULT, GROUP_SCORE_RESULT, requires="all")
def scores(summary: pl.DataFrame) -> list[str]:
    """State the range of pass^1 within each group of runs that may be ranked together.

    Args:
        summary: A result of `taulens.summary`.

    Returns:
        A lead sentence, then one per comparison group. Empty if no row has k = 1.
    """
    runs = summary.filter(k=1)
    if runs.is_empty():
        return []
    if is_grouped(runs):
        return _describe_rankings(runs)
    scored = runs.drop_nulls("estimate")
    if scored.is_empty():
        return ["No run has a score: none holds a graded conversation."]
    # A run without a comparison group forms a group of one.
    group_id = pl.col("comparison_group").fill_null(pl.row_index().cast(pl.String))
    groups = scored.with_columns(group_id).partition_by("comparison_group")
    lead = (
        f"The {scored.height:,} scored runs form {len(groups):,} groups with the same "
        "tasks, grading and mode. Scores are comparable only within a group."
        if len(groups) > 1
        else _describe_score_range(scored)
    )
    if qualified_count := _count_qualified_runs(runs):
        lead += f" The notes under the score table qualify {format_count(qualified_count, 'run')}."
    return [lead, *map(_describe_group, groups)]


def _describe_rankings(groups: pl.DataFrame) -> list[str]:
    """Name the highest group of each ranking, then give the estimate of each unranked group."""
    measure, sentences = describe_measure(groups, 1), []
    for ranking in (
        groups.drop_nulls("rank").sort("rank", maintain_order=True).partition_by("comparison_group")
    ):
        first, *others = ranking.to_dicts()
        sentence = f"{_describe_scope(first)}, {_format_group_name(first)} has"
        if first["rank"] > 1:  # The frame was filtered.
            sentences.append(
                f"{sentence} a {measure} of {format_estimate(first)}, and rank {first['rank']}."
            )
            continue
        is_tied = any(row["rank"] == 1 for row in others)
        candidate_names = format_list(
            _format_group_name(row) for row in others if row["rank_low"] == 1
        )
        sentence += f" the {'joint ' * is_tied}highest {measure}: {format_estimate(first)}."
        if first["rank_high"] == 1:
            sentence += " It is ahead of every other beyond noise."
        elif candidate_names:
            sentence += f" Within noise, {candidate_names} could rank first instead."
        sentences.append(sentence)
    for row in groups.filter(pl.col("rank").is_null()).to_dicts():
        if row["estimate"] is None:
            reason = row["notes"].partition("\n")[0] or "No estimate."
            sentences.append(f"{format_run_name(row)}: {reason}")
        else:
            sentences.append(
                f"{_describe_scope(row)}, {_format_group_name(row)} has a {measure} of "
                f"{format_estimate(row)}."
            )
    return sentences


def _format_group_name(row: Row) -> str:
    """Name a group without its domain, which `_describe_scope` states."""
    parts = [part for part in row["group"].split("/") if part != row["domain"]]
    return format_run_name({**row, "run": "/".join(parts) or "the group"})


def _describe_scope(row: Row) -> str:
    domains = row["domains"].split(", ")
    is_named = row["mode"] in ("default", None, *row["group"].split("/"))
    mode = "" if is_named else f" in {row['mode']} mode"
    return f"{'Averaged over' if len(domains) > 1 else 'On'} {format_list(domains, 5)}{mode}"


def _describe_score_range(runs: pl.DataFrame) -> str:
    score_range = format_range(runs["estimate"], format_percent)
    if runs["outcome_selection"].count():
        score_range += ", with a rerun of tasks that had failed"
    elif runs["subset"].any():
        score_range += ", on a subset of the tasks"
    return f"Across {format_count(runs.height, 'scored run')}, pass^1 is {score_range}."


def _count_qualified_runs(runs: pl.DataFrame) -> int:
    """Count the runs with a note other than the one that every synthetic run has."""
    note_count = pl.col("notes").replace("", None).str.split("\n").list.len()
    return runs.filter(note_count > pl.col("synthetic").cast(pl.UInt32)).height


def _describe_group(runs: pl.DataFrame) -> str:
    ranked = runs.sort("estimate", maintain_order=True).to_dicts()
    lowest, highest = ranked[0], ranked[-1]
    scope = f"On {lowest['domain'] or 'one set of tasks'}"
    if lowest.get("language") not in ("en", None):
        scope += f" ({lowest['language']})"
    if lowest["mode"] not in ("default", None):
        scope += f" in {lowest['mode']} mode"
    if len(ranked) == 1:
        return f"{scope}, pass^1 is {_format_score(lowest)}."
    if lowest["estimate"] == highest["estimate"]:
        return f"{scope}, every run ties at {_format_score(lowest)}."
    return f"{scope}, pass^1 ranges from {_format_score(lowest)} to {_format_score(highest)}."


def _format_score(row: Row) -> str:
    interval = "" if row["conf_low"] is None else f"95% interval {format_interval(row)}, "
    tasks = format_count(row["n_tasks"], "task")
    return f"{format_percent(row['estimate'])} for {format_run_name(row)} ({interval}{tasks})"


@accepts(RELIABILITY_RESULT, requires="all")
def reliability(frame: pl.DataFrame) -> list[str]:
    """State how many tasks are flaky, and how much pass^1 varies between trials.

    Args:
        frame: A result of `taulens.reliability`.

    Returns:
        A lead sentence and its details. Empty if no task has several trials.
    """
    runs = frame.filter(pl.col("n_repeated") > 0).unique("run")
    if runs.is_empty():
        return []
    flaky_count, task_count = runs["n_flaky"].sum(), runs["n_repeated"].sum()
    noise = format_range(runs["trial_sd"], lambda deviation: f"{100 * deviation:.1f}")
    by_spread = frame.filter(pl.col("k") > 1).sort(
        pl.col("estimate") - pl.col("pass_at_k"), maintain_order=True
    )
    sentences = [
        f"Counting each task once in each of {format_count(runs.height, 'run')}, "
        f"{flaky_count:,} of {task_count:,} repeated tasks both pass and fail.",
        "From one trial of the same tasks to the next, a run's pass^1 has a standard deviation "
        f"of {noise} points.",
    ]
    if flaky_count and not by_spread.is_empty():
        row = by_spread.row(0, named=True)
        sentences.append(
            f"The two measures are furthest apart for {format_run_name(row)}: "
            f"{format_percent(row['pass_at_k'])} of tasks pass at least one of {row['k']} trials, "
            f"and {format_percent(row['estimate'])} pass all of them."
        )
    return sentences


@accepts(FRONTIER_RESULT, requires="all")
def frontier(frame: pl.DataFrame) -> list[str]:
    """State how many runs are on the Pareto frontier, and which are dominated.

    Args:
        frame: A result of `taulens.frontier`.

    Returns:
        A lead sentence and its details. Empty if no two priced runs are comparable.
    """
    compared = frame.drop_nulls("on_frontier")
    if compared.is_empty():
        return []
    dominated = [format_run_name(row) for row in compared.remove("on_frontier").to_dicts()]
    sentences = [
        f"Of {compared.height} priced runs with a comparable run on the same tasks, "
        f"the frontier holds {compared.height - len(dominated)}."
    ]
    if dominated:
        sentences.append(
            "Each of these has a comparable run at least as good and as cheap: "
            f"{format_list(dominated)}."
        )
    return sentences


@accepts(SUMMARY_RESULT, requires="all")
def costs(summary: pl.DataFrame) -> list[str]:
    """State the range of the agent's mean cost per conversation.

    Args:
        summary: A result of `taulens.summary`.

    Returns:
        A lead sentence, then one that names the agents without a price, if there are any.
    """
    runs = summary.filter(pl.col("n_recorded") > 0).unique("run", maintain_order=True)
    priced = runs.drop_nulls("agent_cost").sort("agent_cost", maintain_order=True).to_dicts()
    if not priced:
        return ["No run has a price for its agent's model, so cost is unknown."]
    lowest, highest = (
        f"{format_dollars(row['agent_cost'])} for {format_run_name(row)}"
        for row in (priced[0], priced[-1])
    )
    amount = lowest if len(priced) == 1 else f"from {lowest} to {highest}"
    sentences = [f"The agent's calls in one conversation cost, on average, {amount}."]
    unpriced = runs.filter(pl.col("agent_cost").is_null())
    if agents := format_list(unpriced["agent_label"].unique(maintain_order=True)):
        sentences.append(f"Cost is unknown, not zero, for runs of {agents}.")
    if judged_count := runs["n_judged"].sum():
        conversations = format_count(int(judged_count), "conversation")
        sentences.append(f"A judge also graded {conversations}, at a price that is not recorded.")
    return sentences


@accepts(PUBLISHED_RESULT, requires="all")
def published(scores: pl.DataFrame) -> list[str]:
    """State how many recomputed scores agree with the paper's.

    Args:
        scores: A result of `taulens.published`.

    Returns:
        One sentence, or none if `scores` is empty.
    """
    if scores.is_empty():
        return []
    values = format_count(scores.height, "recomputed value")
    runs = format_count(scores["run"].n_unique(), "run")
    paper_file_count = scores.filter("papers_file")["run"].n_unique()
    return [
        f"{scores['agrees'].sum()} of {values} round to those of the τ²-bench paper. "
        f"{paper_file_count} of the {runs} are its own files."
    ]
