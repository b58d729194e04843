"""The schema of a replay's summary."""

import polars as pl

from taulens.core.columns import NOTES, RUN_COLUMNS, declare_count
from taulens.core.results import Column, ResultSchema, Unit

REPLAY_RESULT = ResultSchema(
    "replay_runs",
    "Stored verdicts and tool results against their replay",
    ("run",),
    (
        *RUN_COLUMNS,
        declare_count("n_simulations", "The run's simulations."),
        declare_count("n_replayed", "Those that were replayed. The others are not assessed."),
        declare_count("n_database_verdicts", "The stored database verdicts that were compared."),
        declare_count("n_assertion_verdicts", "The stored assertion verdicts that were compared."),
        declare_count("n_verdict_mismatches", "The verdicts of both kinds that differ."),
        declare_count("n_false_passes", "Those that gate the reward and are stored as met."),
        declare_count("n_results", "The tool results that were compared."),
        declare_count("n_result_mismatches", "Those that differ."),
        declare_count("n_error_text_mismatches", "Those that are errors in both versions."),
        declare_count(
            "n_task_mismatches",
            "The simulations that were graded, and so replayed, on another task than they name.",
        ),
        Column("stored_score", pl.Float64, "With `tasks`: pass^1 as stored.", Unit.FRACTION),
        Column(
            "regraded_score",
            pl.Float64,
            "pass^1 with the tasks whose scenario is unchanged re-graded.",
            Unit.FRACTION,
        ),
        Column(
            "fully_regraded_score",
            pl.Float64,
            "pass^1 with all tasks re-graded, although the user followed the old scenario.",
            Unit.FRACTION,
        ),
        declare_count("n_regraded_changes", "The outcomes that change in `regraded_score`."),
        declare_count("n_changed_scenarios", "The tasks whose scenario or initial state changed."),
        NOTES,
    ),
)
