"""`replay_runs`: replay a study, and save the results."""

import math
import os
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import polars as pl

from taulens.analyses.replays.summary import summarize_replays
from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath
from taulens.core.validation import validate_arguments
from taulens.replay.scheduling import replay_study
from taulens.study.load import flatten_paths
from taulens.study.output_files import check_output_file, write_output_file
from taulens.study.replays import REPLAY_FORMAT, Replays
from taulens.study.study import Study

_MAX_TIMEOUT_SECONDS = 86_400


@validate_arguments
def replay_runs(
    study: Study,
    python: StrPath,
    *,
    out: StrPath = "replay.json",
    tasks: StrPath | Iterable[StrPath] = (),
    timeout: float = 30,
) -> pl.DataFrame:
    """Execute the stored calls in your own tau2, and compare its verdicts and tool results.

    No model is called. To use the results in `audit`, `diagnose_failures`, `coverage` or a report,
    load `out` together with the runs.

    Args:
        study: The runs. The tasks of its domain directories get do-nothing verdicts too.
        python: An interpreter, 3.12 or later, that can import tau2.
        out: The file to write. An earlier replay is replaced, and any other file is refused.
        tasks: Domain directories with other versions of the tasks, to re-grade on as well.
        timeout: The limit for one conversation in seconds. One that exceeds it is not assessed.

    Returns:
        One row per run, as from `summarize_replays`.

    Raises:
        InputError: `python` cannot import tau2, `out` is among the inputs, or nothing could be
            replayed.
    """
    if not (math.isfinite(timeout) and 0 < timeout <= _MAX_TIMEOUT_SECONDS):
        raise InputError(
            f"`timeout` must be above 0 and at most {_MAX_TIMEOUT_SECONDS:,}; got {timeout}."
        )
    if not (interpreter := shutil.which(os.path.expanduser(python))):
        raise InputError(
            f"`python` must be an executable, such as tau2-bench/.venv/bin/python; got {python}."
        )
    path = Path(out).expanduser()
    check_output_file(study, path, REPLAY_FORMAT, study.annotations.replays.files)
    # Resolving a symbolic link would leave its virtual environment.
    interpreter = os.path.abspath(interpreter)
    content = replay_study(study, interpreter, timeout, flatten_paths(tasks, keyword="tasks"))
    write_output_file(path, content)
    annotations = replace(study.annotations, replays=Replays({path.absolute(): content}))
    return summarize_replays(replace(study, annotations=annotations))
