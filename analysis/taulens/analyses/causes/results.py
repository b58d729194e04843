"""The schemas of the results about the causes of failures."""

import polars as pl

from taulens.analyses.comparisons.results import PAIR_GROUP_COLUMNS
from taulens.analyses.pooling.results import (
    GROUP_COLUMNS,
    GROUP_CONTEXT_COLUMNS,
    GROUP_KEYS,
    SIDE_COLUMNS,
    TEST_COLUMNS,
)
from taulens.core.columns import NOTES, RUN_COLUMNS, TASK_ID, declare_count, declare_estimate
from taulens.core.results import Column, ResultSchema, Unit

ITEM_COLUMNS = ("cause", "tool", "argument")

_CAUSE = Column(
    "cause", pl.String, "The kind of finding, such as `missing_write`.", is_required=True
)
_TOOL = Column("tool", pl.String, "The gold action's tool, or that of an extra write.")
_ARGUMENT = Column("argument", pl.String, "The path of the argument that differs.")

CAUSE_RESULT = ResultSchema(
    "diagnose_failures",
    "Why conversations failed",
    (*GROUP_KEYS, *ITEM_COLUMNS),
    (
        *GROUP_COLUMNS,
        _CAUSE,
        _TOOL,
        _ARGUMENT,
        declare_count("n_simulations", "The failed simulations with this finding."),
        *declare_estimate("The probability that a simulation fails with this finding."),
        declare_count("n_failures", "All failed simulations. One can have several findings."),
        declare_count(
            "n_never_mentioned",
            "Those in which the agent never mentioned such a fix of the user's. Only in telecom.",
        ),
        declare_count(
            "n_mention_checked", "Those that have a missed fix whose mention was checked."
        ),
        *GROUP_CONTEXT_COLUMNS,
        NOTES,
    ),
)

FINDING_RESULT = ResultSchema(
    "diagnose_failures(per_simulation=True)",
    "The findings of each failed conversation",
    (),
    (
        *RUN_COLUMNS,
        Column("simulation_id", pl.String, "The simulation's id.", is_required=True),
        TASK_ID,
        Column("trial", pl.Int64, "The index of its trial."),
        _CAUSE,
        Column(
            "side", pl.String, "Who should have acted under dual control, or made an extra write."
        ),
        _TOOL,
        Column("record", pl.String, "The id of the record that the write is about."),
        _ARGUMENT,
        Column("expected", pl.String, "The gold value, call or string. JSON unless it is text."),
        Column("actual", pl.String, "The observed value, tool, error or termination reason."),
        Column("turn", pl.Int64, "The turn of the observed call. Null if there is none."),
        Column(
            "mentioned", pl.Boolean, "Whether the agent mentioned the user's missed telecom fix."
        ),
        Column(
            "differing_fields",
            pl.String,
            "With a replay, each database path that differs from the gold state, one per line.",
        ),
        Column("detail", pl.String, "A further sentence, such as why a failure is unexplained."),
        NOTES,
    ),
)

GAP_CAUSE_RESULT = ResultSchema(
    "split_gaps_by_cause",
    "Each gap in pass^1 by cause of failure",
    (*GROUP_KEYS, "cause"),
    (
        *GROUP_COLUMNS,
        _CAUSE,
        *declare_estimate(
            "The part of the gap: `baseline_rate` minus `arm_rate`.", Unit.DIFFERENCE
        ),
        Column(
            "baseline_rate", pl.Float64, "The baseline's failure rate due to it.", Unit.FRACTION
        ),
        Column("arm_rate", pl.Float64, "The arm's failure rate due to it.", Unit.FRACTION),
        *TEST_COLUMNS,
        *SIDE_COLUMNS,
        *PAIR_GROUP_COLUMNS,
    ),
)
