"""The schema of the leaderboard."""

import polars as pl

from taulens.core.columns import N_TASKS, NOTES, SYNTHETIC, declare_count, declare_estimate
from taulens.core.results import Column, ResultSchema, Unit

OVERALL = "overall"
PASS_1, CROSSED_PASS_3 = "pass^1", "crossed Pass^3"

LEADERBOARD_RESULT = ResultSchema(
    "leaderboard",
    "Claimed scores",
    keys=("entry", "domain"),
    columns=(
        Column("entry", pl.String, "The name of its directory, or its path if that is not unique."),
        Column("model", pl.String, "The stated model.", default=pl.col("entry")),
        Column(
            "board",
            pl.String,
            "A package's benchmark, or the major version of a `submission.json`: `1.x` or `2.0`.",
            default=pl.lit("1.x"),
        ),
        Column("domain", pl.String, "The domain of the claim, or `overall` for a package's mean."),
        Column("modality", pl.String, "`text`, or as stated, such as `voice`."),
        Column(
            "rank",
            pl.Int64,
            "The rank among the entries with this board, domain, modality, user simulator and task "
            "version. Null if a `submission.json` omits one of those, or a package is incomplete.",
        ),
        declare_count("rank_low", "The best rank in its 95% interval. Only packages have one."),
        declare_count("rank_high", "The worst rank in its 95% interval."),
        Column(
            "measure",
            pl.String,
            "`pass^1`, or `crossed Pass^3` for intake.",
            default=pl.lit(PASS_1),
        ),
        *declare_estimate("The claimed pass^1, or the score that a package's trials give."),
        *(
            Column(f"pass_{k}", pl.Float64, f"The claimed pass^{k}.", Unit.FRACTION)
            for k in (2, 3, 4)
        ),
        Column("cost", pl.Float64, "The claimed mean cost of a simulation.", Unit.DOLLARS),
        N_TASKS.replace(
            description="The tasks of the base split. Null if unknown or if it omits any."
        ),
        declare_count("n_trials", "Trials per task, stated or inferred. Null without an interval."),
        declare_count("n_languages", "The languages that a package has a score in."),
        declare_count("n_infra_errors", "A package's infrastructure errors, which are dropped."),
        Column("date", pl.String, "The submission date, as YYYY-MM-DD."),
        Column("user_simulator", pl.String, "The short name of the stated user model."),
        Column(
            "task_version",
            pl.String,
            "The releases that have the stated version's tasks, or a package's frame revision.",
        ),
        Column(
            "usual",
            pl.Boolean,
            "Whether its user simulator and task version are the most common of its board, domain "
            "and modality.",
        ),
        Column("custom", pl.Boolean, "Whether it uses a custom agent or prompt."),
        Column("record", pl.Boolean, "Whether it beat all earlier entries, in any setup."),
        SYNTHETIC,
        NOTES,
    ),
)
