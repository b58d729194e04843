"""Read a reward table from JSON records, one for each row."""

from typing import Any

from taulens.readers.column_map import has_rewards, is_applicable
from taulens.readers.interface import InputFile, InputFormat
from taulens.readers.python_json import decode_json
from taulens.readers.records import Run
from taulens.readers.reward_tables import build_runs
from taulens.readers.tables import normalize_keyword


def _is_table(file: InputFile) -> bool:
    return has_rewards(file.first_record.fields, file.column_map)


def _is_mapped_table(file: InputFile) -> bool:
    headings = set(map(normalize_keyword, file.first_record.fields))
    return is_applicable(headings, file.column_map) and _is_table(file)


def _read_table(file: InputFile) -> list[Run]:
    rows = {
        row_number: decode_json(record.data, dict[str, Any], record.location)
        for row_number, record in enumerate(file.records, 1)
    }
    return list(build_runs(rows, file.path, file.column_map, "record"))


FORMAT = InputFormat(_is_table, _read_table)
MAPPED_FORMAT = InputFormat(_is_mapped_table, _read_table)
"""A table to which the user's column map applies."""
