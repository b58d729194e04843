"""Read a tau2 2.0 leaderboard package: `benchmark-submission.json` and the files beside it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from taulens.grading.benchmark_records import (
    BenchmarkPackage,
    BenchmarkSubmission,
    CrossedResults,
    Metadata,
    Trial,
)
from taulens.grading.benchmarks import CROSSED_FILE, CROSSED_METRIC, Cell, format_cell
from taulens.grading.outcomes import INFRA_ERROR
from taulens.readers.decompression import COMPRESSION_SUFFIX
from taulens.readers.errors import NotARunError
from taulens.readers.interface import InputFile, InputFormat
from taulens.readers.python_json import decode_json
from taulens.readers.records import (
    Benchmark,
    CommunicateScoring,
    Environment,
    Info,
    MessageOutline,
    Participant,
    Run,
    Simulation,
)

METADATA_FILE = "benchmark-metadata.json"

_SUBMISSION_NAME = re.compile(rf"benchmark-submission\.json{COMPRESSION_SUFFIX}")


def find_related_files(path: Path) -> list[Path]:
    """Return the metadata and crossed Pass^3 files beside `path`, if it is a package's."""
    names = (METADATA_FILE, CROSSED_FILE) if _SUBMISSION_NAME.fullmatch(path.name) else ()
    return [file for file in map(path.with_name, names) if file.is_file()]


def decode_package(
    path: Path, data: bytes, related_files: Iterable[tuple[Path, bytes]]
) -> BenchmarkPackage:
    metadata, crossed = Metadata(), None
    for file, content in related_files:
        if file.name == METADATA_FILE:
            metadata = decode_json(content, Metadata, file)
        elif file.name == CROSSED_FILE:
            crossed = decode_json(content, CrossedResults, file)
    return BenchmarkPackage(path, decode_json(data, BenchmarkSubmission, path), metadata, crossed)


def _is_package(file: InputFile) -> bool:
    return file.first_record.has_keys("frame", "trials", "summary")


def _read_cells(file: InputFile) -> list[Run]:
    """Return one run for each cell that has a trial."""
    package = decode_package(file.path, file.data, file.related_files)
    trials = defaultdict(list)
    for position, trial in enumerate(package.submission.trials):
        trials[trial.cell].append((position, trial))
    if not trials:
        raise NotARunError(f"{file.path}: a benchmark package without trials.")
    return [_build_run(package, cell, members) for cell, members in trials.items()]


def _build_run(package: BenchmarkPackage, cell: Cell, trials: list[tuple[int, Trial]]) -> Run:
    submission, (language, domain) = package.submission, cell
    frame = submission.frame
    task_ids, selected_ids = (
        next((record.canonical_task_ids for record in source.cells if record.cell == cell), [])
        for source in (frame, submission.selection or frame)
    )
    crossed_passes = {
        task.canonical_task_id: task.passed
        for record in (package.crossed.cells if package.crossed else ())
        if record.cell == cell
        for task in record.tasks
    }
    info = Info(
        Participant(llm=package.model_name),
        environment_info=Environment(domain),
        num_trials=len(frame.trials),
        audio_native_config={} if frame.mode == "voice" else None,
        language=language,
        communicate_scoring=CommunicateScoring("semantic"),  # Upstream packages no other run.
        benchmark=Benchmark(
            frame.benchmark_version, list(task_ids), trials[0][1].condition_fingerprint
        ),
    )
    simulations = [(index, _build_simulation(trial, crossed_passes)) for index, trial in trials]
    planned_count = len(selected_ids) * len(frame.trials)
    return Run(info, (), simulations, n_planned=planned_count, is_package_cell=True)


def _build_simulation(
    trial: Trial, crossed_passes: Mapping[str, bool | None]
) -> Simulation[MessageOutline]:
    task_id = trial.canonical_task_id
    passed = crossed_passes.get(task_id)
    return Simulation(
        id=f"{format_cell(trial.cell)}/{task_id}/{trial.trial}",
        task_id=task_id,
        trial=trial.trial,
        reward=trial.scored_reward,
        termination_reason=INFRA_ERROR if trial.status == "error" else None,
        table_cells=None if passed is None else {CROSSED_METRIC: str(int(passed))},
    )


FORMAT = InputFormat(_is_package, _read_cells)
