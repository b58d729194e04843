"""The schemas of the results about trends."""

import polars as pl

from taulens.analyses.pooling.results import (
    GROUP_COLUMNS,
    GROUP_CONTEXT_COLUMNS,
    GROUP_KEYS,
    with_metric_units,
)
from taulens.core.columns import (
    N_TESTS,
    NOTES,
    P_ADJUSTED,
    P_VALUE,
    declare_count,
    declare_estimate,
)
from taulens.core.results import Column, ResultSchema, Unit

_OVER = Column("over", pl.String, "The factor whose values are the checkpoints.")

TREND_RESULT = ResultSchema(
    "estimate_trend",
    "Fitted change from the first checkpoint to the last",
    keys=GROUP_KEYS,
    columns=(
        *GROUP_COLUMNS,
        _OVER,
        Column("first", pl.Float64, "The lowest value of `over`."),
        Column("last", pl.Float64, "The highest value of `over`."),
        declare_count("n_checkpoints", "The values of `over` that are used."),
        *with_metric_units(
            declare_estimate("The least-squares change from `first` to `last`.", Unit.DIFFERENCE)
        ),
        P_VALUE,
        P_ADJUSTED,
        N_TESTS.replace(description="The curves that are tested."),
        Column(
            "best", pl.Float64, "The first checkpoint with the highest score. Null for a metric."
        ),
        Column(
            "best_estimate",
            pl.Float64,
            "Its score, which tends to be too high.",
            Unit.FRACTION,
            macro="best",
        ),
        Column(
            "best_conf_low",
            pl.Float64,
            "Lower bound of its 95% interval, adjusted for its selection among `n_checkpoints`.",
            Unit.FRACTION,
            macro="best low",
        ),
        Column(
            "best_conf_high",
            pl.Float64,
            "Upper bound of that interval.",
            Unit.FRACTION,
            macro="best high",
        ),
        Column(
            "could_be_best",
            pl.String,
            "A 95% confidence set for the best checkpoint, one per line.",
        ),
        *GROUP_CONTEXT_COLUMNS,
        NOTES,
    ),
)

CURVE_RESULT = ResultSchema(
    "estimate_trend(per_checkpoint=True)",
    "Estimates by checkpoint",
    keys=(*GROUP_KEYS, "position"),
    columns=(
        *GROUP_COLUMNS,
        _OVER,
        Column("position", pl.Float64, "The checkpoint's value of `over`."),
        *with_metric_units(
            [
                *declare_estimate(
                    "pass^k or the metric's mean, on the tasks that all checkpoints share."
                ),
                Column("fitted", pl.Float64, "The value of the least-squares line.", Unit.FRACTION),
            ]
        ),
        Column("is_best", pl.Boolean, "Whether it is the first with the highest score."),
        Column(
            "could_be_best", pl.Boolean, "Whether it is in the 95% confidence set for the best."
        ),
        *GROUP_CONTEXT_COLUMNS,
        NOTES,
    ),
)
