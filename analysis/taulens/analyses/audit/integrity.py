"""Check the metadata of a run: endings, task ids, index, seeds, times and credentials."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

import polars as pl

from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.distinct import map_distinct_rows
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Finding, Outcome
from taulens.core.formatting import format_list
from taulens.grading.outcomes import OUT_OF_SCOPE

_MAX_TRIAL = 10_000


@register_check(
    "out-of-scope-pass",
    "note",
    Scope.RUN,
    "The user left because its scenario did not cover the conversation, so the task may have "
    "passed before the agent was tested.",
)
def check_out_of_scope_passes(inputs: AuditInputs) -> Iterator[Outcome]:
    runs = inputs.runs
    yield from runs.mark_examined(runs.simulations.drop_nulls("out_of_scope"))
    yield from runs.report(
        runs.simulations.filter("passed", "out_of_scope"),
        f"Passes that the simulated user ended with {OUT_OF_SCOPE}: {{count:,}}.",
    )


@register_check(
    "task-mismatch",
    "error",
    Scope.RUN,
    "Results by task would be wrong for these. The overall pass^1 is unaffected.",
)
def check_task_ids(inputs: AuditInputs) -> Iterator[Outcome]:
    runs = inputs.runs
    checkable = runs.simulations.drop_nulls("graded_as_task")
    yield from runs.mark_coverage(checkable, "It has no action checks to hold against tasks.")
    yield from runs.report(
        checkable.with_columns(n_checkable=pl.len().over("sha256")).remove("graded_as_task"),
        "Of {n_checkable:,} simulations that can be checked, {count:,} were graded against other "
        "gold actions than those of the task that they name.",
        by=["n_checkable"],
    )
    yield from runs.report(
        runs.simulations.filter(pl.col("stated_task_id").is_null()),
        "Simulations without a task id: {count:,}.",
    )
    defined = runs.tasks.select("sha256", stated_task_id="task_id")
    undefined = (
        runs.simulations.drop_nulls("stated_task_id")
        .join(defined, on="sha256", how="semi", maintain_order="left")
        .join(defined, on=["sha256", "stated_task_id"], how="anti", maintain_order="left")
    )
    for finding in runs.report(
        undefined,
        "Simulations that name a task which the file does not define: {count:,}.",
        severity="warning",
        evidence=pl.col("stated_task_id").unique(maintain_order=True),
    ):
        yield replace(finding, evidence=[format_list(finding.evidence, 8)])


@register_check(
    "index-mismatch",
    "error",
    Scope.RUN,
    "A score from the index differs from one from the files, which taulens uses.",
)
def check_index(inputs: AuditInputs) -> Iterator[Outcome]:
    runs = inputs.runs
    mismatched = runs.headers.filter(pl.col("n_index_mismatches") > 0)
    for key, count in mismatched["sha256", "n_index_mismatches"].rows():
        message = f"Simulations in only one of the index and the files: {count:,}."
        yield Finding(runs.paths[key], message, count, key)
    indexed = runs.simulations.drop_nulls("agrees_with_index")
    yield from runs.mark_examined(indexed)
    yield from runs.report(
        indexed.remove("agrees_with_index"),
        "Simulations whose task, trial, reward or ending differs in the index: {count:,}.",
    )


@register_check(
    "seed-mismatch",
    "warning",
    Scope.RUN,
    "Running again with the stated seed would not repeat these trials.",
)
def check_seeds(inputs: AuditInputs) -> Iterator[Outcome]:
    runs = inputs.runs
    seeded = (
        runs.join_headers(runs.simulations, pl.col("seed").alias("run_seed"))
        .drop_nulls(["seed", "run_seed"])
        .filter(pl.col("trial").is_between(0, _MAX_TRIAL))
    )
    yield from runs.mark_coverage(seeded, "It records no seeds with trial numbers.")
    mismatches = seeded.join(
        _generate_trial_seeds(seeded), on=["run_seed", "trial"], maintain_order="left"
    ).filter(pl.col("seed") != pl.col("expected_seed"))
    line = pl.format("trial {}: seed {}, where tau2 gives {}", "trial", "seed", "expected_seed")
    yield from runs.report(
        mismatches,
        "Simulations whose seed does not follow from the run's seed {run_seed}: {count:,}.",
        by=["run_seed"],
        evidence=line.unique(maintain_order=True),
    )


def _generate_trial_seeds(seeded: pl.DataFrame) -> pl.DataFrame:
    """Return the `expected_seed` that tau2 draws for each `run_seed` and `trial`."""
    rows = []
    for run_seed, last_trial in seeded.group_by("run_seed").agg(pl.col("trial").max()).rows():
        random = Random(run_seed)
        rows += [(run_seed, trial, random.randint(0, 1_000_000)) for trial in range(last_trial + 1)]
    schema = dict.fromkeys(("run_seed", "trial", "expected_seed"), pl.Int64)
    return pl.DataFrame(rows, schema, orient="row")


@register_check(
    "placeholder-times", "warning", Scope.RUN, "The times and durations are not those of the run."
)
def check_times(inputs: AuditInputs) -> Iterator[Outcome]:
    runs = inputs.runs
    timed = runs.simulations.drop_nulls("start_time").remove("infra_error")
    yield from runs.mark_coverage(timed, "It records no times.")
    start, end = pl.col("start_time"), pl.col("end_time")
    # Simulations can start in the same second, but then differ in duration.
    is_shared = pl.col("simulation_id").n_unique().over("sha256", start, end, "duration") > 1
    placeholders = timed.filter(
        (is_shared & pl.col("duration").is_not_null())
        | (end <= start)
        | ~start.str.contains(r"20[2-9]\d")
    )
    lines = map_distinct_rows(placeholders, ["start_time", "end_time"], "{} to {}".format)
    yield from runs.report(
        placeholders.with_columns(line=lines),
        "Simulations with identical, empty or impossible spans of time: {count:,}.",
        evidence=pl.col("line").unique(maintain_order=True).head(3),
    )


@register_check(
    "secret-in-config",
    "warning",
    Scope.RUN,
    "None for the score. Anyone who has the file has the credential.",
)
def check_secrets(inputs: AuditInputs) -> Iterator[Outcome]:
    runs = inputs.runs
    yield from runs.mark_examined(runs.headers)
    exposed = runs.headers.filter(pl.col("secret_places").list.len() > 0)
    for key, json_paths in exposed["sha256", "secret_places"].rows():
        message = f"What looks like a credential stands at {format_list(json_paths, 8)}."
        yield Finding(runs.paths[key], message, len(json_paths), key, evidence=json_paths)
