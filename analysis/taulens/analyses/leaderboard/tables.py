"""Lay out the leaderboard as a text table."""

import polars as pl

from taulens.analyses.leaderboard.results import LEADERBOARD_RESULT, PASS_1
from taulens.core.formatting import format_percent, format_range
from taulens.core.results import concatenate_notes
from taulens.presentation.consumers import accepts
from taulens.presentation.text_table import Cell, Row, TextTable, build_table, format_interval

_CROSSED_NOTE = (
    "Crossed Pass^3: the share of tasks passed in all of three audio conditions. Other scores are "
    "pass^1."
)
_DROPPED_ERRORS_NOTE = "Infrastructure errors are dropped, as its board requires."


@accepts(LEADERBOARD_RESULT, requires=["usual"])
def leaderboard(entries: pl.DataFrame) -> TextTable:
    """Lay out the claimed scores. A rank within an unusual setup is in parentheses.

    Args:
        entries: A result of `leaderboard`.

    Returns:
        One row per entry and domain.
    """
    labels: dict[str, Cell] = {"Board": "board"} if (entries["board"] != "1.x").any() else {}
    labels |= {"Domain": "domain", "Modality": "modality", "Model": "model", "Date": "date"}
    numbers: dict[str, Cell] = {
        "Score" if (entries["measure"] != PASS_1).any() else PASS_1: lambda row: format_percent(
            row["estimate"]
        ),
        "95% interval": format_interval,
        "Trials": "n_trials",
        "Rank": _format_rank,
    }
    if entries["rank_low"].count():
        numbers["Its 95% interval"] = lambda row: format_range([row["rank_low"], row["rank_high"]])
    rules = concatenate_notes(
        pl.when(pl.col("measure") != PASS_1).then(pl.lit(_CROSSED_NOTE)),
        pl.when(pl.col("n_infra_errors") > 0).then(pl.lit(_DROPPED_ERRORS_NOTE)),
        "notes",
    )
    title = "Claimed scores, ranked among entries with the same user simulator and tasks"
    return build_table(title, entries.with_columns(notes=rules), labels, numbers)


def _format_rank(row: Row) -> object:
    return row["rank"] if row["usual"] or row["rank"] is None else f"({row['rank']})"
