"""Check stored database passes against the writes of their conversations, without replay."""

from collections.abc import Iterator

import polars as pl

from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Outcome
from taulens.analyses.causes.alignment import align_writes
from taulens.analyses.causes.conversations import get_rules, iter_conversations
from taulens.analyses.causes.records import Cause
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_MIN_ERROR_COUNT = 3
"""Fewer in one run are a warning, as writes that differ can, rarely, give an equal database."""
_DATABASE_PASSES = "select run, simulation_id from checks where component = 'DB' and gating and met"
_SCHEMA = dict.fromkeys((*SIMULATION_KEY, "line"), pl.String) | {"is_checked": pl.Boolean}


@register_check(
    "implausible-pass",
    "error",
    Scope.RUN,
    "The stored database verdict does not follow from the calls, so the score may be too high.",
)
def check_database_passes(inputs: AuditInputs) -> Iterator[Outcome]:
    study, runs = inputs.study, inputs.runs
    origins = study.tables.origins.filter("kept").select(*SIMULATION_KEY, "sha256")
    rows = pl.concat(map(_align_passes, study.iter_batches())).join(
        origins, SIMULATION_KEY, maintain_order="left"
    )
    yield from runs.mark_examined(
        rows.filter("is_checked"), "Database passes whose writes match the gold writes."
    )
    yield from runs.mark_not_checked(
        rows.remove("is_checked"),
        "Database passes on tasks or with tools that its rules do not cover.",
    )
    implausible = rows.drop_nulls("line")
    is_error = pl.len().over("sha256") >= _MIN_ERROR_COUNT
    message = "Stored database passes whose writes differ from the gold writes: {count:,}."
    yield from runs.report(implausible.filter(is_error), message, evidence=pl.col("line"))
    yield from runs.report(
        implausible.remove(is_error), message, severity="warning", evidence=pl.col("line")
    )


def _align_passes(study: Study) -> pl.DataFrame:
    """Return each database pass, with a `line` if it can be checked and its writes differ."""
    passes = study.simulations.join(
        study.sql(_DATABASE_PASSES), SIMULATION_KEY, "semi", maintain_order="left"
    )
    labels = [
        run
        for run, domain in study.runs["run", "domain"].rows()
        if get_rules(study, domain).is_complete
    ]
    candidates = passes.filter(
        pl.col("run").is_in(labels),
        pl.col("n_messages") > 0,
        pl.col("graded_as_task").fill_null(True),
    )
    rows = []
    for row, conversation, rules in iter_conversations(study, candidates):
        has_unknown_tool = any(
            call.writes is None and call.succeeded
            for call in (*conversation.calls, *conversation.gold)
        )
        if (
            not row["criteria"]
            or row["canonical_task_id"] in rules.tasks_with_failing_gold
            or has_unknown_tool
        ):
            continue
        findings = align_writes(conversation.calls, conversation.gold, rules)
        causes = dict.fromkeys(
            f"{f.cause} ({f.tool})" for f in findings if f.cause != Cause.ITEM_ORDER
        )
        line = f"{row['simulation_id']}, task {row['task_id']}: {', '.join(causes)}"
        rows.append((row["run"], row["simulation_id"], line if causes else None, True))
    checked = pl.DataFrame(rows, _SCHEMA, orient="row")
    return (
        passes.select(SIMULATION_KEY)
        .join(checked, SIMULATION_KEY, "left", maintain_order="left")
        .with_columns(pl.col("is_checked").fill_null(False))
    )
