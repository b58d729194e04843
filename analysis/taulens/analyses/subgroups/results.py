"""The schema of the search for subgroups."""

import polars as pl

from taulens.analyses.comparisons.results import PAIR_GROUP_COLUMNS
from taulens.analyses.pooling.results import (
    GROUP_COLUMNS,
    GROUP_KEYS,
    SIDE_COLUMNS,
    declare_prefixed_estimate,
    with_metric_units,
)
from taulens.core.columns import N_TESTS, P_ADJUSTED, P_VALUE, declare_count, declare_estimate
from taulens.core.results import Column, ResultSchema, Unit

SUBGROUP_RESULT = ResultSchema(
    "find_subgroups",
    "The task features that best separate each gap",
    keys=(*GROUP_KEYS, "feature"),
    columns=(
        *GROUP_COLUMNS,
        declare_count("rank", "The split's position by absolute `correlation`, from 1."),
        Column(
            "feature",
            pl.String,
            "The split, as a condition of `--where-task`. Null if there is none.",
        ),
        *with_metric_units(
            declare_estimate("The mean gap of the tasks that have the feature.", Unit.DIFFERENCE)
        ),
        *declare_prefixed_estimate(
            "complement", "The mean gap of the other tasks.", Unit.DIFFERENCE
        ),
        declare_count("n_complement_tasks", "The tasks without the feature.", "complement tasks"),
        Column("correlation", pl.Float64, "Of the feature with the per-task gaps.", Unit.NUMBER),
        P_VALUE.replace(description="The permutation p-value, adjusted for `n_splits`."),
        P_ADJUSTED.replace(description="`p_value` after Bonferroni's adjustment for `n_tests`."),
        declare_count("n_splits", "The distinct splits that were searched."),
        N_TESTS.replace(description="The pairs or groups that were searched."),
        Column("equivalent_features", pl.String, "Other names of the same split, one per line."),
        *SIDE_COLUMNS,
        *PAIR_GROUP_COLUMNS,
    ),
)
