"""Users' own detectors, written in Python or SQL."""

import re
import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Literal, overload

import polars as pl

from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.validation import describe_value
from taulens.detection.detector import RUN_NOTES_SCHEMA, Detector, DetectorOutput
from taulens.detection.simulations import select_user_simulations
from taulens.grading.user_errors import KIND_NAME, SEVERITIES
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

type Actor = Literal["agent", "user"]
type DetectorFunction = Callable[[Study], pl.DataFrame | str]

_OPTIONAL_COLUMNS = {"turn": pl.Int64, "severity": pl.String, "evidence": pl.String}
_SQL_SETTING = re.compile(r"(?m)^--\s*(actor|assessed):\s*(.*\S)")

_process_detectors: dict[str, Detector] = {}
_file_detectors: ContextVar[dict[str, Detector] | None] = ContextVar("detectors", default=None)
"""While a file runs, its detectors go here, so that they reach only the studies that name it."""


@overload
def register_detector[F: DetectorFunction](
    function: F, *, kind: str | None = None, actor: Actor = "agent", assessed: str | None = None
) -> F: ...
@overload
def register_detector[F: DetectorFunction](
    *, kind: str | None = None, actor: Actor = "agent", assessed: str | None = None
) -> Callable[[F], F]: ...
def register_detector(
    function: DetectorFunction | None = None,
    *,
    kind: str | None = None,
    actor: Actor = "agent",
    assessed: str | None = None,
) -> object:
    """Register a detector for every study of this process, or of the studies that load its file.

    Args:
        function: Takes a study, and returns a frame or an SQL query with one row per detection:
            `run`, `simulation_id` and optionally `turn`, `severity` and `evidence`.
        kind: Its name in results. By default the function's name, without `detect_`. It replaces
            an earlier detector of that name.
        actor: Whose error it detects. A detector of the `user` is also part of `user_errors`.
        assessed: An SQL query for the `run` and `simulation_id` of the conversations that it can
            assess. By default, all that have messages and that actor.

    Returns:
        `function`, or a decorator if there is none.
    """
    if actor not in ("agent", "user"):
        raise InputError(f"register_detector: `actor` must be agent or user; got {actor!r}.")
    if function is None:
        return lambda f: register_detector(f, kind=kind, actor=actor, assessed=assessed)
    if not callable(function):
        raise InputError(
            f"register_detector: `function` must be callable; got {describe_value(function)}. "
            "Pass a name as `kind`."
        )
    kind = kind or getattr(function, "__name__", "").removeprefix("detect_")
    if not KIND_NAME.fullmatch(kind):
        raise InputError(
            "A detector's `kind` must consist of lower-case letters, digits and underscores; "
            f"got {kind!r}."
        )
    registry = _file_detectors.get()
    (_process_detectors if registry is None else registry)[kind] = Detector(
        f"detector:{kind}",
        _CustomDetector(function, kind, actor, assessed).detect_errors,
        finding_prefix=f"The detector {kind} flags",
        actor=actor,
    )
    return function


def list_custom_detectors(study: Study) -> list[Detector]:
    """Return those of this process, and then those of the study's files, which take precedence."""
    detectors = dict(_process_detectors)
    for path, content in study.annotations.detector_files:
        detectors |= _load_detector_file(path, content)
    return list(detectors.values())


@cache
def _load_detector_file(path: Path, content: bytes) -> dict[str, Detector]:
    if path.suffix.lower() not in (".py", ".sql"):
        raise InputError(f"{path}: a file of `detectors` must end in .py or .sql.")
    detectors: dict[str, Detector] = {}
    token = _file_detectors.set(detectors)
    try:
        if path.suffix.lower() == ".sql":
            query = content.decode("utf-8-sig")
            kind = re.sub(r"\W", "_", path.stem.lower())
            register_detector(lambda _: query, kind=kind, **dict(_SQL_SETTING.findall(query)))
        else:
            # A dataclass looks up its module by name.
            module = sys.modules[f"_detectors_{path.stem}"] = ModuleType(f"_detectors_{path.stem}")
            module.__file__ = str(path)
            exec(compile(content, path, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{path}: {_describe_error(error)}") from error
    finally:
        _file_detectors.reset(token)
    if not detectors:
        raise InputError(f"{path}: it has no function with @tl.register_detector.")
    return detectors


def _describe_error(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


@dataclass(frozen=True)
class _CustomDetector:
    function: DetectorFunction
    kind: str
    actor: Actor
    assessed: str | None

    def detect_errors(self, study: Study) -> DetectorOutput:
        try:
            keys, rows = self._select_assessed(study), self._list_detections(study)
        except Exception as error:
            raise InputError(
                f"The detector {self.kind} failed. {_describe_error(error)}"
            ) from error
        names = {"rater": pl.lit(f"detector:{self.kind}"), "kind": pl.lit(self.kind)}
        detections = rows.join(keys, SIMULATION_KEY, "semi").sort(pl.all(), nulls_last=True)
        note = f"From the detector {self.kind}, whose precision and recall are not measured here."
        run_notes = [(run, note, None) for run in keys["run"].unique(maintain_order=True)]
        return DetectorOutput(
            keys.with_columns(labeller=pl.lit(None, pl.String), **names),
            detections.with_columns(**names),
            pl.DataFrame(run_notes, RUN_NOTES_SCHEMA, orient="row"),
        )

    def _select_assessed(self, study: Study) -> pl.DataFrame:
        simulations = select_user_simulations(study) if self.actor == "user" else study.simulations
        if self.assessed is None:
            return simulations.filter(pl.col("n_messages") > 0).select(SIMULATION_KEY)
        keys = _select_keys(study.sql(self.assessed), "`assessed`")
        return simulations.select(SIMULATION_KEY).join(
            keys, SIMULATION_KEY, "semi", maintain_order="left"
        )

    def _list_detections(self, study: Study) -> pl.DataFrame:
        result = self.function(study)
        rows = study.sql(result) if isinstance(result, str) else result
        if not isinstance(rows, pl.DataFrame):
            raise InputError(f"It must return a Polars frame or SQL; got {describe_value(rows)}.")
        keys = _select_keys(rows, "Its result")
        if (unknown := keys.join(study.simulations, SIMULATION_KEY, "anti")).height:
            raise InputError(f"The study has no `run` and `simulation_id` {unknown.row(0)}.")
        values = rows.with_columns(
            (pl.col(name) if name in rows.columns else pl.lit(None)).cast(dtype).alias(name)
            for name, dtype in _OPTIONAL_COLUMNS.items()
        ).select(*_OPTIONAL_COLUMNS)
        if invalid := set(values["severity"].drop_nulls()) - SEVERITIES.keys():
            raise InputError(f"`severity` must be {format_list(SEVERITIES)}; got {min(invalid)!r}.")
        return keys.hstack(values)


def _select_keys(rows: pl.DataFrame, subject: str) -> pl.DataFrame:
    if not set(SIMULATION_KEY) <= set(rows.columns):
        raise InputError(
            f"{subject} must have the columns run and simulation_id; got "
            f"{format_list(rows.columns, 8)}."
        )
    return rows.select(SIMULATION_KEY).cast(pl.String)
