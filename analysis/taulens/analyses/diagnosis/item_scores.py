"""Per-task success rates of items: gold actions and telecom issues."""

from typing import Literal
from weakref import WeakKeyDictionary

import polars as pl

from taulens.grading.domains import TELECOM_ID
from taulens.study.action_matching import match_gold_actions
from taulens.study.scores import InfraErrors, select_scored_simulations
from taulens.study.study import Study

type ItemKind = Literal["action", "issue"]

ITEM_KEYS = ("item", "side")

# Matching reads every tool call, and both breakdowns need it. An entry is freed with its study.
_action_score_cache = WeakKeyDictionary[Study, pl.DataFrame]()


def compute_item_scores(study: Study, by: ItemKind, infra_errors: InfraErrors) -> pl.DataFrame:
    """Return one row per run, task and item, whose `score` is the fraction of trials that met it.

    `infra_errors` applies to issues only. For actions, infrastructure errors are always dropped.
    """
    if by == "issue":
        return _compute_issue_scores(study, infra_errors)
    if study not in _action_score_cache:
        _action_score_cache[study] = _compute_action_scores(study)
    return _action_score_cache[study]


def _compute_issue_scores(study: Study, infra_errors: InfraErrors) -> pl.DataFrame:
    issues = pl.col("task_id").str.extract(TELECOM_ID, 2).str.split("|")
    return (
        select_scored_simulations(study, infra_errors)
        .select("run", "task_id", "passed", item=issues, side=pl.lit(None, pl.String))
        .explode("item")
        .drop_nulls("item")
        .with_columns(met="passed", met_as_stored="passed")
        .pipe(_aggregate_trials)
        .with_columns(affects_reward=True)
    )


def _compute_action_scores(study: Study) -> pl.DataFrame:
    outcomes = pl.concat(map(_match_actions_by_tool, study.iter_batches(split_runs=True)))
    scores = _aggregate_trials(outcomes)
    reward_bases = study.tasks["run", "task_id", "reward_basis"]
    is_required = pl.col("reward_basis").list.contains("ACTION")
    return (
        study.attach_tool_types(scores.with_columns(name="item"))
        .join(reward_bases, on=["run", "task_id"], how="left", maintain_order="left")
        .select(*scores.columns, affects_reward=(pl.col("writes") | is_required).fill_null(True))
    )


def _match_actions_by_tool(study: Study) -> pl.DataFrame:
    """Return whether each simulation performed all of its gold actions of each tool."""
    outcomes = study.simulations["run", "simulation_id", "passed"]
    return (
        match_gold_actions(study)
        .group_by("run", "task_id", "simulation_id", "side", item="name", maintain_order=True)
        .agg(pl.col("met").all(), pl.col("met_as_stored").all(ignore_nulls=False))
        .join(outcomes, on=["run", "simulation_id"], maintain_order="left")
    )


def _aggregate_trials(outcomes: pl.DataFrame) -> pl.DataFrame:
    is_missed = ~pl.col("met")
    return outcomes.group_by("run", "task_id", *ITEM_KEYS, maintain_order=True).agg(
        score=pl.col("met").mean(),
        n_trials=pl.len().cast(pl.Int64),
        n_simulations=pl.len(),
        n_missed=is_missed.sum(),
        n_missed_as_stored=(~pl.col("met_as_stored")).sum(),
        n_missed_in_failures=(is_missed & ~pl.col("passed")).sum(),
        n_checked=pl.col("met_as_stored").count(),
    )
