"""The interface between the format registry and each format's module."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from taulens.readers.column_map import ColumnMap
from taulens.readers.json_records import Record, split_records
from taulens.readers.records import MessageOutline, Run


@dataclass(frozen=True)
class InputFile:
    """A decompressed file, with the options for reading it."""

    path: Path
    data: bytes
    related_files: Iterable[tuple[Path, bytes]]
    """The path and content of its simulation or metadata files. It can be iterated once."""
    column_map: ColumnMap
    message_type: type[MessageOutline]
    unread_fields: set[str]
    """Readers add the name of each field that they skip because of its type."""

    @cached_property
    def records(self) -> list[Record]:
        """The JSON records, split on first use. Raises `InputError` if the JSON is invalid."""
        return split_records(self.data, self.path)

    @property
    def first_record(self) -> Record:
        """The first of `records`, or a record without fields if there is none."""
        return self.records[0] if self.records else Record("", b"", {})


@dataclass(frozen=True)
class InputFormat:
    """The recognizer and the reader of one format."""

    recognize: Callable[[InputFile], bool]
    read: Callable[[InputFile], list[Run] | None]
    """Returns None if decoding shows that the file has another format."""
