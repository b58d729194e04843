"""Parse tables that spreadsheets export, with any encoding, separator, case or title rows."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

lazy import charset_normalizer

from taulens.core.errors import InputError
from taulens.core.formatting import format_list

_SEPARATORS = ",;\t|"
_MAX_HEADER_ROW = 30

Cells = dict[str, str | None]


@dataclass(frozen=True)
class ParsedTable:
    columns: list[str]
    rows: dict[int, Cells]
    """Keyed by 1-based row number. A blank cell is None."""


class NoHeaderError(InputError):
    """No line of the file names the required columns."""


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


def decode_text(data: bytes) -> str:
    """Decode `data` as UTF-8 or, failing that, in the encoding that charset-normalizer detects."""
    # Detection misreads short UTF-8 such as "τ²" as Shift-JIS, which would change task ids.
    # UTF-16 without a byte order mark can be valid UTF-8, but its newlines include a NUL byte.
    if b"\0" not in data[: data.find(b"\n") + 2]:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    # At the default threshold, a table with much punctuation matches no encoding. Johab would
    # decode a Windows-1252 letter and the semicolon after it as one character.
    matches = charset_normalizer.from_bytes(
        data, threshold=math.inf, cp_exclusion=["johab"], preemptive_behaviour=False
    )
    return str(matches.best() or "")


@lru_cache(4096)
def normalize_keyword(text: str) -> str:
    """Convert a heading or a keyword to snake case: "Task ID" becomes "task_id"."""
    return "_".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower()))


def parse_table(
    data: bytes, path: Path, required: Collection[str], optional: Collection[str] = ()
) -> ParsedTable:
    """Read every cell as text, so that an id such as 007 keeps its leading zeros."""

    def is_header(cells: list[str]) -> bool:
        return set(required) <= set(map(normalize_keyword, cells))

    if table := find_csv_table(data, path, is_header, {*required, *optional}):
        return table
    first_line = decode_text(data).strip().partition("\n")[0].strip()[:80]
    raise NoHeaderError(
        f"{path}: no line names the columns {format_list(map(repr, required))}. "
        f"The first line is {first_line!r}."
    )


def find_csv_table(
    data: bytes,
    path: Path,
    is_header: Callable[[list[str]], bool],
    standard_headings: Collection[str] = (),
) -> ParsedTable | None:
    """Try each separator with `find_table`."""
    text = decode_text(data)
    # The default limit of 131,072 characters is less than a transcript in one cell.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    try:
        tables = (
            find_table(_iter_csv_rows(text, separator), path, is_header, standard_headings)
            for separator in _SEPARATORS
        )
        return next(filter(None, tables), None)
    except csv.Error as error:
        raise NoHeaderError(f"{path}: not a CSV table ({error}).") from None


def find_table(
    rows: Iterable[list[str]],
    location: object,
    is_header: Callable[[list[str]], bool],
    standard_headings: Collection[str] = (),
) -> ParsedTable | None:
    """Return the table under the first header row, with `standard_headings` normalized."""
    lines = enumerate(rows, 1)
    for row_number, cells in lines:
        if is_header(cells):
            names = [
                normalize_keyword(cell) if normalize_keyword(cell) in standard_headings else cell
                for cell in cells
            ]
            return _build_table(names, lines, location)
        if row_number >= _MAX_HEADER_ROW:
            break
    return None


def _iter_csv_rows(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return ([cell.strip() for cell in cells] for cells in reader)


def _build_table(
    names: list[str], lines: Iterator[tuple[int, list[str]]], location: object
) -> ParsedTable:
    columns = list(filter(None, names))
    if duplicates := [name for name in columns if columns.count(name) > 1]:
        raise InputError(f"{location}: duplicate column name {duplicates[0]!r}.")
    rows = {}
    for row_number, cells in lines:
        if any(cells[len(names) :]):
            raise InputError(
                f"{location}: row {row_number} has more cells than the header. Quote any "
                "value that contains the separator."
            )
        if any(cells):
            values = dict(zip(names, cells, strict=False))
            rows[row_number] = {name: values.get(name) or None for name in columns}
    return ParsedTable(columns, rows)
