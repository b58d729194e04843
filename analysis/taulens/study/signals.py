"""Classify the signal of each task, and derive the floors and the earned tasks of each run."""

import msgspec
import polars as pl

from taulens.core.struct_frames import build_frame
from taulens.grading.outcomes import NORMAL_ENDINGS
from taulens.grading.signal import CANNOT_FAIL, IdleState, Signal, classify_task
from taulens.grading.tasks import Criteria
from taulens.study.replays import Replays
from taulens.study.tables import StudyTables
from taulens.study.tool_types import ToolTypes
from taulens.study.trials import encode_task_keys

_CRITERIA_DECODER = msgspec.json.Decoder(Criteria | None)


def parse_criteria(text: str | None) -> Criteria | None:
    criteria: Criteria | None = _CRITERIA_DECODER.decode(text or "null")
    return criteria


def attach_signals(tasks: pl.DataFrame, tool_types: ToolTypes, replays: Replays) -> pl.DataFrame:
    """Add the fields of `Signal` to rows of the `tasks` table that also have a `domain`."""
    columns = ("domain", "grading_hash", "opening", "communicate_judged")
    keys = tasks.select(definition=pl.struct(pl.col("criteria").hash(), *columns).hash())
    first_indices = keys["definition"].is_first_distinct().arg_true()
    distinct = tasks["criteria", *columns][first_indices]
    writes = {domain: tool_types.get_types(domain) for domain in distinct["domain"].unique()}
    signals = []
    for criteria, domain, grading_hash, opening, is_judged in distinct.rows():
        task = replays.get_task(domain, grading_hash)
        idle_state = IdleState(task.idle_db_match, task.idle_assertions_met) if task else None
        signals.append(
            classify_task(
                parse_criteria(criteria),
                opening,
                writes[domain],
                is_judged=is_judged,
                idle_state=idle_state,
            )
        )
    table = keys[first_indices].hstack(build_frame(Signal, signals))
    return tasks.hstack(keys.join(table, on="definition", maintain_order="left").drop("definition"))


def mark_contradicted(signals: pl.DataFrame, simulations: pl.DataFrame) -> pl.DataFrame:
    """Make a task undetermined if its criteria cannot fail, but a graded simulation failed it."""
    cannot_fail = signals["signal_class"].is_in(CANNOT_FAIL)
    if not cannot_fail.any():
        return signals
    definition = pl.struct("domain", "task_id", "grading_hash").hash()
    failures = simulations.filter(~pl.col("passed"), pl.col("ending").is_in(NORMAL_ENDINGS))
    failed = signals.filter(cannot_fail).join(failures, on=["run", "task_id"], how="semi")
    is_contradicted = pl.when(definition.is_in(failed.select(definition).to_series().implode()))
    values = dict.fromkeys(("signal_class", "do_nothing", "always_transfer"), "undetermined") | {
        "reason": "Its criteria check nothing, but a run fails it, so the grader used others."
    }
    return signals.with_columns(
        is_contradicted.then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in values.items()
    )


def build_floor_expressions() -> dict[str, pl.Expr]:
    """Return aggregations of tasks that score a do-nothing and an always-transfer agent.

    `floor` and `transfer_floor` are null if any task is undetermined. `floor_low` and `floor_high`
    bound the do-nothing score, and the latter includes judged and undetermined tasks.
    """
    do_nothing = pl.col("do_nothing").fill_null("undetermined")
    always_transfer = pl.col("always_transfer").fill_null("undetermined")

    def compute_floor(verdict: pl.Expr) -> pl.Expr:
        return pl.when((verdict != "undetermined").all()).then((verdict == "passes").mean())

    return {
        "floor": compute_floor(do_nothing),
        "floor_low": (do_nothing == "passes").mean(),
        "floor_high": (do_nothing != "fails").mean(),
        "transfer_floor": compute_floor(always_transfer),
    }


def compute_floors(simulations: pl.DataFrame, signals: pl.DataFrame) -> pl.DataFrame:
    """Return the floors of each run on the tasks that `simulations` attempt."""
    tasks = _select_attempted_tasks(simulations, signals).drop_nulls("task_id")
    return tasks.group_by("run").agg(**build_floor_expressions()).cast({"run": pl.String})


def _select_attempted_tasks(simulations: pl.DataFrame, signals: pl.DataFrame) -> pl.DataFrame:
    """Return the verdicts of each run and task in `simulations`, with categorical keys."""
    verdicts = pl.col("do_nothing", "always_transfer").cast(pl.Categorical)
    return (
        simulations.select(encode_task_keys())
        .unique()
        .join(signals.select(*encode_task_keys(), verdicts), ["run", "task_id"], "left")
    )


def select_earned_tasks(tables: StudyTables, signals: pl.DataFrame) -> StudyTables:
    """Select the tasks that a do-nothing agent fails, and update each run's counts and notes."""
    keys = signals.filter(do_nothing="fails").select("run", "task_id")
    notes = _describe_unearned_tasks(tables.simulations, signals)
    return tables.select_tasks(keys).prepend_notes(notes)


def _describe_unearned_tasks(simulations: pl.DataFrame, signals: pl.DataFrame) -> pl.DataFrame:
    """Return a row of `notes` for each run that attempts a task that is not earned."""
    verdict = pl.col("do_nothing").fill_null("undetermined")
    uncertain_count = verdict.is_in(["judge", "undetermined"]).sum()
    uncertain = pl.when(uncertain_count > 0).then(pl.format(" and may pass {}", uncertain_count))
    counts = pl.format(
        "Earned tasks only: {} of {}. A do-nothing agent passes {}{}.",
        (verdict == "fails").sum(),
        pl.len(),
        (verdict == "passes").sum(),
        uncertain.fill_null(""),
    )
    message = (
        pl.when(pl.col("task_id").has_nulls())
        .then(pl.lit("Earned tasks only: none can be told."))
        .when((verdict != "fails").any())
        .then(counts)
    )
    return (
        _select_attempted_tasks(simulations, signals)
        .group_by("run")
        .agg(code=pl.lit("earned-tasks-only"), message=message)
        .drop_nulls("message")
        .cast({"run": pl.String})
    )
