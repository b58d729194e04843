"""Select simulations by task, outcome, cause of failure, detection or an SQL condition."""

from typing import Literal

import polars as pl

from taulens.analyses.causes.explanation import list_findings
from taulens.analyses.causes.records import Cause
from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.detection.views import build_detections
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

type Outcome = Literal["pass", "fail", "error", "ungraded"]

_OUTCOMES = {
    "pass": pl.col("passed"),
    "fail": ~pl.col("passed") & ~pl.col("infra_error"),
    "error": pl.col("infra_error"),
    "ungraded": pl.col("passed").is_null(),
}


def select_simulations(
    study: Study,
    outcome: Outcome | None,
    cause: str | None,
    detection: str | None,
    condition: str | None,
) -> pl.DataFrame:
    """Return the rows of `simulations` that meet every given criterion, in their order."""
    matches = []
    if cause is not None:
        if cause not in Cause:
            raise InputError(f"`cause` must be one of {format_list(Cause, 20)}; got {cause!r}.")
        matches.append(list_findings(study, "fail").filter(cause=cause))
    if detection is not None:
        detections = build_detections(study)
        matches.append(detections if detection == "any" else detections.filter(kind=detection))
        if matches[-1].is_empty():
            kinds = format_list(["any", *detections["kind"].drop_nulls().unique().sort()], 20)
            raise InputError(f"No conversation has the detection {detection!r}. Try {kinds}.")
    if condition is not None:
        # The condition is the user's own SQL. The line breaks keep a comment from hiding the rest.
        matches.append(
            study.sql(f"select run, simulation_id from simulations where (\n{condition}\n)")
        )
    selected = study.simulations.filter(_OUTCOMES[outcome] if outcome else True)
    for keys in matches:
        selected = selected.join(keys, SIMULATION_KEY, "semi", maintain_order="left")
    if selected.is_empty():
        raise InputError("No conversation meets all of the criteria.")
    return selected
