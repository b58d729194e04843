"""Findings about pairs of runs."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from taulens.analyses.comparisons.pairing import PAIR
from taulens.analyses.comparisons.results import (
    COORDINATION_RESULT,
    GAP_RESULT,
    GROUP_GAP_RESULT,
    INTERACTION_RESULT,
    POWER_RESULT,
)
from taulens.analyses.comparisons.tables import format_measure
from taulens.analyses.pooling.results import get_option_value, is_grouped
from taulens.analyses.pooling.tables import (
    describe_measure,
    format_change,
    format_estimate,
    format_level,
)
from taulens.core.formatting import (
    format_adjusted_p,
    format_count,
    format_list,
    format_number,
    format_percent,
    format_percentage_points,
    format_range,
)
from taulens.core.row_names import format_pair, format_run_name
from taulens.grading.modes import describe_mode_changes
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Row, format_interval
from taulens.stats import ALPHA


@accepts(GAP_RESULT, GROUP_GAP_RESULT, requires="all")
def gaps(frame: pl.DataFrame) -> list[str]:
    """State which gaps are significant, at the lowest k in `frame`.

    Args:
        frame: A result of `ablation`, `compare` or `gaps`.

    Returns:
        A summary, followed by one finding per pair.

    Examples:
        >>> tl.findings.gaps(tl.ablation(study))
    """
    rows = frame.filter(pl.col("k") == pl.col("k").min()).to_dicts()
    details = [
        _describe_group_gap(row, describe_measure(frame, row["k"]))
        if is_grouped(frame)
        else _describe_gap(row)
        for row in rows
    ]
    return [summarize_significance(rows, "gap", "gaps"), *details]


def _describe_group_gap(row: Row, measure: str) -> str:
    if row["estimate"] is None:
        return _describe_missing_gap(row)
    pooled = f", pooled over {row['n_pairs']} pairs" if row["n_pairs"] > 1 else ""
    return (
        f"{format_run_name(row)}: {measure} is {format_level(row, row['arm_estimate'])} against "
        f"{format_level(row, row['baseline_estimate'])} on {format_count(row['n_tasks'], 'task')}"
        f"{pooled}. The gap of {format_estimate(row, format_change)} {_describe_test(row)}"
    )


def _describe_missing_gap(row: Row) -> str:
    return f"{format_run_name(row)}: {' '.join(row['notes'].splitlines()) or 'No estimate.'}"


def _describe_other_rule(row: Row) -> str:
    gap = format_percentage_points(row["estimate_other_rule"])
    return f" Under the other rule for infrastructure errors, the gap is {gap}."


def _describe_test(row: Row) -> str:
    conclusion = (
        "is beyond noise" if row["p_adjusted"] < ALPHA else "is not distinguishable from noise"
    )
    caveat = " The runs also differ in other recorded ways." if row["confounds"] else ""
    if row.get("estimate_other_rule") is not None:
        caveat += _describe_other_rule(row)
    return f"{conclusion}: {format_adjusted_p(row, 'comparison')}.{caveat}"


@accepts(INTERACTION_RESULT, requires="all")
def interactions(frame: pl.DataFrame) -> list[str]:
    """State which gaps depend on the factor, at the lowest k in `frame`.

    Args:
        frame: A result of `ablation`, `compare` or `gaps` with `interaction`.

    Returns:
        A summary, followed by one finding per pair or group and level.
    """
    rows = frame.filter(pl.col("k") == pl.col("k").min()).to_dicts()
    details = [
        _describe_missing_gap(row)
        if row["estimate"] is None
        else f"{format_run_name(row)}. The gap in {describe_measure(frame, row['k'])} is "
        f"{format_change(row, row['gap'])} for {row['level']} and "
        f"{format_change(row, row['baseline_gap'])} for {row['baseline_level']}. The difference of "
        f"{format_estimate(row, format_change)} {_describe_test(row)}"
        for row in rows
    ]
    return [summarize_significance(rows, "interaction", "interactions"), *details]


def summarize_significance(rows: Sequence[Row], singular: str, plural: str) -> str:
    """State how many of `rows` have a significant `p_adjusted`, and the size of the family."""
    tested = [row for row in rows if row["p_adjusted"] is not None]
    if not tested:
        return f"No {singular} can be estimated."
    significant_count = sum(row["p_adjusted"] < ALPHA for row in tested)
    family_sizes = {row["n_tests"] for row in tested}
    family = ""
    if len(family_sizes) > 1 or len(tested) > max(family_sizes):
        sizes = format_range(family_sizes)
        family = f", after Holm's adjustment within separate families of size {sizes}"
    elif max(family_sizes) > 1:
        family = f", after Holm's adjustment for {max(family_sizes)} tests"
    if len(tested) == 1:
        claim = f"The {singular} is{'' if significant_count else ' not'}"
    elif significant_count:
        verb = "is" if significant_count == 1 else "are"
        claim = f"{significant_count} of the {len(tested)} {plural} {verb}"
    elif len(tested) == 2:
        claim = f"Neither {singular} is"
    else:
        claim = f"None of the {len(tested)} {plural} is"
    return f"{claim} distinguishable from noise{family}."


def _describe_gap(row: Row) -> str:
    if row["estimate"] is None:
        return f"{format_pair(row)}: {' '.join(row['notes'].splitlines()) or 'No estimate.'}"
    conclusion = "is not distinguishable from noise"
    if row["p_adjusted"] < ALPHA:
        better_run = row["run"] if row["estimate"] > 0 else row["baseline_run"]
        conclusion = f"favours {better_run} beyond noise"
    caveats = ""
    if row["estimate_other_rule"] is not None:
        caveats = _describe_other_rule(row)
    if confound_count := len(row["confounds"].splitlines()):
        caveats += f" The runs also differ in {format_count(confound_count, 'other recorded way')}."
    return (
        f"{format_pair(row)}: pass^{row['k']} is {format_percent(row['arm_estimate'])} against "
        f"{format_percent(row['baseline_estimate'])} on {format_count(row['n_tasks'], 'task')} "
        f"(higher on {row['n_gained']}, lower on {row['n_lost']}). The gap of "
        f"{format_percentage_points(row['estimate'])} points "
        f"(95% interval {format_interval(row, format_percentage_points)}) {conclusion}: "
        f"{format_adjusted_p(row, 'pair')}.{caveats}"
    )


@accepts(GAP_RESULT, requires="all")
def confounds(frame: pl.DataFrame) -> list[str]:
    """State what differs within the pairs, apart from the change under study.

    Args:
        frame: A result of `ablation`, `compare` or `gaps`.

    Returns:
        A summary, followed by one finding per difference. Empty if there is no pair.
    """
    rows = frame.unique(PAIR, keep="first", maintain_order=True).to_dicts()
    if not rows:
        return []
    pairs_by_confound = defaultdict(list)
    for row in rows:
        for confound in row["confounds"].splitlines():
            pairs_by_confound[confound].append(format_pair(row))
    details = [
        f"{confound} This applies to {format_list(names)}."
        for confound, names in pairs_by_confound.items()
    ]
    share = f"{sum(bool(row['confounds']) for row in rows)} of {format_count(len(rows), 'pair')}"
    if ablations := [row for row in rows if row["mode"] != row["baseline_mode"]]:
        modes = (row[column] for row in ablations for column in ("mode", "baseline_mode"))
        settings = (
            f"In {share}, recorded settings differ too."
            if details
            else "Apart from the mode, each pair's recorded settings are equal."
        )
        return [
            f"A mode changes several things at once, and its gap is their joint effect. {settings}",
            *describe_mode_changes(*modes),
            *details,
        ]
    if not details:
        return ["In each pair, at most one recorded setting differs."]
    return [f"In {share}, the runs differ in more than one way.", *details]


@accepts(COORDINATION_RESULT, requires="all")
def coordination(frame: pl.DataFrame) -> list[str]:
    """State the overhead of dual control per user action.

    Args:
        frame: A result of `coordination`.

    Returns:
        An introduction, followed by one finding per pair. Empty if there is no pair.
    """
    if frame.is_empty():
        return []
    named = frame.with_columns(solo_name=pl.Series(map(format_run_name, frame.to_dicts())))
    return [
        "For each action that the user must take, dual control spends this much more than solo:",
        *(
            f"{baseline} beyond {solo}: {format_list(map(_format_overhead, measures.to_dicts()))}."
            for (baseline, solo), measures in named.group_by(
                "baseline_run", "solo_name", maintain_order=True
            )
        ),
    ]


def _format_overhead(row: Row) -> str:
    measure = row["measure"]
    if row["estimate"] is None:
        return f"an unknown number of {measure}"
    unit = "" if measure == "dollars" else f" {measure}"
    bounds = format_interval(row, lambda value: format_measure(value, measure))
    return f"{format_measure(row['estimate'], measure)}{unit} ({bounds})"


@accepts(POWER_RESULT, requires="all")
def power(plans: pl.DataFrame) -> list[str]:
    """State the range of detectable gaps, and of the required sample sizes.

    Args:
        plans: A result of `power`.

    Returns:
        Up to three findings. Empty if `plans` is.
    """
    if plans.is_empty():
        return []
    gap, chance = get_option_value(plans, "gap"), get_option_value(plans, "chance")
    detectable = plans.drop_nulls("detectable_gap")
    if detectable.is_empty():
        return ["No run has enough tasks for a paired test to detect any gap."]
    paired = detectable.filter(pl.col("baseline_run").is_not_null())
    unpaired = detectable.filter(pl.col("baseline_run").is_null())
    clauses = []
    if paired.height:
        pair_count = format_count(paired.height, "pair")
        clauses.append(f"{_format_gap_range(paired)} points in the study's {pair_count}")
    if unpaired.height:
        clauses.append(
            f"{_format_gap_range(unpaired)} points for its "
            f"{format_count(unpaired.height, 'unpaired run')}, assuming an independent baseline "
            "with the same variance"
        )
    sentences = [
        f"The smallest gap in pass^1 that one unadjusted test at the 5% level detects {chance:.0%} "
        f"of the time is {', and '.join(clauses)}."
    ]
    for column, unit in (
        ("tasks_needed", "tasks with as many trials as now"),
        ("trials_needed", "trials of the same tasks"),
    ):
        if feasible_count := plans[column].count():
            sizes = format_range(plans[column], format_number)
            clause = f"Detecting {100 * gap:g} points takes {sizes} {unit}"
            if feasible_count < plans.height:
                clause += f", where that is within reach ({feasible_count} of {plans.height} cases)"
            sentences.append(f"{clause}.")
    return sentences


def _format_gap_range(plans: pl.DataFrame) -> str:
    return format_range(plans["detectable_gap"], lambda gap: f"{100 * gap:.0f}")
