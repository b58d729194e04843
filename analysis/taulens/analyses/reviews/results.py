"""The schemas of a review's progress, and of the failures by who is responsible."""

import polars as pl

from taulens.analyses.user_errors.results import N_ASSESSED, RATE_GROUP_COLUMNS
from taulens.core.columns import (
    N_TASKS,
    NOTES,
    SYNTHETIC,
    declare_count,
    declare_estimate,
    declare_with_bounds,
)
from taulens.core.results import Column, ResultSchema, Unit
from taulens.detection.results import SOURCE

REVIEW_RESULT = ResultSchema(
    "review_conversations",
    "The samples of a review",
    keys=("group",),
    columns=(
        Column("group", pl.String, "The label of the runs that were sampled together."),
        declare_count("n_simulations", "Their conversations with a simulated user and a scenario."),
        declare_count("n_sampled", "Those in the sample."),
        declare_count("n_assessed", "Those with a valid review."),
        declare_count("n_pending", "Those without one. Each needs one request."),
        declare_count("pending_input_tokens", "An estimate of the input tokens of those requests."),
        declare_count("input_tokens", "The input tokens that the stored replies report."),
        declare_count("output_tokens", "The output tokens that they report."),
        declare_count("n_rejected", "The findings whose quote is not in their turn."),
        SYNTHETIC,
        NOTES,
    ),
)


RESPONSIBILITY_RESULT = ResultSchema(
    "attribute_failures",
    "Failures by who is responsible, and the pass rate without those of the simulated user",
    keys=("group", "source", "responsible"),
    columns=(
        *RATE_GROUP_COLUMNS,
        SOURCE,
        Column("responsible", pl.String, "`agent`, `user` or `task`."),
        *declare_estimate("Its share of the failures."),
        N_ASSESSED.replace(description="The failures that the source attributed."),
        declare_count("n_failures", "All failures of the runs that the source covers."),
        N_TASKS,
        Column("pass_rate", pl.Float64, "The fraction of conversations that pass.", Unit.FRACTION),
        *declare_with_bounds(
            "adjusted_pass_rate", "That without the simulated user's failures.", Unit.FRACTION
        ),
        NOTES,
    ),
)
