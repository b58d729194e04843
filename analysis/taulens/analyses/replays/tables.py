"""Tabulate a replay."""

import polars as pl

from taulens.analyses.replays.results import REPLAY_RESULT
from taulens.core.formatting import format_percent
from taulens.core.row_names import format_run_name
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Cell, Row, TextTable, build_table, format_fraction


@accepts(REPLAY_RESULT)
def replays(frame: pl.DataFrame) -> TextTable:
    """Tabulate how many stored verdicts and tool results differ in the replay.

    Args:
        frame: A result of `replay_runs` or `summarize_replays`.

    Returns:
        A table with one row per run.
    """
    numbers: dict[str, Cell] = {
        "Replayed": lambda row: format_fraction(row["n_replayed"], row["n_simulations"]),
        "Verdicts that differ": _format_verdicts,
        "False passes": "n_false_passes",
        "Tool results that differ": lambda row: format_fraction(
            row["n_result_mismatches"], row["n_results"]
        ),
        "Only in an error's text": "n_error_text_mismatches",
    }
    title = "Stored database verdicts, assertion verdicts and tool results against their replay"
    return build_table(title, frame, {"Run": format_run_name}, numbers)


def _format_verdicts(row: Row) -> str:
    counts = row["n_database_verdicts"], row["n_assertion_verdicts"]
    return format_fraction(row["n_verdict_mismatches"], None if None in counts else sum(counts))


@accepts(REPLAY_RESULT)
def regrading(frame: pl.DataFrame) -> TextTable:
    """Tabulate pass^1 as stored and re-graded on other tasks.

    Args:
        frame: A result of `replay_runs` with `tasks`.

    Returns:
        A table with one row per run that was re-graded.
    """
    numbers: dict[str, Cell] = {
        "Stored": lambda row: format_percent(row["stored_score"]),
        "Unchanged scenarios re-graded": lambda row: format_percent(row["regraded_score"]),
        "Outcomes changed": "n_regraded_changes",
        "Changed scenarios": "n_changed_scenarios",
        "All re-graded": lambda row: format_percent(row["fully_regraded_score"]),
    }
    title = (
        "pass^1 with the database and assertions re-graded. This is a sensitivity check, not a "
        "score on the other tasks"
    )
    return build_table(title, frame.drop_nulls("regraded_score"), {"Run": format_run_name}, numbers)
