"""The schema of the rates by kind of error."""

import polars as pl

from taulens.analyses.user_errors.results import N_ASSESSED, RATE_GROUP_COLUMNS
from taulens.core.columns import (
    N_TASKS,
    NOTES,
    declare_count,
    declare_estimate,
)
from taulens.core.results import Column, ResultSchema, Unit
from taulens.detection.results import ACTOR, ERROR_KIND, SOURCE

DETECTION_RATE_RESULT = ResultSchema(
    "run_detectors",
    "Conversations with each kind of error",
    keys=("group", "source", "kind"),
    columns=(
        *RATE_GROUP_COLUMNS,
        SOURCE,
        ACTOR,
        ERROR_KIND,
        *declare_estimate("The fraction of assessed simulations that have this kind of error."),
        Column(
            "n_affected", pl.Float64, "Those that have it, by the share of raters.", Unit.NUMBER
        ),
        N_ASSESSED,
        declare_count("n_simulations", "The simulations, without infrastructure errors."),
        N_TASKS,
        NOTES,
    ),
)
