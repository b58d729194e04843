"""Report what a replay file says about the stored verdicts and tool results."""

from collections.abc import Iterator

import polars as pl

from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Outcome
from taulens.analyses.audit.run_files import RunFiles
from taulens.study.replays import (
    IS_FALSE_PASS,
    IS_REPLAYED,
    RESULT_MISMATCH_TEXT,
    VERDICT_MISMATCH_TEXT,
    explode_mismatches,
)
from taulens.study.tables import RECORD_KEY

_COUNTS = {
    "n_database_verdicts": "Database verdicts",
    "n_assertion_verdicts": "Assertion verdicts",
    "n_results": "Tool results",
}


@register_check(
    "replay-mismatch",
    "error",
    Scope.RUN,
    "The file was edited, or it was run with other tools or data than the replaying tau2 has.",
)
def check_replays(inputs: AuditInputs) -> Iterator[Outcome]:
    runs = inputs.runs
    records = inputs.study.annotations.replays.simulations.drop("simulation_id")
    simulations = runs.simulations.select(*RECORD_KEY, "simulation_id")
    yield from runs.mark_not_checked(
        simulations.join(records, RECORD_KEY, "anti", maintain_order="left"),
        "Conversations that no file of `taulens replay` among the inputs covers.",
    )
    rows = simulations.join(records, RECORD_KEY, maintain_order="left")
    for (error,), failed in rows.remove(IS_REPLAYED).group_by("error", maintain_order=True):
        yield from runs.mark_not_checked(failed, f"Conversations not replayed: {error}.")
    replayed = rows.filter(IS_REPLAYED)
    for (file,), group in replayed.group_by("file", maintain_order=True):
        for column, noun in _COUNTS.items():
            items = group.select(pl.col("sha256").repeat_by(column).explode(empty_as_null=False))
            yield from runs.mark_examined(items, f"{noun} that {file} reproduces.")
    yield from _report_verdicts(runs, explode_mismatches(replayed, "verdict_mismatches"))
    yield from _report_results(runs, explode_mismatches(replayed, "result_mismatches"))


def _report_verdicts(runs: RunFiles, verdicts: pl.DataFrame) -> Iterator[Outcome]:
    evidence = pl.format("{}: {}", "simulation_id", VERDICT_MISMATCH_TEXT)
    yield from runs.report(
        verdicts.filter(IS_FALSE_PASS),
        "Gating checks that are stored as met and fail in the replay: {count:,}.",
        evidence=evidence,
    )
    yield from runs.report(
        verdicts.filter("is_gating").remove(IS_FALSE_PASS),
        "Gating checks that are stored as unmet and pass in the replay: {count:,}.",
        severity="warning",
        meaning="The score may be too low, as when tau2's grading has been corrected since.",
        evidence=evidence,
    )
    yield from runs.report(
        verdicts.remove("is_gating"),
        "Checks that do not gate the reward and have another verdict in the replay: {count:,}.",
        severity="note",
        meaning="They do not affect the score.",
        evidence=evidence,
    )


def _report_results(runs: RunFiles, results: pl.DataFrame) -> Iterator[Outcome]:
    evidence = pl.format("{}, turn {}: {}", "simulation_id", "turn", RESULT_MISMATCH_TEXT)
    yield from runs.report(
        results.remove("is_error_text"),
        "Tool results that differ in the replay: {count:,}.",
        evidence=evidence,
    )
    yield from runs.report(
        results.filter("is_error_text"),
        "Tool errors whose text differs in the replay: {count:,}.",
        severity="note",
        meaning="These calls fail in both. Releases of tau2 and pydantic word errors differently.",
        evidence=evidence,
    )
