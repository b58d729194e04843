"""Format a table for a terminal."""

import shutil
import sys
import textwrap

import tabulate

from taulens.core.formatting import escape_control_characters
from taulens.presentation.text_table import TextTable

_REDIRECTED_WIDTH = 200
"""The width at which a table with multi-line cells wraps if the output is not a terminal."""
_MIN_COLUMN_WIDTH, _COLUMN_PADDING = 12, 2

tabulate.MIN_PADDING = 0


def as_text(table: TextTable) -> str:
    """Align the columns of `table`. Text wraps to fit a terminal, and numbers never do."""
    rows = [[escape_control_characters(cell).expandtabs() for cell in row] for row in table.rows]
    header = list(map(escape_control_characters, table.header))
    widths = [
        max(map(len, "\n".join([*(title.split() if is_numeric else [title]), *cells]).split("\n")))
        for is_numeric, title, *cells in zip(table.numeric, header, *rows, strict=True)
    ]
    limits = _limit_widths(widths, table.numeric, _get_line_width(rows))
    body = tabulate.tabulate(
        rows,
        [textwrap.fill(title, max(width, 1)) for title, width in zip(header, widths, strict=True)],
        colalign=["right" if is_numeric else "left" for is_numeric in table.numeric]
        if rows
        else None,
        maxcolwidths=limits if rows and any(limits) else None,
        disable_numparse=True,
        preserve_whitespace=True,
    )
    notes = "\n".join(map(escape_control_characters, table.notes))
    lines = "\n".join(line.rstrip() for line in body.split("\n"))
    return "\n\n".join(filter(None, [table.title, lines, notes]))


def _get_line_width(rows: list[list[str]]) -> int:
    if sys.stdout.isatty():
        return shutil.get_terminal_size().columns
    return _REDIRECTED_WIDTH if any("\n" in cell for row in rows for cell in row) else sys.maxsize


def _limit_widths(widths: list[int], numeric: list[bool], line_width: int) -> list[int | None]:
    """Return the limit of each column that must wrap, narrowing the widest text columns first."""
    text_widths = sorted(w for w, is_numeric in zip(widths, numeric, strict=True) if not is_numeric)
    available = line_width - _COLUMN_PADDING * len(widths) - sum(widths) + sum(text_widths)
    limit = line_width
    for index, width in enumerate(text_widths):
        limit = max(available // (len(text_widths) - index), _MIN_COLUMN_WIDTH)
        if width > limit:
            break
        available -= width
    return [
        limit if width > limit and not is_numeric else None
        for width, is_numeric in zip(widths, numeric, strict=True)
    ]
