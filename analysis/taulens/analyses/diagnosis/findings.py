"""Findings about the sources of failures and gaps."""

import polars as pl

from taulens.analyses.comparisons.pairing import PAIR
from taulens.analyses.diagnosis.endings import HAS_ALL_ENDINGS, RUN_SIZE
from taulens.analyses.diagnosis.ranking import NET_TASK_CHANGE, sort_by_net_change
from taulens.analyses.diagnosis.results import (
    BREAKDOWN_RESULT,
    ENDING_RESULT,
    FAILURE_RESULT,
    GAP_BREAKDOWN_RESULT,
    TOOL_USE_RESULT,
)
from taulens.analyses.diagnosis.tool_use import LOOP_LENGTH
from taulens.core.formatting import format_count, format_list, format_percent
from taulens.core.row_names import MARK_COLUMNS, format_pair, format_run_name
from taulens.grading.outcomes import NORMAL_ENDINGS
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Row, format_fraction

_IS_ABLATION = (
    (pl.col("baseline_mode") == "default")
    & (pl.col("mode") != "default")
    & (pl.col("agent") == pl.col("baseline_agent"))
).fill_null(False)


@accepts(GAP_BREAKDOWN_RESULT, requires="all")
def gap_breakdown(frame: pl.DataFrame) -> list[str]:
    """Name the items on which the baseline loses most against the arm.

    If any pair compares one agent's solo run with its default run, only such pairs are described,
    as the effect of dual control.

    Args:
        frame: A result of `taulens.gap_breakdown`.

    Returns:
        A lead sentence, then one per pair with a change. Empty if no item can fail a task.
    """
    items = frame.with_columns(is_ablation=_IS_ABLATION)
    # In the oracle-plan modes the plan changes too, so their gaps do not isolate dual control.
    solo_items = items.filter("is_ablation", mode="solo")
    items = (items if solo_items.is_empty() else solo_items).filter("affects_reward")
    if items.is_empty():
        return []
    baseline, arm = "the baseline", "the arm"
    if items["is_ablation"].all():
        baseline = "the default mode" if solo_items.is_empty() else "dual control"
        arm = format_list(items["mode"].unique(maintain_order=True))
    losses = (
        items.group_by("item", maintain_order=True)
        .agg(net_change=NET_TASK_CHANGE.sum())
        .filter(pl.col("net_change") > 0)
        .sort("net_change", descending=True, maintain_order=True)
    )
    outcome = (
        "does worse on none of them overall"
        if losses.is_empty()
        else f"loses most on {format_list(losses['item'].head(2))}"
    )
    details = filter(None, map(_describe_pair_items, items.partition_by(PAIR)))
    return [f"Exploratory: against {arm}, {baseline} {outcome}.", *details]


def _describe_pair_items(items: pl.DataFrame) -> str | None:
    """Describe the two items that the arm improves most, and the one that it worsens most."""
    items = sort_by_net_change(items)
    improved, worsened = items.filter(NET_TASK_CHANGE > 0), items.filter(NET_TASK_CHANGE < 0)
    rows = pl.concat([improved.head(2), worsened.head(1)]).to_dicts()
    return f"{format_pair(rows[0])}: {'; '.join(map(_describe_misses, rows))}." if rows else None


def _describe_misses(row: Row) -> str:
    verb = "is missed" if row["side"] else "tasks fail"
    baseline, arm = f"for {row['baseline_run']}", f"for {row['run']}"
    if row["is_ablation"]:
        baseline, arm = "by default", row["mode"]
    return (
        f"{row['item']} {verb} in {row['baseline_n_missed']:,} of "
        f"{format_count(row['baseline_n_simulations'], 'conversation')} {baseline} and "
        f"{format_fraction(row['n_missed'], row['n_simulations'])} {arm}"
    )


@accepts(BREAKDOWN_RESULT, requires="all")
def unchecked_misses(breakdown: pl.DataFrame) -> list[str]:
    """Name the gold actions that are missed more often than the grader's stored checks show.

    Args:
        breakdown: A result of `taulens.breakdown`.

    Returns:
        A lead sentence, then one for each of up to three runs. Empty if the counts agree.
    """
    unchecked_count = pl.col("n_missed") - pl.col("n_missed_as_stored")
    items = breakdown.filter(unchecked_count > 0, "affects_reward").sort(
        unchecked_count, "n_missed", descending=True, maintain_order=True
    )
    if items.is_empty():
        return []
    return [
        "The grader's stored checks understate misses, as it skips conversations that end early.",
        *(
            f"{format_run_name(row)} misses {row['item']} in {row['n_missed']} of "
            f"{format_count(row['n_simulations'], 'conversation')}, though stored checks show only "
            f"{row['n_missed_as_stored']}."
            for row in items.unique("run", keep="first", maintain_order=True).head(3).to_dicts()
        ),
    ]


@accepts(FAILURE_RESULT, requires="all")
def failures(frame: pl.DataFrame) -> list[str]:
    """Name the most common termination reason and failed check.

    Args:
        frame: A result of `taulens.failures`.

    Returns:
        A lead sentence, then one per domain and mode. Empty if there is no failure.
    """
    if frame.is_empty():
        return []
    sentences = [f"{_format_total(frame, 'conversation')} failed."]
    for (domain, mode), counts in frame.group_by("domain", "mode", maintain_order=True):
        scope = f"On {domain or 'all domains'}" + (f" in {mode} mode" if mode else "")
        sentences.append(
            f"{scope}, of {_format_total(counts, 'failure')}, "
            f"the commonest ending is {_format_most_common(counts, 'ending')} "
            f"and the commonest failed check is {_format_most_common(counts, 'component')}."
        )
    return sentences


def _describe_filtered_endings(counts: pl.DataFrame) -> list[str]:
    """Describe rows that do not add up to their runs' totals."""
    run_sizes = counts.unique("run").select(RUN_SIZE)
    total = format_count(int(run_sizes.to_series().sum()), "conversation")
    reasons = format_list(counts["ending"].unique(maintain_order=True))
    return [
        f"The selected rows ({reasons}) hold {counts['n_simulations'].sum():,} of the {total} in "
        f"{format_count(run_sizes.height, 'run')}."
    ]


def _format_total(counts: pl.DataFrame, noun: str) -> str:
    return format_count(int(counts["n_simulations"].sum()), noun)


def _format_most_common(counts: pl.DataFrame, column: str) -> str:
    value, simulation_count = (
        counts.with_columns(pl.col(column).str.split(" + "))
        .explode(column)
        .group_by(column, maintain_order=True)
        .agg(pl.col("n_simulations").sum())
        .sort("n_simulations", descending=True, maintain_order=True)
        .row(0)
    )
    return f"{value} ({simulation_count:,})"


@accepts(TOOL_USE_RESULT, requires="all")
def loops(use: pl.DataFrame) -> list[str]:
    """State how many tool calls failed or were in a loop.

    Args:
        use: A result of `taulens.tool_use`.

    Returns:
        A lead sentence, then one for each of up to three callers that loop. Empty without calls.
    """
    if use.is_empty():
        return []
    call_count, known_count = int(use["n_calls"].sum()), int(use["n_known"].sum())
    errors = f"{use['n_errors'].sum():,}" if known_count else "an unknown number"
    lead = (
        f"Of {format_count(call_count, 'tool call')}, {errors} failed and "
        f"{use['n_looping_calls'].sum():,} were in a loop of {LOOP_LENGTH} or more repeats."
    )
    if 0 < known_count < call_count:
        lead += f" The files do not say whether {call_count - known_count:,} failed."
    looping = use.filter(pl.col("n_looping_calls") > 0).sort(
        "n_looping_calls", descending=True, maintain_order=True
    )
    return [
        lead,
        *(
            f"In {format_run_name(row)}, the {row['side']} makes "
            f"{format_count(row['n_looping_calls'], 'call')} in loops, in "
            f"{format_count(row['n_looping_conversations'], 'conversation')}."
            for row in looping.head(3).to_dicts()
        ),
    ]


@accepts(ENDING_RESULT, requires="all")
def endings(counts: pl.DataFrame) -> list[str]:
    """State how many conversations terminated early, and in which run the fraction is highest.

    Args:
        counts: A result of `taulens.endings`.

    Returns:
        One sentence, or none if no termination reason is recorded.
    """
    recorded = counts.drop_nulls("ending")
    if recorded.is_empty():
        return []
    if not counts.select(HAS_ALL_ENDINGS.all()).item():
        return _describe_filtered_endings(recorded)
    total = _format_total(recorded, "conversation")
    early = recorded.remove(pl.col("ending").is_in(NORMAL_ENDINGS))
    if early.is_empty():
        return [f"Of {total}, none ended early."]
    if recorded.height < counts.height and early.height == recorded.height:
        # A package records only its errors, which are no sample of the endings.
        unknown_count = counts.filter(pl.col("ending").is_null())["n_simulations"].sum()
        return [f"{total} did not end normally. The other {unknown_count:,} record no ending."]
    highest = (
        early.group_by("run", *MARK_COLUMNS, maintain_order=True)
        .agg(pl.col("share").sum())
        .sort("share", descending=True, maintain_order=True)
        .row(0, named=True)
    )
    return [
        f"{early['n_simulations'].sum():,} of {total} did not end normally. The share is highest "
        f"for {format_run_name(highest)}, at {format_percent(highest['share'])}."
    ]
