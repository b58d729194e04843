"""Check for simulations, trials and conversations that are stored more than once."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import polars as pl

from taulens.analyses.audit.checks import Scope, register_check
from taulens.analyses.audit.distinct import map_distinct_rows
from taulens.analyses.audit.inputs import AuditInputs
from taulens.analyses.audit.outcomes import Finding, Outcome
from taulens.analyses.audit.run_files import SIMULATION_KEY, RunFiles
from taulens.core.formatting import format_count
from taulens.study.deduplication import mark_copies


@register_check(
    "duplicate-run",
    "warning",
    Scope.RUN,
    "The copy is no further evidence. taulens counts it once if its ids are the same.",
)
def check_duplicate_runs(inputs: AuditInputs) -> Iterator[Outcome]:
    """Report the copies that loading counts once, and those whose ids were replaced."""
    runs, study = inputs.runs, inputs.study
    get_name = study.provenance.get_relative_name
    for source, key in study.provenance.files.items():
        if key in runs.paths and source != study.store.sources[key]:
            yield Finding(source.path, f"It is the same file as {get_name(runs.paths[key])}.")

    overlaps = _find_overlaps(runs, study.store.headers)
    for overlap in overlaps.iter_rows(named=True):
        regraded_count = overlap["n_regraded"]
        if not regraded_count and overlap["differs_in_review"]:
            continue  # tau2 writes reviews to a copy of the run.
        conflict = f", with another reward for {regraded_count:,}" if regraded_count else ""
        yield Finding(
            runs.paths[overlap["sha256"]],
            f"{overlap['n_copies']:,} of its {format_count(overlap['n_stored'], 'simulation')} are "
            f"also in {get_name(runs.paths[overlap['owner']])}{conflict}.",
            overlap["n_copies"],
            simulation_ids=overlap["simulation_id"],
            severity="error" if regraded_count else None,
        )
    overlapping_keys = [*overlaps["sha256"], *overlaps["owner"]]
    yield from runs.mark_examined(runs.headers.remove(pl.col("sha256").is_in(overlapping_keys)))


def _find_overlaps(runs: RunFiles, headers: pl.DataFrame) -> pl.DataFrame:
    """Return one row per run (`sha256`) and other run (`owner`) whose simulations it copies."""
    marked = mark_copies(runs.simulations, headers)
    originals = marked.select(
        owner="sha256", owner_position="position", owner_reward="reward", owner_reviewed="reviewed"
    )
    return (
        _mark_renamed_copies(marked, headers)
        .with_columns(n_stored=pl.len().over("sha256"))
        .filter(pl.col("owner") != pl.col("sha256"))
        .join(originals, on=["owner", "owner_position"])
        .sort("precedence", "owner", "position")
        .group_by("sha256", "owner", "n_stored", maintain_order=True)
        .agg(
            pl.col("simulation_id").unique(maintain_order=True),
            n_copies=pl.len(),
            n_regraded=(pl.col("reward") != pl.col("owner_reward")).sum(),
            differs_in_review=(pl.col("reviewed") != pl.col("owner_reviewed")).any(),
        )
    )


def _mark_renamed_copies(marked: pl.DataFrame, headers: pl.DataFrame) -> pl.DataFrame:
    """Set the owner of copies under new ids. This needs messages, which loading does not read."""
    evidence = ("start_time", "duration", "conversation")
    event = ("agent", "agent_args", "stated_task_id", "trial", *evidence)
    is_candidate = pl.all_horizontal("kept", pl.col(evidence).is_not_null())
    return (
        marked.join(headers["sha256", "agent", "agent_args"], on="sha256")
        .sort("precedence", "position")
        .with_columns(
            pl.when(is_candidate).then(pl.col(name).first().over(event)).otherwise(name)
            for name in ("owner", "owner_position")
        )
    )


@register_check(
    "duplicate-trial",
    "error",
    Scope.RUN,
    "Trials beyond the plan count toward the score, and may have been chosen.",
)
def check_duplicate_trials(inputs: AuditInputs) -> Iterator[Outcome]:
    runs, task_key = inputs.runs, ("sha256", "stated_task_id")
    repeats_id = ~pl.struct(SIMULATION_KEY).is_first_distinct()
    repeats_trial = (
        pl.col("trial").is_not_null() & ~pl.struct(*task_key, "trial").is_first_distinct()
    )
    exceeds_plan = pl.int_range(pl.len()).over(task_key) >= pl.col("num_trials")
    duplicates = runs.join_headers(runs.simulations, "num_trials").filter(
        repeats_id | repeats_trial | exceeds_plan, pl.col("stated_task_id").is_not_null()
    )
    lines = map_distinct_rows(
        duplicates, ["stated_task_id", "trial", "simulation_id"], "task {}, trial {}: {}".format
    )
    yield from runs.mark_examined(runs.headers)
    yield from runs.report(
        duplicates.with_columns(line=lines),
        "Simulations that repeat an id or a task's trial, or exceed the planned trials: {count:,}.",
        evidence=pl.col("line"),
    )


@register_check(
    "repeated-conversation",
    "warning",
    Scope.RUN,
    "A copy is no independent trial. Within a task it inflates pass^k.",
)
def check_repeated_conversations(inputs: AuditInputs) -> Iterator[Outcome]:
    """Warn of copies, and note separate trials whose messages are equal."""
    runs = inputs.runs
    conversations = runs.simulations.drop_nulls("conversation").unique(
        SIMULATION_KEY, keep="first", maintain_order=True
    )
    yield from runs.mark_coverage(conversations, "It holds no messages.")

    repeats = _find_repeated_conversations(conversations)
    report = partial(
        runs.report,
        evidence=pl.format("{} repeats {}", "simulation_id", "original"),
        # The report shows a finding's first two simulations side by side.
        simulation_ids=pl.concat_list("original", "simulation_id")
        .explode(empty_as_null=False)
        .unique(maintain_order=True),
        by=["n_distinct", "n_conversations"],
    )
    yield from report(
        repeats.filter("is_copy"),
        partial(_describe_repeats, "Copies, with another's messages and its times or call ids"),
    )
    yield from report(
        repeats.filter(~pl.col("is_copy"), "is_timed"),
        partial(_describe_repeats, "Separate trials, made at other times, with equal messages"),
        severity="note",
        meaning="None for the score: a deterministic model can repeat itself in a new trial.",
    )
    yield from report(
        repeats.filter(~pl.col("is_copy"), ~pl.col("is_timed")),
        partial(_describe_repeats, "Simulations with equal messages and no recorded times"),
        severity="note",
        meaning="Nothing in the file shows whether these are separate trials or copies.",
    )


def _find_repeated_conversations(conversations: pl.DataFrame) -> pl.DataFrame:
    """Select the simulations whose messages equal those of an earlier one, the `original`."""
    simulation_id, group = pl.col("simulation_id"), ("sha256", "conversation")
    has_time = pl.any_horizontal(pl.col("start_time", "duration").is_not_null())
    has_provenance = pl.col("provenance").is_not_null()
    copied_id = (
        pl.when(has_provenance)
        .then(simulation_id.first().over(*group, "provenance"))
        .when(has_time)
        .then(simulation_id.first().over(*group, "start_time", "duration"))
        .otherwise(simulation_id)
    )
    return (
        conversations.with_columns(
            n_conversations=pl.len().over("sha256"),
            n_distinct=pl.col("conversation").n_unique().over("sha256"),
        )
        .filter(pl.len().over(group) > 1)
        .with_columns(copied_id=copied_id, is_timed=has_time | has_provenance)
        .with_columns(is_copy=pl.col("copied_id") != simulation_id)
        .with_columns(
            original=pl.when("is_copy")
            .then("copied_id")
            .otherwise(simulation_id.first().over(group))
        )
        .filter(pl.col("original") != simulation_id)
    )


def _describe_repeats(description: str, counts: Mapping[str, Any]) -> str:
    return (
        f"It holds only {format_count(counts['n_distinct'], 'distinct conversation')} among its "
        f"{counts['n_conversations']:,}. {description}: {counts['count']:,}."
    )
