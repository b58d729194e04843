"""Tables of scores and costs."""

from pathlib import PurePath

import polars as pl

from taulens.analyses.pooling.results import MEAN_RESULT, is_grouped
from taulens.analyses.pooling.tables import describe_measure, is_score, pivot_measure
from taulens.analyses.scores.results import (
    COST_RESULT,
    DOMAIN_DROP_RESULT,
    FLAKY_TASK_RESULT,
    FRONTIER_RESULT,
    GROUP_COST_RESULT,
    GROUP_SCORE_RESULT,
    JUDGE_COST_NOTE,
    PUBLISHED_RESULT,
    RELIABILITY_RESULT,
    RUN_LIST_RESULT,
    SUMMARY_RESULT,
)
from taulens.core.formatting import (
    MISSING,
    capitalize_first,
    format_dollars,
    format_list,
    format_number,
    format_percent,
    format_percentage_points,
    format_range,
)
from taulens.core.results import concatenate_notes
from taulens.core.row_names import format_run_name
from taulens.grading.modes import is_solo
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import (
    Cell,
    Row,
    TextTable,
    build_boolean_cell,
    build_table,
    format_floor,
    format_fraction,
    format_interval,
    pivot_k,
)

_RUN_CELL: dict[str, Cell] = {"Run": format_run_name}


@accepts(RUN_LIST_RESULT)
def runs(frame: pl.DataFrame) -> TextTable:
    """Tabulate each run's models, file and limits.

    Args:
        frame: The `runs` of a study.

    Returns:
        A table with one row per run.
    """
    labels: dict[str, Cell] = {
        **_RUN_CELL,
        "Agent model": "agent",
        "User model": "user",
        "File": lambda row: row["path"] and PurePath(row["path"]).name,
    }
    limits: dict[str, Cell] = {"Trials": "num_trials", "Step limit": "max_steps"}
    return build_table(RUN_LIST_RESULT.description, frame, labels, limits, notes=())


@accepts(SUMMARY_RESULT, GROUP_SCORE_RESULT, MEAN_RESULT)
def scores(summary: pl.DataFrame) -> TextTable:
    """Tabulate pass^k with its denominators.

    Args:
        summary: A result of `taulens.summary` or `taulens.estimate_mean`.

    Returns:
        A table with one row per run or group, and a column for each of the first four k.
    """
    if is_grouped(summary):
        return _build_group_table(summary)
    rows, estimates = pivot_k(summary, ["run"])
    denominators: dict[str, Cell] = {
        "Do-nothing floor": format_floor,
        "Tasks": "n_tasks",
        "Scored": "n_simulations",
        "Planned": "n_planned",
        "Infra errors": "n_infra_errors",
        "Ungraded": "n_ungraded",
    }
    return build_table(SUMMARY_RESULT.description, rows, _RUN_CELL, estimates | denominators)


def _build_group_table(frame: pl.DataFrame) -> TextTable:
    rows, numbers = pivot_measure(frame, ["run"])
    labels: dict[str, Cell] = {"Group": format_run_name}
    if "n_runs" not in frame.columns:
        return build_table(
            capitalize_first(describe_measure(frame)), rows, labels, numbers | {"Tasks": "n_tasks"}
        )
    if rows["rank"].count():
        numbers |= {
            "Rank": "rank",
            "Its 95% interval": lambda row: format_range([row["rank_low"], row["rank_high"]]),
        }
        if rows["comparison_group"].drop_nulls().n_unique() > 1:
            rows = _attach_ranking_note(rows)
    if is_score(frame):
        numbers["Do-nothing floor"] = format_floor
    title = "Scores" if is_score(frame) else capitalize_first(describe_measure(frame))
    domains = frame["domains"].drop_nulls().unique().to_list()
    if len(domains) == 1:
        title += f" on {format_list(domains[0].split(', '), 6)}"
    elif frame["domain"].has_nulls():
        labels["Domains"] = "domains"
    if frame["domains"].str.contains(", ").any():
        title += ", with equal weight for each task set in each language"
    return build_table(title, rows, labels, numbers | {"Tasks": "n_tasks", "Runs": "n_runs"})


def _attach_ranking_note(rows: pl.DataFrame) -> pl.DataFrame:
    """Say which groups each rank is among, as the table holds several rankings."""
    members = dict(rows.group_by("comparison_group").agg("group").rows())
    notes = [
        rank and f"Ranked among {format_list(members[key], 4)}."
        for rank, key in rows["rank", "comparison_group"].rows()
    ]
    return rows.with_columns(
        notes=concatenate_notes(pl.lit(pl.Series(notes, dtype=pl.String)), "notes")
    )


@accepts(SUMMARY_RESULT)
def resources(summary: pl.DataFrame) -> TextTable:
    """Tabulate the mean reward, cost, tokens, turns and tool calls per conversation.

    Args:
        summary: A result of `taulens.summary`.

    Returns:
        A table with one row per run.
    """
    means: dict[str, Cell] = {
        "Reward": lambda row: format_number(row["mean_reward"], 3),
        "Agent cost": _format_cost,
        "User cost": lambda row: None if is_solo(row["mode"] or "") else _format_cost(row, "user"),
        "Agent tokens in": lambda row: format_number(row["agent_prompt_tokens"]),
        "Agent tokens out": lambda row: format_number(row["agent_completion_tokens"]),
        "Turns": lambda row: format_number(row["turns"], 1),
        "Tool calls": lambda row: format_number(row["tool_calls"], 1),
    }
    rows = summary.unique("run", maintain_order=True).with_columns(
        notes=pl.when(pl.col("n_judged") > 0).then(pl.lit(JUDGE_COST_NOTE))
    )
    return build_table("Means per conversation", rows, _RUN_CELL, means)


@accepts(SUMMARY_RESULT)
def endings(summary: pl.DataFrame) -> TextTable:
    """Tabulate each run's termination reasons.

    Args:
        summary: A result of `taulens.summary`, not of `taulens.endings`.

    Returns:
        A table with one row per run.
    """
    rows = summary.unique("run", maintain_order=True)
    labels = _RUN_CELL | {"Endings": "endings"}
    return build_table("How conversations ended", rows, labels, {}, notes=())


@accepts(DOMAIN_DROP_RESULT)
def domain_drops(frame: pl.DataFrame) -> TextTable:
    """Tabulate pass^k and its change from the base domain.

    Args:
        frame: A result of `taulens.domain_drops`.

    Returns:
        A table with one row per run and k.
    """
    base = format_list(frame["base"].drop_nulls().unique(maintain_order=True)) or "the base domain"
    numbers: dict[str, Cell] = {
        "k": "k",
        **_build_score_cells("pass^k"),
        "Tasks": "n_tasks",
        "Change": lambda row: format_percentage_points(row["change"]),
        "Its 95% interval": lambda row: format_interval(row, format_percentage_points, "change"),
    }
    title = f"Scores by domain, and their change in points from {base}"
    return build_table(title, frame, _RUN_CELL, numbers)


@accepts(COST_RESULT, GROUP_COST_RESULT)
def costs(frame: pl.DataFrame) -> TextTable:
    """Tabulate the mean cost of a conversation.

    Args:
        frame: A result of `taulens.costs`.

    Returns:
        A table with one row per run and side.
    """
    numbers: dict[str, Cell] = {
        "Mean": lambda row: format_dollars(row["estimate"]),
        "95% interval": lambda row: format_interval(row, format_dollars),
        "Priced": lambda row: format_fraction(row["n_priced"], row["n_simulations"]),
    }
    labels: dict[str, Cell] = {"Group" if is_grouped(frame) else "Run": format_run_name}
    return build_table(COST_RESULT.description, frame, labels | {"Side": "side"}, numbers)


@accepts(PUBLISHED_RESULT)
def published(frame: pl.DataFrame) -> TextTable:
    """Tabulate recomputed scores and the paper's.

    Args:
        frame: A result of `taulens.published`.

    Returns:
        A table with one row per run and k.
    """
    numbers: dict[str, Cell] = {
        "k": "k",
        **_build_score_cells("Recomputed"),
        "Published": lambda row: None if row["published"] is None else f"{row['published']:.0%}",
        "Agrees": build_boolean_cell("agrees"),
    }
    return build_table(PUBLISHED_RESULT.description, frame, _RUN_CELL, numbers)


@accepts(FRONTIER_RESULT)
def frontier(frame: pl.DataFrame) -> TextTable:
    """Tabulate pass^1, cost and membership of the Pareto frontier.

    Args:
        frame: A result of `taulens.frontier`.

    Returns:
        A table with one row per run.
    """
    numbers: dict[str, Cell] = {
        **_build_score_cells("pass^1"),
        "Tasks": "n_tasks",
        "Agent cost": _format_cost,
        "On frontier": build_boolean_cell("on_frontier"),
    }
    return build_table(FRONTIER_RESULT.description, frame, _RUN_CELL, numbers)


@accepts(RELIABILITY_RESULT)
def reliability(frame: pl.DataFrame) -> TextTable:
    """Tabulate pass^k, pass@k and the counts of consistent and flaky tasks.

    Args:
        frame: A result of `taulens.reliability`.

    Returns:
        A table with one row per run, at its largest k.
    """
    numbers: dict[str, Cell] = {
        "k": "k",
        "pass^k": lambda row: format_percent(row["estimate"]),
        "Its 95% interval": format_interval,
        "pass@k": lambda row: format_percent(row["pass_at_k"]),
        "95% interval": lambda row: format_interval(row, of="pass_at_k"),
        "Tasks": "n_tasks",
        "Always": "n_always",
        "Flaky": "n_flaky",
        "Never": "n_never",
        "Trial SD, points": lambda row: format_number(row["trial_sd"] and 100 * row["trial_sd"], 1),
    }
    return build_table(
        "All of k trials pass (pass^k), and at least one does (pass@k), at each run's largest k",
        frame.filter(pl.col("k") == pl.col("k").max().over("run")),
        _RUN_CELL,
        numbers,
    )


@accepts(FLAKY_TASK_RESULT)
def flaky_tasks(frame: pl.DataFrame) -> TextTable:
    """Tabulate the passed trials of each flaky task.

    Args:
        frame: A result of `taulens.flaky_tasks`.

    Returns:
        A table with one row per run and task.
    """
    labels = _RUN_CELL | {"Task": "task_id"}
    passes = {"Passed": lambda row: format_fraction(row["n_passed"], row["n_trials"])}
    return build_table(FLAKY_TASK_RESULT.description, frame, labels, passes)


def _build_score_cells(heading: str) -> dict[str, Cell]:
    return {heading: lambda row: format_percent(row["estimate"]), "95% interval": format_interval}


def _format_cost(row: Row, side: str = "agent") -> str:
    cost, priced_count = row[f"{side}_cost"], row[f"n_{side}_priced"]
    recorded_count = row["n_recorded"]
    if cost is None:
        return "unpriced" if priced_count == 0 and recorded_count else MISSING
    if None in (priced_count, recorded_count) or priced_count == recorded_count:
        return format_dollars(cost)
    return f"{format_dollars(cost)} ({format_fraction(priced_count, recorded_count)})"
