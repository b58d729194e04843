"""The schemas of the notes, task scores and task signals of a study."""

import polars as pl

from taulens.core.columns import RUN, TASK_ID, K, declare_count
from taulens.core.results import Column, ResultSchema, Unit
from taulens.grading.signal import SIGNAL_CLASSES

_RUN = RUN.replace(description="The run's label.")

NOTES_RESULT = ResultSchema(
    "notes",
    "Notes on the runs",
    keys=(),
    columns=(
        _RUN,
        Column(
            "code", pl.String, "A stable identifier of the kind of note, such as `partial-run`."
        ),
        Column("message", pl.String, "The note, as in the column `notes` of `runs`."),
    ),
)

TASK_SCORES_RESULT = ResultSchema(
    "task_scores",
    "pass^k of each task",
    keys=("run", "task_id", "k"),
    columns=(
        _RUN,
        TASK_ID,
        declare_count(
            "n_trials", "The task's scored trials. By default infrastructure errors are failures."
        ),
        declare_count("n_passed", "The trials that passed."),
        K,
        Column(
            "score",
            pl.Float64,
            "pass^k: C(n_passed, k) / C(n_trials, k).",
            Unit.FRACTION,
            is_required=True,
        ),
    ),
)

TASK_SIGNALS_RESULT = ResultSchema(
    "task_signals",
    "What the criteria of each task require",
    keys=("run", "task_id"),
    columns=(
        _RUN,
        TASK_ID,
        Column("domain", pl.String, "The run's domain."),
        Column("zero_signal", pl.Boolean, "Whether it has no gold action and no env assertion."),
        Column(
            "zero_write",
            pl.Boolean,
            "Whether no gold action changes state. Null if that depends on an unknown tool.",
        ),
        Column("signal_class", pl.String, f"One of {', '.join(SIGNAL_CLASSES)}."),
        Column(
            "do_nothing",
            pl.String,
            "The outcome of a do-nothing agent: passes, fails, judge or undetermined.",
        ),
        Column("always_transfer", pl.String, "The same for an agent that always transfers."),
        Column("reason", pl.String, "The reason for `do_nothing`."),
        Column("unknown_tools", pl.String, "Its gold tools of unknown type, one per line."),
    ),
)

STATE_DIFFERENCES_RESULT = ResultSchema(
    "state_differences",
    "Where the final database differs from the gold state",
    keys=(),
    columns=(
        RUN.replace(is_required=True),
        Column("simulation_id", pl.String, "The simulation's id.", is_required=True),
        TASK_ID,
        Column("path", pl.String, "The field, as in `orders/#W1/status`.", is_required=True),
        Column("expected", pl.String, "Its gold value as JSON. Null if the gold state lacks it."),
        Column("actual", pl.String, "Its final value as JSON. Null if the final state lacks it."),
    ),
)
