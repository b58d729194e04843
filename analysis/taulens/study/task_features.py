"""Derive the built-in features of each task from its gold actions and its id."""

from collections.abc import Sequence

import polars as pl

from taulens.core.columns import RUN, TASK_ID, declare_count
from taulens.core.results import Column, ResultSchema
from taulens.grading.domains import TELECOM_ID, TRANSFER_TOOL
from taulens.study.scores import TASK_KEY
from taulens.study.study import Study

TASK_FEATURES_RESULT = ResultSchema(
    "task_features",
    "The features of each task that a run attempted",
    keys=TASK_KEY,
    columns=(
        RUN.replace(description="The run's label."),
        TASK_ID,
        declare_count("user_actions", "The user's gold actions. Null if the task is undefined."),
        declare_count("agent_actions", "The agent's gold actions. Null if the task is undefined."),
        declare_count("all_actions", "The sum of `user_actions` and `agent_actions`."),
        declare_count(
            "writes", "The gold actions that change state. Null if a tool's type is unknown."
        ),
        declare_count("issues", "The issues in a telecom task id. Null for any other id."),
        Column("intent", pl.String, "The intent in a telecom task id. Null for any other id."),
        Column("persona", pl.String, "The persona in a telecom task id. Null for any other id."),
        Column(
            "is_transfer",
            pl.Boolean,
            "Whether the only gold action is a transfer to a human. Null if the task is undefined.",
        ),
        Column("issue", pl.List(pl.String), "The issues in a telecom task id."),
        Column(
            "setup_function", pl.List(pl.String), "The functions that set up its initial state."
        ),
        Column("gold_tool", pl.List(pl.String), "The tools of its gold actions."),
    ),
)

_ID_PARTS = pl.col("task_id").str.extract_groups(TELECOM_ID).struct
_IS_DEFINED = pl.col("n_agent_actions").is_not_null()
# A defined task without gold actions has no row in the aggregates, hence `fill_null`.
_FEATURES = {
    "user_actions": pl.col("n_user_actions"),
    "agent_actions": pl.col("n_agent_actions"),
    "all_actions": pl.col("n_user_actions") + pl.col("n_agent_actions"),
    "writes": pl.when(_IS_DEFINED, ~pl.col("has_untyped_tool").fill_null(False)).then(
        pl.col("n_writes").fill_null(0)
    ),
    "issues": _ID_PARTS.field("issues").str.split("|").list.len(),
    "intent": _ID_PARTS.field("intent"),
    "persona": _ID_PARTS.field("persona"),
    "is_transfer": pl.when(_IS_DEFINED).then(pl.col("is_transfer").fill_null(False)),
    "issue": _ID_PARTS.field("issues").str.split("|"),
    "setup_function": pl.col("setup_functions"),
    "gold_tool": pl.when(_IS_DEFINED).then(pl.col("gold_tool").fill_null([])),
}
_SIGNAL_FEATURES = ("signal_class", "zero_signal", "zero_write", "do_nothing")
_ALIASES = {"actions": "all_actions", "issue_count": "issues"}

BUILT_IN_FEATURES = (*_FEATURES, *_SIGNAL_FEATURES)
CANONICAL_TASK_ID = pl.coalesce("canonical_task_id", "task_id")
"""A task that its run does not define has no canonical id but its own."""


def normalize_feature_name(name: str) -> str:
    """Resolve hyphens and aliases in the name of a built-in feature. Keep any other name."""
    normalized = name.replace("-", "_")
    normalized = _ALIASES.get(normalized, normalized)
    return normalized if normalized in (*BUILT_IN_FEATURES, "task_id") else name


def build_task_features(study: Study) -> pl.DataFrame:
    """Return `TASK_FEATURES_RESULT`: one row per run and task that has a simulation."""
    return TASK_FEATURES_RESULT.finalize(compute_task_features(study, list(_FEATURES)))


def compute_task_features(
    study: Study, names: Sequence[str], *, include_planned: bool = False
) -> pl.DataFrame:
    """Return the keys of each run's tasks and the features `names`, computing no others.

    Args:
        study: The runs.
        names: Any of `BUILT_IN_FEATURES`, and `canonical_task_id`.
        include_planned: Whether to include the tasks that have no simulation.
    """
    columns = ["n_user_actions", "n_agent_actions", "canonical_task_id"]
    columns += ["setup_functions"] if "setup_function" in names else []
    sources = [study.tasks.select(*TASK_KEY, *columns)]
    if signal_names := [name for name in names if name in _SIGNAL_FEATURES]:
        sources.append(study.signals.select(*TASK_KEY, *signal_names))
    if "gold_tool" in names:
        tools = pl.col("name").unique().sort()
        sources.append(study.gold_actions.group_by(TASK_KEY).agg(gold_tool=tools))
    if "is_transfer" in names:
        is_transfer = (pl.len() == 1) & pl.col("name").str.contains(TRANSFER_TOOL).all()
        sources.append(study.gold_actions.group_by(TASK_KEY).agg(is_transfer=is_transfer))
    if "writes" in names:
        sources.append(
            study.attach_tool_types(study.gold_actions)
            .group_by(TASK_KEY)
            .agg(n_writes=pl.col("writes").sum(), has_untyped_tool=pl.col("writes").has_nulls())
        )
    frames = [study.simulations, study.tasks] if include_planned else [study.simulations]
    tasks = pl.concat(frame.select(TASK_KEY) for frame in frames)
    tasks = tasks.drop_nulls().unique(maintain_order=True)
    for source in sources:
        tasks = tasks.join(source, on=TASK_KEY, how="left", maintain_order="left")
    expressions = _FEATURES | {"canonical_task_id": CANONICAL_TASK_ID}
    return tasks.select(*TASK_KEY, *(expressions.get(n, pl.col(n)).alias(n) for n in names))


def list_untyped_tools(study: Study) -> list[str]:
    """List the tools of gold actions for which it is unknown whether they change state."""
    actions = study.attach_tool_types(study.gold_actions)
    return actions.filter(pl.col("writes").is_null())["name"].unique().sort().to_list()
