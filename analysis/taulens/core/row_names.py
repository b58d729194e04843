"""Name the run, pair or group that a row of a result is about."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

MARK_COLUMNS = ("partial", "subset", "outcome_selection")
"""The columns that qualify a run's name wherever its score appears."""


def format_run_name(row: Mapping[str, Any]) -> str:
    marks = ["partial"] if row.get("partial") else []
    if selection := row.get("outcome_selection"):
        marks.append("inflated by reruns" if selection == "merged" else "rerun of failures")
    elif row.get("subset") and not marks:
        marks.append("subset")
    return f"{row['run']} ({', '.join(marks)})" if marks else str(row["run"])


def format_pair_names(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Name pairs by their arms, adding the baseline unless it is the arm's one default run."""
    baselines = Counter(run for run, _ in {(row["run"], row["baseline_run"]) for row in rows})

    def format_name(row: Mapping[str, Any]) -> str:
        run, baseline = row["run"], row["baseline_run"]
        is_implied = baseline is None or (
            baselines[run] == 1 and run == f"{baseline}/{row['mode']}"
        )
        return format_run_name({**row, "run": run if is_implied else f"{run} against {baseline}"})

    return [format_name(row) for row in rows]


def format_pair(row: Mapping[str, Any]) -> str:
    """Name both runs of a pair, for a sentence that may be quoted alone."""
    return format_run_name({**row, "run": f"{row['run']} against {row['baseline_run']}"})


def format_item_name(row: Mapping[str, Any]) -> str:
    return f"{row['item']} ({row['side']})" if row["side"] else str(row["item"])
