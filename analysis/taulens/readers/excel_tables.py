"""Read reward tables from the worksheets of an Excel workbook."""

import warnings
from contextlib import closing
from functools import partial
from pathlib import Path

lazy import openpyxl

from taulens.core.errors import InputError
from taulens.readers.column_map import STANDARD_HEADINGS, build_heading_error, has_rewards
from taulens.readers.decompression import is_zip, open_buffer
from taulens.readers.interface import InputFile, InputFormat
from taulens.readers.records import Run
from taulens.readers.reward_tables import build_runs
from taulens.readers.tables import find_table


def _is_workbook(file: InputFile) -> bool:
    # Zip archives of runs are extracted before any format is recognized.
    return is_zip(file.data)


def _read_workbook(file: InputFile) -> list[Run]:
    """Read each worksheet that has rewards. Worksheets are never pooled."""
    is_header = partial(has_rewards, column_map=file.column_map)
    runs = []
    for title, rows in _read_worksheets(file.data, file.path).items():
        location = f"{file.path}: worksheet {title!r}"
        if table := find_table(rows, location, is_header, STANDARD_HEADINGS):
            for run in build_runs(table.rows, location, file.column_map):
                run.name = run.name or title
                runs.append(run)
    if not runs:
        raise build_heading_error(file.path, "no worksheet names", file.column_map)
    return runs


def _read_worksheets(data: bytes, path: Path) -> dict[str, list[list[str]]]:
    worksheets = {}
    try:
        # openpyxl warns of styles and extensions that it drops.
        with (
            warnings.catch_warnings(action="ignore"),
            closing(
                openpyxl.load_workbook(open_buffer(data), read_only=True, data_only=True)
            ) as workbook,
        ):
            for worksheet in workbook.worksheets:
                # Some programs write wrong dimensions, which would truncate the rows.
                worksheet.reset_dimensions()
                worksheets[worksheet.title] = [
                    ["" if value is None else str(value).strip() for value in row]
                    for row in worksheet.iter_rows(values_only=True)
                ]
    except Exception as error:  # openpyxl propagates the errors of zipfile and its XML parser.
        raise InputError(f"{path}: not a valid Excel workbook ({error}).") from None
    return worksheets


FORMAT = InputFormat(_is_workbook, _read_workbook)
