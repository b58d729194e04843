"""Tables about pairs of runs."""

import math
from collections.abc import Callable, Mapping, Sequence

import polars as pl

from taulens.analyses.comparisons.results import (
    COORDINATION_RESULT,
    GAP_RESULT,
    GATE_RESULT,
    GROUP_GAP_RESULT,
    INTERACTION_RESULT,
    MEASURE_UNITS,
    POWER_RESULT,
    TASK_GAP_RESULT,
)
from taulens.analyses.pooling.results import DIFFERENCE_RESULT, get_option_value, is_grouped
from taulens.analyses.pooling.tables import (
    TESTS,
    build_estimate_cells,
    describe_change_unit,
    describe_measure,
    format_change,
    format_level,
    is_score,
)
from taulens.core.formatting import (
    format_feature_name,
    format_number,
    format_percentage_points,
)
from taulens.core.row_names import format_pair_names, format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import (
    Cell,
    Conversations,
    Row,
    TextTable,
    build_table,
    format_fraction,
    format_interval,
)
from taulens.presentation.units import format_value

GAP_CELLS: dict[str, Cell] = {
    "Gap": lambda row: format_percentage_points(row["estimate"]),
    "95% interval": lambda row: format_interval(row, format_percentage_points),
    "Tasks": "n_tasks",
}


def build_pair_table(
    title: str,
    frame: pl.DataFrame,
    names: Mapping[str, Cell],
    numbers: Mapping[str, Cell],
    notes: Sequence[str] = ("confounds", "notes"),
    shown_by: Callable[[Row], Conversations] | None = None,
    family: str | None = None,
) -> TextTable:
    """Call `build_table` with the name of each row's pair as the first column."""
    named = frame.with_columns(pair=pl.Series(format_pair_names(frame.to_dicts()), dtype=pl.String))
    return build_table(title, named, {"Run": "pair", **names}, numbers, notes, shown_by, family)


def format_score_change(row: Row) -> str:
    return " → ".join(format_level(row, row[f"{side}_estimate"]) for side in ("baseline", "arm"))


def format_measure(value: float | None, measure: str) -> str:
    """Format a value of `coordination` in the unit `measure`."""
    return format_value(value, MEASURE_UNITS[measure])


@accepts(GAP_RESULT, GROUP_GAP_RESULT, DIFFERENCE_RESULT)
def gaps(frame: pl.DataFrame) -> TextTable:
    """Tabulate each pair's difference in pass^k, with its interval and p-values.

    Args:
        frame: A result of `ablation`, `compare`, `gaps` or `estimate_difference`.

    Returns:
        A table with one row per pair or group, and k.

    Examples:
        >>> tl.layouts.gaps(tl.ablation(study).filter(k=1))
    """
    if is_grouped(frame):
        return _build_group_table(
            f"Paired differences in {describe_measure(frame)}",
            frame,
            {
                "pass^k" if is_score(frame) else "Mean": format_score_change,
                **build_estimate_cells("Gap", format_change),
            },
        )
    return build_pair_table(
        "Paired differences from the baseline, in percentage points",
        frame,
        {},
        {
            "k": "k",
            "pass^k": format_score_change,
            **GAP_CELLS,
            "Gained": "n_gained",
            "Lost": "n_lost",
            **TESTS,
        },
        family="pairs at the same k",
    )


def _build_group_table(
    title: str, frame: pl.DataFrame, estimates: Mapping[str, Cell], names: Mapping[str, Cell] = {}
) -> TextTable:
    labels: dict[str, Cell] = {"Comparison": format_run_name, **names}
    counts: dict[str, Cell] = {"Tasks": "n_tasks"}
    if "n_pairs" in frame.columns and (frame["n_pairs"] > 1).any():
        counts["Pairs"] = "n_pairs"
        labels |= {"Domains": "domains"} if frame["domain"].has_nulls() else {}
    return build_table(
        title + describe_change_unit(frame),
        frame,
        labels,
        {**({"k": "k"} if is_score(frame) else {}), **estimates, **counts, **TESTS},
        ("confounds", "notes"),
        family="comparisons" + " at the same k" * is_score(frame),
    )


@accepts(INTERACTION_RESULT)
def interactions(frame: pl.DataFrame) -> TextTable:
    """Tabulate each gap at two levels of a factor, and the difference between them.

    Args:
        frame: A result of `ablation`, `compare` or `gaps` with `interaction`.

    Returns:
        A table with one row per pair or group, level and k.
    """
    cells: dict[str, Cell] = {
        "Gaps": lambda row: " → ".join(format_change(row, row[n]) for n in ("baseline_gap", "gap")),
        **build_estimate_cells("Difference", format_change),
    }
    factor = format_feature_name(get_option_value(frame, "factor") or "another factor")
    return _build_group_table(
        f"How the gap in {describe_measure(frame)} depends on {factor}", frame, cells
    )


@accepts(GATE_RESULT, requires=["verdict", "margin"])
def gate(frame: pl.DataFrame) -> TextTable:
    """Tabulate each arm's verdict, with the smallest margin that would pass.

    Args:
        frame: A result of `compare` or `gaps` with `margin`.

    Returns:
        A table with one row per arm.
    """
    margin = get_option_value(frame, "margin") or 0
    return build_table(
        f"Is each arm's pass^1 less than {100 * margin:g} points below the baseline's?",
        frame,
        {"Comparison": format_run_name, "Domains": "domains", "Verdict": "verdict"},
        {
            "pass^1": format_score_change,
            **GAP_CELLS,
            # Rounded up, so that the margin shown does pass.
            "Smallest margin to pass": lambda row: format_number(
                row["smallest_margin"] and math.ceil(1000 * row["smallest_margin"]) / 10, 1
            ),
        },
        ("confounds", "notes"),
    )


@accepts(TASK_GAP_RESULT)
def task_gaps(frame: pl.DataFrame) -> TextTable:
    """Tabulate the tasks on which the runs of a pair differ.

    Args:
        frame: A result of `task_gaps`.

    Returns:
        A table with one row per pair and task whose `estimate` is not zero.
    """
    return build_pair_table(
        "Tasks lost and gained, with the trials passed",
        frame.filter(pl.col("estimate") != 0),
        {"Change": lambda row: "gained" if row["estimate"] > 0 else "lost", "Task": "task_id"},
        {
            "Baseline": lambda row: format_fraction(
                row["baseline_n_passed"], row["baseline_n_trials"]
            ),
            "This run": lambda row: format_fraction(row["n_passed"], row["n_trials"]),
        },
        shown_by=_list_example_conversations,
    )


def _list_example_conversations(row: Row) -> Conversations:
    return [
        (row[f"{prefix}run"], row[f"{prefix}simulation_id"])
        for prefix in ("baseline_", "")
        if row[f"{prefix}simulation_id"] is not None
    ]


@accepts(COORDINATION_RESULT)
def coordination(frame: pl.DataFrame) -> TextTable:
    """Tabulate the turns, tokens and dollars per user action in dual control and in solo mode.

    Args:
        frame: A result of `coordination`.

    Returns:
        A table with one row per pair and measure.
    """

    def build_measure_cell(column: str) -> Cell:
        return lambda row: format_measure(row[column], row["measure"])

    return build_pair_table(
        "Spent per user action",
        frame,
        {"Measure": "measure"},
        {
            "Dual control": build_measure_cell("dual_control"),
            "Solo": build_measure_cell("solo"),
            "Extra": build_measure_cell("estimate"),
            "95% interval": lambda row: format_interval(
                row, lambda value: format_measure(value, row["measure"])
            ),
            "Tasks": "n_tasks",
        },
    )


@accepts(POWER_RESULT)
def power(frame: pl.DataFrame) -> TextTable:
    """Tabulate the smallest detectable gap and the required sample size.

    Args:
        frame: A result of `power`.

    Returns:
        A table with one row per pair or unpaired run.
    """
    gap, chance = get_option_value(frame, "gap"), get_option_value(frame, "chance")
    target = "needed" if gap is None else f"for {100 * gap:g} points"
    frequency = "" if chance is None else f" {chance:.0%} of the time"
    return build_table(
        f"What a paired test of pass^1 at the 5% level detects{frequency}",
        frame,
        {"Run": format_run_name, "Baseline": "baseline_run"},
        {
            "Tasks": "n_tasks",
            "Trials": "n_trials",
            "Smallest gap, points": lambda row: format_percentage_points(
                row["detectable_gap"]
            ).lstrip("+"),
            f"Tasks {target}": lambda row: format_number(row["tasks_needed"]),
            f"Or trials {target}": "trials_needed",
        },
    )
