"""The schemas of the results about errors of the simulated user."""

import polars as pl

from taulens.core.columns import (
    CONFOUNDS,
    MODE,
    N_TASKS,
    N_TESTS,
    NOTES,
    P_ADJUSTED,
    PAIR_COLUMNS,
    RUN,
    RUN_COLUMNS,
    SYNTHETIC,
    TASK_ID,
    declare_count,
    declare_estimate,
    declare_with_bounds,
)
from taulens.core.results import Column, ResultSchema, Unit
from taulens.detection.results import ERROR_COLUMNS, ERROR_KIND, RATER, SIMULATION_ID, SOURCE

_RATE_SEVERITY = Column(
    "severity",
    pl.String,
    "The errors that count: `total` (any), `critical` (hindered the agent) or `helped`.",
)
_IMPACT_SEVERITY = Column(
    "severity", pl.String, "The errors that count: `total` (any) or `critical` (either direction)."
)
N_ASSESSED = declare_count("n_assessed", "The simulations that the source assessed.", "assessed")
_N_AFFECTED = declare_count("n_affected", "The simulations in which any rater found an error.")
_RATE_COLUMNS = (
    SOURCE,
    _RATE_SEVERITY,
    *declare_estimate("The fraction of assessed simulations that have an error."),
    N_ASSESSED,
    declare_count(
        "n_simulations", "The simulations with a simulated user. If a run has none, all of its own."
    ),
    N_TASKS,
    declare_count("n_discarded", "The attempts that tau2 discarded for a user's hallucination."),
    Column(
        "n_affected",
        pl.Float64,
        "The simulations with an error, each weighted by the fraction of raters who found one.",
        Unit.NUMBER,
    ),
    Column("user_tools", pl.Boolean, "Whether the user called any tool."),
    Column("labellers", pl.String, "The labellers or reviewing models, one per line."),
    Column(
        "assessed_kinds",
        pl.String,
        "The kinds that the source looks for, which make the rate a lower bound. Null for all.",
    ),
    NOTES,
)
_RATE_TITLE = "Conversations with an error of the simulated user, by {}"


def _declare_pooled_rate(group: str, description: str) -> ResultSchema:
    return ResultSchema(
        f'user_errors(by="{group}")',
        _RATE_TITLE.format(group),
        keys=(group, "mode", "source", "severity"),
        columns=(
            Column(group, pl.String, description),
            MODE.replace(description="The mode of the pooled runs, `default` if any is assessed."),
            SYNTHETIC,
            *_RATE_COLUMNS,
        ),
    )


RATE_RESULTS = {
    "run": ResultSchema(
        "user_errors",
        _RATE_TITLE.format("run"),
        keys=("run", "source", "severity"),
        columns=(
            *RUN_COLUMNS,
            Column("user", pl.String, "The simulated user's model.", is_displayed=False),
            *_RATE_COLUMNS,
        ),
    ),
    "domain": _declare_pooled_rate("domain", "The domain of the pooled runs."),
    "user": _declare_pooled_rate("user", "The simulated user's model, or `not named`."),
    "kind": _declare_pooled_rate("kind", "The kind of error, or a review's tag."),
    "group": ResultSchema(
        "user_errors(group_by=...)",
        _RATE_TITLE.format("group"),
        keys=("group", "mode", "source", "severity"),
        columns=(
            Column("group", pl.String, "The group's label."),
            MODE.replace(description="The mode of the pooled runs, `default` if it has any."),
            declare_count("n_runs", "The runs that are pooled."),
            Column("domains", pl.String, "Their domains, which have equal weight."),
            SYNTHETIC,
            *_RATE_COLUMNS,
        ),
    ),
}
"""By the value of `by`, which is also the first key."""

ERROR_LIST_RESULT = ResultSchema(
    "user_errors(per_error=True)",
    "Errors of the simulated user",
    keys=(),
    columns=(
        *(column.replace(is_required=True) if column is RUN else column for column in RUN_COLUMNS),
        SIMULATION_ID,
        TASK_ID,
        Column("trial", pl.Int64, "The simulation's trial, from 0."),
        Column("passed", pl.Boolean, "Whether the simulation passed. Null if ungraded."),
        SOURCE,
        ERROR_KIND.replace(is_required=True),
        *ERROR_COLUMNS,
        RATER,
        NOTES,
    ),
)
ERROR_IMPACT_RESULT = ResultSchema(
    "error_impact",
    "pass^1 as measured, without the affected conversations, and had they gone either way",
    keys=("run", "source", "severity"),
    columns=(
        *RUN_COLUMNS,
        SOURCE,
        _IMPACT_SEVERITY,
        declare_estimate("pass^1 as measured.")[0],
        Column("without", pl.Float64, "pass^1 of the unaffected simulations.", Unit.FRACTION),
        Column("bound_low", pl.Float64, "pass^1 if all affected simulations fail.", Unit.FRACTION),
        Column("bound_high", pl.Float64, "pass^1 if all affected simulations pass.", Unit.FRACTION),
        _N_AFFECTED,
        N_ASSESSED,
        declare_count("n_simulations", "The scored simulations."),
        N_TASKS,
        NOTES,
    ),
)
ERROR_GAPS_RESULT = ResultSchema(
    "error_gaps",
    "Gaps in pass^1, in points, had the affected conversations gone either way",
    keys=("baseline_run", "run", "source", "severity"),
    columns=(
        *PAIR_COLUMNS,
        SOURCE,
        _IMPACT_SEVERITY,
        _N_AFFECTED,
        N_ASSESSED,
        declare_count("n_simulations", "The paired simulations of the runs with a simulated user."),
        N_TASKS,
        declare_estimate("The arm's pass^1 minus the baseline's.", Unit.DIFFERENCE)[0],
        P_ADJUSTED,
        Column(
            "bound_low",
            pl.Float64,
            "The gap if affected simulations fail in the arm and pass in the baseline.",
            Unit.DIFFERENCE,
        ),
        Column("bound_low_p", pl.Float64, "The adjusted p of `bound_low`.", Unit.P_VALUE),
        Column(
            "bound_high",
            pl.Float64,
            "The gap if affected simulations pass in the arm and fail in the baseline.",
            Unit.DIFFERENCE,
        ),
        Column("bound_high_p", pl.Float64, "The adjusted p of `bound_high`.", Unit.P_VALUE),
        Column("survives", pl.Boolean, "Whether the test concludes the same at both bounds."),
        N_TESTS,
        CONFOUNDS,
        NOTES,
    ),
)


AGREEMENT_RESULT = ResultSchema(
    "agreement",
    "Conversations by who finds an error, with the first's precision and recall",
    keys=("first", "second", "severity"),
    columns=(
        Column("first", pl.String, "A rater: `rules`, `review` or `labels by NAME`."),
        Column("second", pl.String, "The other rater, which is taken as the ground truth."),
        _RATE_SEVERITY,
        N_ASSESSED.replace(description="The simulations that both assessed."),
        declare_count("n_both", "Those in which both found an error."),
        declare_count("n_only_first", "Those in which only `first` found an error."),
        declare_count("n_only_second", "Those in which only `second` found an error."),
        declare_count("n_neither", "Those in which neither found an error."),
        *declare_with_bounds("precision", "`n_both` over the positives of `first`.", Unit.FRACTION),
        *declare_with_bounds("recall", "`n_both` over the positives of `second`.", Unit.FRACTION),
        Column("kappa", pl.Float64, "Cohen's kappa. Null if undefined.", Unit.NUMBER),
        SYNTHETIC,
        NOTES,
    ),
)
LABEL_INPUT_COLUMNS = (
    Column("kind", pl.String, "To fill in: the kind of error, or `none`."),
    Column("severity", pl.String, "To fill in: the error's severity."),
    Column("turn", pl.String, "To fill in: the index of the message, from 0."),
    Column("note", pl.String, "To fill in: the evidence."),
    Column("labelled_by", pl.String, "To fill in: `human` or `model`, and optionally `:NAME`."),
)
LABEL_SAMPLE_RESULT = ResultSchema(
    "label_sample",
    "Conversations to label",
    keys=(),
    columns=(
        SIMULATION_ID,
        *LABEL_INPUT_COLUMNS,
        RUN.replace(is_required=True),
        Column("draw", pl.String, "The row's sample and stratum, with their population sizes."),
    ),
)
CORRECTED_RATE_RESULT = ResultSchema(
    "corrected_rate",
    "The rate over all conversations, from a labelled sample",
    keys=("sample", "severity"),
    columns=(
        Column("sample", pl.String, "The sample's id, from the column `draw`."),
        Column("domains", pl.String, "The domains of the sampled conversations that are loaded."),
        _RATE_SEVERITY,
        *declare_estimate("The estimated fraction of the population that has an error."),
        declare_count("n_labelled", "The sampled simulations that have a verdict."),
        declare_count("n_drawn", "The sampled simulations."),
        declare_count("n_simulations", "The size of the population that was sampled."),
        SYNTHETIC,
        NOTES,
    ),
)

RATE_GROUP_COLUMNS = (
    Column("group", pl.String, "The label of the run or group."),
    RUN.replace(
        description="The label of the group's run, if it has only one.", is_displayed=False
    ),
    *RUN_COLUMNS[1:],
    declare_count("n_runs", "The runs that are pooled."),
)
