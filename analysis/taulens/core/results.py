"""Declare the keys, types and units of a result, so that no consumer has to guess them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple, Self

import polars as pl

from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.notes import Note, join_notes, warn_note

RESULT_SCHEMAS: dict[str, ResultSchema] = {}
"""Every schema whose module has been imported, by name."""
BUILT_IN_FACTORS = ("agent", "domain", "mode", "language", "user", "seed", "reasoning_effort")
"""The factors that every study has."""


class Unit(StrEnum):
    NONE = ""
    COUNT = "count"
    FRACTION = "fraction"
    """From 0 to 1, displayed as a percentage."""
    DIFFERENCE = "difference of fractions"
    """Displayed in signed percentage points."""
    DOLLARS = "US dollars"
    P_VALUE = "p-value"
    MEAN_COUNT = "mean count"
    """Turns, actions and the like, displayed with one decimal."""
    NUMBER = "number"
    QUANTITY = "quantity"
    """Of unknown magnitude, displayed with four significant digits."""


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a result.

    Attributes:
        name: Its name in the frame.
        dtype: Its Polars type.
        description: What it holds, for the reference documentation.
        unit: How its values are formatted.
        macro: The suffix of its LaTeX macros, or None if it has none.
        is_required: Whether plots, tables and findings refuse a frame without it.
        default: What they use if an optional column is absent.
        is_displayed: Whether the default table shows it.
        row_units: If the unit varies by row, the column that names it, and each name's unit.
    """

    name: str
    dtype: pl.DataType | type[pl.DataType]
    description: str
    unit: Unit = Unit.NONE
    macro: str | None = None
    is_required: bool = False
    default: pl.Expr | None = None
    is_displayed: bool = True
    row_units: tuple[str, Mapping[str, Unit]] | None = None

    def get_unit(self, row: Mapping[str, Any]) -> Unit:
        return self.row_units[1][row[self.row_units[0]]] if self.row_units else self.unit

    def replace(self, **changes: Any) -> Self:
        return replace(self, **changes)


class RowContext(NamedTuple):
    """The factors and notes of each run or pair, in the study's order."""

    keys: Sequence[str]
    frame: pl.DataFrame
    factors: pl.DataFrame | None = None
    """`keys` and the factors that no schema declares, which results get as further columns."""


@dataclass(frozen=True, eq=False)
class ResultSchema:
    """The declaration of one result. Creating it adds it to `RESULT_SCHEMAS`.

    Attributes:
        name: The call that returns it, such as `summary` or `coverage(per_task=True)`.
        description: The title of its default table.
        keys: The columns that identify a row. Empty for a list whose rows may repeat.
        columns: All columns, keys included, in order.
    """

    name: str
    description: str
    keys: Sequence[str]
    columns: Sequence[Column] = field(repr=False)

    def __post_init__(self) -> None:
        if len(self.by_name) < len(self.columns) or not self.by_name.keys() >= set(self.keys):
            raise ValueError(f"{self.name} repeats a column, or has a key that is not a column.")
        RESULT_SCHEMAS[self.name] = self

    @cached_property
    def by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    @cached_property
    def dtypes(self) -> pl.Schema:
        return pl.Schema({column.name: column.dtype for column in self.columns})

    def finalize(
        self,
        frame: pl.DataFrame,
        context: RowContext | None = None,
        *,
        notes: Iterable[Note] = (),
        keep_empty: bool = False,
    ) -> pl.DataFrame:
        """Sort `frame`, attach factors and notes, select the declared columns and check the keys.

        Args:
            frame: The computed rows. Their order is kept within each run or pair.
            context: Gives the order of the rows, and the declared columns that `frame` lacks. Its
                notes follow those in `frame`.
            notes: Further notes. One that applies to no row is issued as a warning.
            keep_empty: Whether a run or pair without any row gets one row of nulls.
        """
        if context is not None:
            frame = self._join_context(frame, context, keep_empty=keep_empty)
        frame = self._attach_notes(frame, list(notes))
        frame = frame.select(pl.col(c.name).cast(c.dtype) for c in self.columns)
        if self.keys and frame.n_unique(self.keys) < frame.height:
            raise ValueError(f"{self.name} has several rows for one value of {self.keys}.")
        if context is None or context.factors is None:
            return frame
        return self.attach_factors(frame, context.factors, context.keys)

    def attach_factors(
        self, frame: pl.DataFrame, factors: pl.DataFrame, keys: Sequence[str] = ("run",)
    ) -> pl.DataFrame:
        """Append the columns of `factors`. One of the user's that is taken gets a prefix."""
        declared = [name for name in factors.columns if name in self.by_name and name not in keys]
        factors = factors.drop(name for name in declared if name in BUILT_IN_FACTORS)
        factors = factors.rename({name: f"factor_{name}" for name in declared}, strict=False)
        return frame.join(factors, keys, "left", nulls_equal=True, maintain_order="left")

    def _join_context(
        self, frame: pl.DataFrame, context: RowContext, *, keep_empty: bool
    ) -> pl.DataFrame:
        added = (self.by_name.keys() & set(context.frame.columns)) - {*frame.columns, "notes"}
        frame = context.frame.select(*context.keys, *added, _context_notes="notes").join(
            frame, context.keys, "left" if keep_empty else "inner", maintain_order="left_right"
        )
        row_notes = ["notes"] if "notes" in frame.columns else []
        return frame.with_columns(notes=concatenate_notes(*row_notes, "_context_notes"))

    def _attach_notes(self, frame: pl.DataFrame, notes: Sequence[Note]) -> pl.DataFrame:
        has_notes = "notes" in self.by_name
        if has_notes:
            text = pl.col("notes").cast(pl.String) if "notes" in frame.columns else pl.lit("")
            frame = frame.with_columns(notes=text.fill_null(""))
        if not notes:
            return frame
        runs = frame["run"].to_list() if "run" in frame.columns else [None] * frame.height
        targets = {*runs, None} if has_notes and frame.height else set()
        messages, unattached = defaultdict(list), defaultdict(list)
        for note in notes:
            if note.run in targets:
                messages[note.run].append(note.message)
            else:
                unattached[note.code, note.message].append(note.run or "")
        for (code, message), labels in unattached.items():
            warn_note(Note(code, message, format_list(labels, 8)))
        if not messages:
            return frame
        texts = [
            join_notes(text, *messages[run], *messages[None])
            for run, text in zip(runs, frame["notes"], strict=True)
        ]
        return frame.with_columns(notes=pl.Series(texts, dtype=pl.String))

    def complete(self, frame: pl.DataFrame, required: Iterable[str] = ()) -> pl.DataFrame:
        """Add the optional columns that a user has dropped from `frame`.

        Args:
            frame: A result of this schema, which may be filtered, reordered or narrowed.
            required: Optional columns that the caller needs too.

        Raises:
            InputError: A key or a required column is absent.
        """
        present, required = set(frame.columns), {*self.keys, *required}
        absent = [column for column in self.columns if column.name not in present]
        if missing := [repr(c.name) for c in absent if c.is_required or c.name in required]:
            raise InputError(
                f"expected a result of {self.name}, but the frame lacks {format_list(missing, 8)}."
            )
        return add_default_columns(frame, absent)


def add_default_columns(frame: pl.DataFrame, columns: Iterable[Column]) -> pl.DataFrame:
    for column in columns:  # One at a time, as a default may refer to an earlier column.
        if column.name not in frame.columns:
            value = pl.lit(None) if column.default is None else column.default
            frame = frame.with_columns(value.cast(column.dtype).alias(column.name))
    return frame


def concatenate_notes(*notes: pl.Expr | str) -> pl.Expr:
    """Join columns or expressions of notes with newlines, skipping null and empty values."""
    parts = (pl.col(note) if isinstance(note, str) else note for note in notes)
    return pl.concat_str(
        (part.replace("", None) for part in parts), separator="\n", ignore_nulls=True
    )


def aggregate_notes(column: str) -> pl.Expr:
    """Aggregate the notes in `column` into their distinct lines, in order of first occurrence."""
    return pl.col(column).str.split("\n").explode().unique(maintain_order=True).str.join("\n")


def match_schemas(
    frame: pl.DataFrame, schemas: Iterable[ResultSchema] | None = None
) -> list[ResultSchema]:
    """Return the schemas that declare the most columns of `frame`, with the fewest absent first.

    Results are plain Polars frames, which lose any attribute when they are filtered.
    """
    names = set(frame.columns)
    candidates = list(RESULT_SCHEMAS.values() if schemas is None else schemas)
    if any(schema.by_name.keys() <= names for schema in candidates):
        # A whole result's factors can have the names of some columns of a wider schema.
        candidates = [
            s for s in candidates if all(c.name in names for c in s.columns if c.is_required)
        ]
    overlaps = [len(schema.by_name.keys() & names) for schema in candidates]
    best = [s for s, overlap in zip(candidates, overlaps, strict=True) if overlap == max(overlaps)]
    return sorted(best, key=lambda schema: len(schema.columns))


def identify_schema(frame: pl.DataFrame) -> ResultSchema:
    """Return the schema of `frame`.

    Raises:
        InputError: It joins results, or fits several schemas whose keys or units differ.
    """
    first, *others = match_schemas(frame)
    names = set(frame.columns)
    if _is_joined(first, names):
        raise InputError(
            "The frame joins several results, so the units of its columns are unknown. Pass each "
            "result separately."
        )
    shared = first.by_name.keys() & names
    is_complete = len(shared) == len(first.columns)
    conflicts = [
        s.name
        for s in others
        if tuple(s.keys) != tuple(first.keys) or has_other_units(first, s, shared)
    ]
    if conflicts and not is_complete:
        raise InputError(
            f"The columns {format_list(frame.columns, 6)} could be a result of "
            f"{format_list([first.name, *conflicts])}, so their keys and units are unknown. Pass "
            "the result with all of its columns."
        )
    return first


def _is_joined(schema: ResultSchema, names: set[str]) -> bool:
    """Return whether the columns `names` hold another result beside that of `schema`."""
    if any(
        f"{column.name}_right" in names for column in schema.columns if column.macro is not None
    ):
        return True
    contained = (
        other
        for other in RESULT_SCHEMAS.values()
        if other.by_name.keys() <= names and not other.by_name.keys() <= schema.by_name.keys()
    )
    return any(has_other_units(schema, other, names) for other in contained)


def has_other_units(first: ResultSchema, second: ResultSchema, names: Iterable[str]) -> bool:
    """Return whether the schemas declare different units for any of the columns `names`."""
    shared = first.by_name.keys() & second.by_name.keys() & set(names)
    return any(first.by_name[name].unit != second.by_name[name].unit for name in shared)
