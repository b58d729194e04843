"""The schemas of the results about success by task feature."""

import polars as pl

from taulens.analyses.comparisons.pairing import PAIR
from taulens.analyses.pooling.results import (
    GROUP_COLUMNS,
    GROUP_CONTEXT_COLUMNS,
    GROUP_KEYS,
    MEAN_COLUMNS,
)
from taulens.core.columns import (
    CONFOUNDS,
    MODE,
    N_TASKS,
    N_TESTS,
    NOTES,
    P_ADJUSTED,
    P_VALUE,
    PAIR_COLUMNS,
    RUN_COLUMNS,
    K,
    declare_count,
    declare_estimate,
    declare_with_bounds,
)
from taulens.core.results import Column, ResultSchema, Unit

TRANSFER_BIN = "transfer"
UNKNOWN_BIN = "unknown"

_BIN = pl.col("bin")
_INFERRED_BIN_ORDER = pl.struct(
    is_unknown=_BIN == UNKNOWN_BIN,
    is_not_transfer=_BIN != TRANSFER_BIN,
    # Null sorts first, which suits the bin below the first edge, such as "<1".
    lower_edge=_BIN.str.extract(r"^(-?\d+(?:\.\d+)?)").cast(pl.Float64),
    name=_BIN,
).rank("dense")
_BY_COUNT = Column("by", pl.String, "The count that success is fitted to.")


DIFFICULTY_RESULT = ResultSchema(
    "difficulty",
    "Success by task feature",
    keys=("run", "bin", "k"),
    columns=(
        *RUN_COLUMNS,
        Column("by", pl.String, "The feature that the tasks are grouped by."),
        Column(
            "bin",
            pl.String,
            "A value or range of the feature, `transfer` or `unknown`. Null for a run without a "
            "score.",
        ),
        K,
        *declare_estimate("pass^k on the bin's tasks. Null for an empty bin."),
        N_TASKS,
        Column(
            "bin_order",
            pl.Int64,
            "Sorts the bins by value, with `transfer` first and `unknown` last.",
            default=_INFERRED_BIN_ORDER,
            is_displayed=False,
        ),
        NOTES,
    ),
)

GROUP_DIFFICULTY_RESULT = ResultSchema(
    "difficulty(group_by=...)",
    "Success by task feature",
    keys=(*GROUP_KEYS, "bin"),
    columns=(
        *GROUP_COLUMNS,
        *(DIFFICULTY_RESULT.by_name[name] for name in ("by", "bin", "bin_order")),
        *MEAN_COLUMNS,
        *GROUP_CONTEXT_COLUMNS,
        NOTES,
    ),
)

HORIZON_RESULT = ResultSchema(
    "horizon",
    "Logistic fit of success on a count, without transfer tasks",
    keys=("run",),
    columns=(
        *RUN_COLUMNS,
        Column("intercept", pl.Float64, "The log-odds of passing at a count of 0.", Unit.NUMBER),
        *declare_with_bounds("slope", "The change in log-odds per unit of `by`.", Unit.NUMBER),
        P_VALUE.replace(description="The two-sided p-value for a slope of 0."),
        *declare_with_bounds(
            "odds_lost",
            "The share of the odds lost per unit of `by`: 1 − exp(`slope`). Negative for a gain.",
            Unit.FRACTION,
        ),
        *declare_with_bounds(
            "horizon",
            "The count at which fitted success falls to 50%.",
            Unit.MEAN_COUNT,
            has_macros=True,
        ),
        N_TASKS,
        Column("reason", pl.String, "Why `slope` or `horizon` is null."),
        declare_count("fewest", "The lowest count among the fitted tasks."),
        declare_count("most", "The highest count among the fitted tasks."),
        P_ADJUSTED,
        N_TESTS.replace(description="The runs that have a fit."),
        _BY_COUNT,
        NOTES,
    ),
)

STEEPENING_RESULT = ResultSchema(
    "steepening",
    "Differences in the slope of success between modes",
    keys=PAIR,
    columns=(
        # The findings name the mode, and require every displayed column.
        *(c.replace(is_displayed=True) if c is MODE else c for c in PAIR_COLUMNS),
        Column("baseline_slope", pl.Float64, "The default run's slope in log-odds.", Unit.NUMBER),
        Column("slope", pl.Float64, "The other mode's slope in log-odds.", Unit.NUMBER),
        *declare_estimate(
            "`slope` minus `baseline_slope`. Positive if success falls faster in the default mode.",
            Unit.NUMBER,
        ),
        P_VALUE,
        N_TASKS,
        Column("reason", pl.String, "Why `estimate` is null."),
        P_ADJUSTED,
        N_TESTS.replace(description="The pairs that have a fit."),
        _BY_COUNT,
        CONFOUNDS,
        NOTES,
    ),
)
