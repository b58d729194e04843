"""A table of formatted text, from which the terminal, Markdown, LaTeX and HTML are written."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from taulens.core.formatting import MISSING, format_percent, format_range

Row = Mapping[str, Any]
Cell = str | Callable[[Row], object]
"""A column's name, or a function from a row to the cell's value."""
Conversations = list[tuple[str, str]]
"""Runs and simulation ids."""


@dataclass(frozen=True)
class TextTable:
    """A table of plain text. Each writer escapes it for its own medium."""

    title: str
    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]
    notes: list[str] = field(default_factory=list)
    conversations: list[Conversations] = field(default_factory=list)
    """For each row, the simulations that a report links to."""


def build_plain_table(frame: pl.DataFrame, title: str = "") -> TextTable:
    """Build a table of every column of `frame`."""
    rows = [[_format_cell(value) for value in row] for row in frame.iter_rows()]
    return TextTable(title, frame.columns, rows, [dtype.is_numeric() for dtype in frame.dtypes])


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return MISSING if value is None else str(value)


def build_table(
    title: str,
    frame: pl.DataFrame,
    names: Mapping[str, Cell],
    numbers: Mapping[str, Cell],
    notes: Sequence[str] = ("notes",),
    shown_by: Callable[[Row], Conversations] | None = None,
    family: str | None = None,
) -> TextTable:
    """Build a table with footnotes. A note on some rows is numbered, and one on all rows is not.

    Args:
        title: The table's title.
        frame: One row for each row of the table.
        names: The left-aligned columns, by heading.
        numbers: The right-aligned columns, by heading.
        notes: The columns of `frame` whose lines become footnotes.
        shown_by: Returns the simulations that a row links to.
        family: Names the tests that `p_adjusted` is adjusted for, such as "pairs".
    """
    rows = frame.to_dicts()
    row_notes = [
        [note for name in notes for note in (row[name] or "").splitlines()] for row in rows
    ]
    row_counts = Counter(note for texts in row_notes for note in dict.fromkeys(texts))
    footnotes = [note for note, row_count in row_counts.items() if row_count == len(rows)]
    specific = (note for note, row_count in row_counts.items() if row_count < len(rows))
    note_numbers = {note: number for number, note in enumerate(specific, 1)}
    if family and (frame["n_tests"] > 1).any():
        footnotes.append(f"Holm p is adjusted for the {format_range(frame['n_tests'])} {family}.")
    cells = [*names.values(), *numbers.values()]
    body = [
        [_format_cell(row[cell] if isinstance(cell, str) else cell(row)) for cell in cells]
        for row in rows
    ]
    header, is_numeric = [*names, *numbers], [False] * len(names) + [True] * len(numbers)
    if note_numbers:
        header.append("Notes")
        is_numeric.append(False)
        for line, texts in zip(body, row_notes, strict=True):
            marks = sorted({note_numbers[note] for note in texts if note in note_numbers})
            line.append(", ".join(map(str, marks)))
    footnotes += [f"{number}. {note}" for note, number in note_numbers.items()]
    conversations = list(map(shown_by, rows)) if shown_by else []
    return TextTable(title, header, body, is_numeric, footnotes, conversations)


def format_interval(
    row: Row, format_bound: Callable[[float], str] = format_percent, of: str = "conf"
) -> str:
    low, high = row[f"{of}_low"], row[f"{of}_high"]
    return MISSING if None in (low, high) else f"{format_bound(low)} to {format_bound(high)}"


def format_floor(row: Row) -> str:
    """Format the do-nothing score, as a range where some tasks are undetermined."""
    if row["floor"] is None and (row["floor_low"], row["floor_high"]) != (0, 1):
        return format_interval(row, of="floor")
    return format_percent(row["floor"])


def build_boolean_cell(column: str) -> Cell:
    return lambda row: {True: "yes", False: "no"}.get(row[column])


def format_fraction(count: int | None, total: int | None) -> str:
    return MISSING if None in (count, total) else f"{count:,} of {total:,}"


def pivot_k(
    frame: pl.DataFrame, keys: Sequence[str], max_columns: int = 4
) -> tuple[pl.DataFrame, dict[str, Cell]]:
    """Keep each group's lowest k, with its interval, and give the next few k as columns."""
    scores = dict(zip(frame.select(*keys, "k").rows(), frame["estimate"], strict=True))

    def build_cell(k: int) -> Cell:
        return lambda row: format_percent(scores.get((*(row[key] for key in keys), k)))

    first, *others = sorted(set(frame["k"]))[:max_columns] or [1]
    columns = {f"pass^{first}": build_cell(first), "95% interval": format_interval}
    columns |= {f"pass^{k}": build_cell(k) for k in others}
    # A filtered result may lack the lowest k of some groups, which must still get a row.
    lowest = frame.filter(pl.col("k") == pl.col("k").min().over(keys))
    return lowest.with_columns(pl.when(k=first).then(pl.col("conf_low", "conf_high"))), columns
