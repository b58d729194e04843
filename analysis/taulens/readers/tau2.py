"""Read tau2 results of any version: one JSON object, or a header file and `simulations/`."""

import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from msgspec import Raw, Struct

from taulens.core.errors import InputError
from taulens.readers.decompression import COMPRESSION_SUFFIX, LARGE_BYTES, read_decompressed
from taulens.readers.errors import NotARunError
from taulens.readers.interface import InputFile, InputFormat
from taulens.readers.json_records import Record, is_json_lines
from taulens.readers.lenient_decoding import decode_leniently
from taulens.readers.python_json import SchemaError, decode_json
from taulens.readers.records import Info, Results, Run, Simulation, bind_type_parameter

RESULTS_FILE = "results.json"
SIMULATIONS_DIRECTORY = "simulations"
NON_RUN_DIRECTORIES = {
    "hallucination_discarded": "attempts that tau2 discarded and ran again",
    "hallucination_review_checkpoints": "attempts that tau2 has not accepted into the run",
    "task_issues": "example conversations that document faults in a domain's tasks",
}
ARTIFACTS_DIRECTORY = "artifacts"

_RESULTS_NAME = re.compile(re.escape(RESULTS_FILE) + COMPRESSION_SUFFIX)
_SIMULATION_NAME = re.compile(rf"[^.].*\.json{COMPRESSION_SUFFIX}")


class _InlineSimulations(Struct):
    simulations: list[Raw] | None = None


def list_simulation_files(path: Path) -> list[Path]:
    """List the simulation files of the results file `path`, unless its simulations are inline."""
    directory = path.parent / SIMULATIONS_DIRECTORY
    if not _RESULTS_NAME.fullmatch(path.name) or not directory.is_dir():
        return []
    try:
        if (
            path.stat().st_size > LARGE_BYTES
            or decode_json(read_decompressed(path), _InlineSimulations, path).simulations
        ):
            return []
    except InputError, OSError:
        return []  # Reading the run reports the error, subject to --skip-unreadable.
    return sorted(file for file in directory.iterdir() if _SIMULATION_NAME.fullmatch(file.name))


def _is_single_value(file: InputFile) -> bool:
    # Finding the keys would take a second pass, so `_read_results` makes the final decision.
    return not is_json_lines(file.data)


def _read_results(file: InputFile) -> list[Run] | None:
    try:
        run = _decode_results(file.data, file.related_files, file)
    except SchemaError:
        # A malformed run must be reported, whereas a file of another format is passed on.
        if file.first_record.location == str(file.path) and _has_results_keys(file.first_record):
            raise
        return None
    return [run] if run else None


def _has_results_keys(record: Record) -> bool:
    has_simulation_list = bytes(record.fields.get("simulations", b""))[:1] == b"["
    return has_simulation_list or len(record.fields.keys() & {"info", "tasks", "simulations"}) > 1


def _is_results_list(file: InputFile) -> bool:
    return file.first_record.has_keys("simulations", "info")


def _read_results_list(file: InputFile) -> list[Run]:
    runs = (_decode_results(record.data, (), file) for record in file.records)
    return [run for run in runs if run]


def _decode_results(
    data: bytes, simulation_files: Iterable[tuple[Path, bytes]], file: InputFile
) -> Run | None:
    """Decode the results object `data` of `file`, or return None if it is another object."""
    path, unread_fields = file.path, file.unread_fields
    is_large = len(data) > LARGE_BYTES
    simulation_type = bind_type_parameter(Simulation, file.message_type)
    results_type = bind_type_parameter(Results, Raw if is_large else simulation_type)
    results = decode_leniently(data, results_type, path, unread_fields)
    info, simulations = results.info or Info(), results.simulations or ()
    if results.simulations is None and not (info.agent_info or info.environment_info):
        return None
    if info.agent_info and re.fullmatch(r"<\w+>", info.agent_info.llm or ""):
        raise NotARunError(f"{path}: a template of a run, with placeholders for its values.")
    encoded_simulations: Iterable[tuple[Path | str, bytes]] = (
        (f"{path}: simulation {index}", raw)
        for index, raw in enumerate(simulations if is_large else ())
    )
    lazy_simulations = (
        decode_leniently(raw, simulation_type, location, unread_fields)
        for location, raw in chain(encoded_simulations, simulation_files)
    )
    return Run(
        info,
        results.tasks or (),
        enumerate(chain(() if is_large else simulations, lazy_simulations)),
        results.timestamp,
        results.simulation_index or (),
    )


RESULTS_FORMAT = InputFormat(_is_single_value, _read_results)
RESULTS_LIST_FORMAT = InputFormat(_is_results_list, _read_results_list)
"""Several results objects, as JSON Lines or in an array."""
