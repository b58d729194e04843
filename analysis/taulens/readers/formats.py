"""The ordered registry of input formats."""

from taulens.readers import (
    agentbeats,
    benchmark_packages,
    csv_tables,
    excel_tables,
    harbor,
    inspect_logs,
    json_tables,
    parquet_tables,
    record_lists,
    tau2,
    tau_bench,
    verifiers,
)
from taulens.readers.archives import Document
from taulens.readers.column_map import ColumnMap
from taulens.readers.interface import InputFile
from taulens.readers.non_runs import build_non_run_error
from taulens.readers.records import MessageOutline, Run

FORMATS = (
    parquet_tables.FORMAT,
    inspect_logs.EVAL_FORMAT,  # A zip file, as a workbook is.
    excel_tables.FORMAT,
    csv_tables.FORMAT,
    # Only JSON remains. A tau2 run is decoded before any recognizer splits the file into records,
    # so that the most common input is parsed once.
    tau2.RESULTS_FORMAT,
    inspect_logs.JSON_FORMAT,
    tau2.RESULTS_LIST_FORMAT,
    tau_bench.FORMAT,
    benchmark_packages.FORMAT,
    agentbeats.FORMAT,
    harbor.FORMAT,
    json_tables.MAPPED_FORMAT,  # The user's column map overrides the next two formats.
    record_lists.FORMAT,
    verifiers.FORMAT,
    json_tables.FORMAT,
)
"""The first format that recognizes a file reads it."""


def read_runs(
    document: Document,
    column_map: ColumnMap,
    message_type: type[MessageOutline],
    unread: set[str],
) -> list[Run]:
    """Return the runs in `document`, or raise `NotARunError`.

    Args:
        document: The file to read.
        column_map: The user's headings for a table.
        message_type: `Message` to decode the text of messages, or `MessageOutline` to skip it.
        unread: Collects the name of each field that is skipped because of its type.
    """
    file = InputFile(
        document.path, document.data, document.related_files, column_map, message_type, unread
    )
    for input_format in FORMATS:
        if input_format.recognize(file) and (runs := input_format.read(file)) is not None:
            return runs
    raise build_non_run_error(file)
