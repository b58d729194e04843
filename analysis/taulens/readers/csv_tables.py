"""Read a reward table from delimited text."""

import re
from contextlib import suppress
from functools import partial

from taulens.readers import labels
from taulens.readers.column_map import STANDARD_HEADINGS, build_heading_error, has_rewards
from taulens.readers.errors import LabelFileError
from taulens.readers.interface import InputFile, InputFormat
from taulens.readers.json_records import has_json_start
from taulens.readers.records import Run
from taulens.readers.reward_tables import build_runs
from taulens.readers.tables import NoHeaderError, find_csv_table, parse_table


def _is_delimited_text(file: InputFile) -> bool:
    # A file with a JSON suffix needs a JSON error message, however corrupt its content is.
    return not has_json_start(file.data) and not re.search(r"\.(nd)?json", file.path.name.lower())


def _read_csv(file: InputFile) -> list[Run]:
    data, path = bytes(file.data), file.path
    with suppress(NoHeaderError):
        is_header = partial(has_rewards, column_map=file.column_map)
        if table := find_csv_table(data, path, is_header, STANDARD_HEADINGS):
            return list(build_runs(table.rows, path, file.column_map))
        parse_table(data, path, labels.REQUIRED_COLUMNS)
        raise LabelFileError(f"{path}: labels, which count only if named, or given as --labels.")
    raise build_heading_error(path, "it is not JSON, and no line names", file.column_map)


FORMAT = InputFormat(_is_delimited_text, _read_csv)
