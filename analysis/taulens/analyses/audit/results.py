"""The schemas of the results about provenance and budgets."""

import polars as pl

from taulens.core.columns import (
    DOMAIN,
    N_TASKS,
    NOTES,
    RUN_COLUMNS,
    SYNTHETIC,
    K,
    declare_count,
    declare_estimate,
)
from taulens.core.results import Column, ResultSchema, Unit

DECLARED_BUDGET = "declared"
NO_BUDGET = "none"


def _define_detail(name: str, description: str, dtype: type[pl.DataType] = pl.String) -> Column:
    return Column(name, dtype, description, is_displayed=False)


AUDIT_RESULT = ResultSchema(
    "audit",
    "Audit findings",
    keys=(),
    columns=(
        Column("check", pl.String, "The check's id.", is_required=True),
        Column("severity", pl.String, "`error`, `warning` or `note`.", is_required=True),
        _define_detail("path", "The file or directory, as it was loaded."),
        declare_count("count", "The simulations, tasks, lines or files that the message is about."),
        Column("message", pl.String, "What was found.", is_required=True),
        _define_detail("evidence", "Up to 40 lines that support the message."),
        _define_detail("meaning", "What the finding means for the score."),
        Column("status", pl.String, "`found`, `accepted`, `not checked` or `passed`."),
        _define_detail("accepted_because", "The reason that `study.toml` gives for accepting it."),
        Column(
            "file",
            pl.String,
            "`path`, relative to the inputs' common directory.",
            default=pl.col("path"),
        ),
        _define_detail("run", "The label of the file's run, or of its last if it has several."),
        _define_detail("simulation_ids", "Up to 40 affected simulations, one per line."),
    ),
)

FINGERPRINT_COLUMNS = (
    Column("release", pl.String, "The tau2 release that has this commit."),
    Column("task_release", pl.String, "The releases whose tasks equal the run's shared tasks."),
    Column("policy_release", pl.String, "`every release` if the policy is upstream's."),
    Column("tasks_hash", pl.String, "Hash of the tasks' ids, grading and text."),
    Column("contract_hash", pl.String, "Hash of the tasks' ids and grading."),
    Column("policy_hash", pl.String, "Hash of the policy, ignoring spacing."),
    Column("guidelines_hash", pl.String, "Hash of the simulator guidelines, ignoring spacing."),
)

IDENTITY_RESULT = ResultSchema(
    "identity",
    "Hashes, settings and fingerprints",
    keys=("run",),
    columns=(
        *RUN_COLUMNS,
        _define_detail("path", "The results file."),
        Column("sha256", pl.String, "The file's hash, as in `runs`."),
        _define_detail("user", "The user simulator's model. Null in solo modes."),
        _define_detail("agent_implementation", "The agent's class."),
        _define_detail("user_implementation", "The user's class."),
        _define_detail("agent_args", "The agent's `llm_args` as JSON."),
        _define_detail("user_args", "The user simulator's `llm_args` as JSON."),
        _define_detail("user_persona", "The user simulator's `persona_config` as JSON."),
        _define_detail("voice", "Audio settings as JSON. Null in text runs."),
        _define_detail("retrieval", "Retrieval settings as JSON."),
        _define_detail("conditions", "A table's conditions or a harness's arguments, as JSON."),
        _define_detail("major_version", "tau2's: 2, or 1 for any earlier release.", pl.Int64),
        _define_detail("language", "The conversations' language."),
        _define_detail("scorer", "How communicate checks were graded."),
        _define_detail("judge", "The judge's settings as JSON."),
        Column("num_trials", pl.Int64, "Planned trials per task.", Unit.COUNT, is_displayed=False),
        Column("max_steps", pl.Int64, "The step limit.", Unit.COUNT, is_displayed=False),
        Column("max_errors", pl.Int64, "The tool error limit.", Unit.COUNT, is_displayed=False),
        _define_detail("seed", "The run's seed.", pl.Int64),
        Column("git_commit", pl.String, "The commit that the run recorded."),
        *FINGERPRINT_COLUMNS,
        NOTES,
    ),
)

COMPARABILITY_RESULT = ResultSchema(
    "comparability",
    "Comparability of runs",
    keys=("run", "other_run"),
    columns=(
        Column("run", pl.String, "The label of the run that is earlier in the study."),
        Column("other_run", pl.String, "The label of the later run."),
        DOMAIN.replace(description="The domain of `run`."),
        Column(
            "comparable",
            pl.Boolean,
            "Whether only the agent differs. Null if that is all that is recorded and a run "
            "defines no tasks.",
            is_required=True,
        ),
        Column("reasons", pl.String, "The other differences, one per line."),
        SYNTHETIC,
    ),
)

DIFF_RESULT = ResultSchema(
    "diff",
    "Differences",
    keys=(),
    columns=(
        Column(
            "part",
            pl.String,
            "`tasks`, `grading`, `wording`, `policy`, `simulator guidelines`, `data` or `setting`.",
            is_required=True,
        ),
        Column("item", pl.String, "The task's id, the database or the setting."),
        Column(
            "change",
            pl.String,
            "`same`, `changed`, `added`, `removed`, or for tasks `kept` or `dropped`.",
            is_required=True,
        ),
        Column("detail", pl.String, "The task ids, the line, or the old and new value."),
    ),
)

BUDGET_RESULT = ResultSchema(
    "budgets",
    "Scores under a budget",
    keys=("run", "budget", "k"),
    columns=(
        *RUN_COLUMNS,
        Column("by", pl.String, "The unit of a limit: `calls` or `seconds`.", is_required=True),
        Column("budget", pl.String, "A limit, `declared` for the study's budgets, or `none`."),
        declare_count("n_over", "The scored simulations that exceed the budget."),
        declare_count("n_unchecked", "The passes whose usage is not recorded."),
        K,
        *declare_estimate("pass^k if simulations over the budget fail."),
        N_TASKS,
        NOTES,
    ),
)
