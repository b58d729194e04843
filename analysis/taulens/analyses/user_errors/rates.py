"""The rate of errors of the simulated user."""

from collections.abc import Mapping
from typing import Any, Literal

import polars as pl

from taulens.analyses.pooling.context import build_group_context
from taulens.analyses.run_context import build_run_context
from taulens.analyses.user_errors.proportions import (
    ESTIMATE_COLUMNS,
    attach_clusters,
    attach_groups,
    attach_weights,
    build_interval_note,
    build_rate_groups,
    describe_other_modes,
    estimate_proportions,
)
from taulens.analyses.user_errors.results import ERROR_LIST_RESULT, RATE_RESULTS
from taulens.core.errors import InputError
from taulens.core.formatting import format_count
from taulens.core.notes import join_notes
from taulens.core.results import concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.detection.detector import Detector, DetectorOutput
from taulens.detection.labels import LABELLERS
from taulens.detection.registry import apply_detectors, warn_unmatched_ids
from taulens.detection.simulations import HAS_SIMULATED_USER, select_user_simulations
from taulens.detection.verdicts import SEVERITY_FILTERS, compute_kind_verdicts, compute_verdicts
from taulens.detection.views import build_detections
from taulens.grading.modes import MODES
from taulens.study.factors import GroupBy
from taulens.study.run_notes import SYNTHETIC
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

type Grouping = Literal["run", "domain", "user", "kind"]
type _Key = Grouping | Literal["group"]

_STRATUM_NOTE = "No overall rate, as one of its domains has no assessed conversation."
_SOLO_NOTE = "No rate: a solo run has no simulated user."
_SEVERITIES = pl.DataFrame({"severity": list(SEVERITY_FILTERS)})


@validate_arguments
def user_errors(
    study: Study, *, by: Grouping = "run", group_by: GroupBy = None, per_error: bool = False
) -> pl.DataFrame:
    """Estimate the fraction of conversations in which the simulated user makes an error.

    Args:
        study: The runs to analyze, with their reviews and labels.
        by: What to group by. `domain`, `user` (the user's model) and `kind` pool runs. A pooled
            rate is for one `mode`, `default` if the group has it, as errors depend on the mode.
        group_by: Factors to group by instead. Each domain then has equal weight.
        per_error: Whether to list each error instead, in which case `by` is not used.

    Returns:
        One row per group, source and severity: `total`, `critical` (the error hindered the agent)
        or `helped`. Intervals are clustered by task.

    Examples:
        >>> tl.user_errors(study, by="domain").filter(severity="critical")
        >>> tl.user_errors(study, per_error=True).select("run", "kind", "turn", "evidence")
    """
    if group_by and (per_error or by != "run"):
        raise InputError("`group_by` cannot be combined with `by` or `per_error`.")
    warn_unmatched_ids(study)
    if per_error:
        outcomes = study.simulations.select(*SIMULATION_KEY, "trial", "passed")
        errors = build_detections(study, "user").join(
            outcomes, on=SIMULATION_KEY, maintain_order="left"
        )
        return ERROR_LIST_RESULT.finalize(errors, build_run_context(study))
    simulations, outputs = (
        attach_clusters(study, select_user_simulations(study)),
        apply_detectors(study),
    )
    if group_by:
        return _estimate_group_rates(study, simulations, outputs, group_by)
    rates = pl.concat(
        _estimate_rates(simulations, detector, output, by) for detector, output in outputs.items()
    )
    if by != "run":
        notes = concatenate_notes(pl.when("synthetic").then(pl.lit(SYNTHETIC)), "notes")
        return RATE_RESULTS[by].finalize(rates.with_columns(notes=notes))
    null_rates = [_build_null_rates(study, simulations, d) for d in outputs if d.covers_every_run]
    return (
        pl.concat([rates.drop("mode", "synthetic"), *null_rates], how="diagonal_relaxed")
        .join(study.runs["run", "user"], on="run", maintain_order="left")
        .pipe(RATE_RESULTS[by].finalize, build_run_context(study))
    )


def _estimate_group_rates(
    study: Study,
    simulations: pl.DataFrame,
    outputs: Mapping[Detector, DetectorOutput],
    group_by: GroupBy,
) -> pl.DataFrame:
    groups = build_rate_groups(study, study.runs.filter(HAS_SIMULATED_USER), group_by)
    simulations = attach_groups(simulations, groups)
    rates = pl.concat(
        _estimate_rates(simulations, d, output, "group") for d, output in outputs.items()
    )
    is_complete = pl.col("group").is_in([group.label for group in groups if group.is_complete])
    rates = rates.with_columns(pl.when(is_complete).then(pl.col(ESTIMATE_COLUMNS)))
    return RATE_RESULTS["group"].finalize(rates, build_group_context(study, groups))


def _build_null_rates(study: Study, simulations: pl.DataFrame, detector: Detector) -> pl.DataFrame:
    """Return the rows of the runs that have none of `simulations`."""
    return (
        study.runs.join(simulations, on="run", how="anti")
        .select(
            "run",
            n_simulations="n_recorded",
            notes=pl.when(~HAS_SIMULATED_USER).then(pl.lit(_SOLO_NOTE)),
        )
        .join(_SEVERITIES, how="cross", maintain_order="left_right")
        .with_columns(source=pl.lit(detector.source), n_assessed=0, n_tasks=0)
    )


def _estimate_rates(
    simulations: pl.DataFrame, detector: Detector, output: DetectorOutput, by: _Key
) -> pl.DataFrame:
    verdicts = _select_one_mode(_attach_verdicts(simulations, output, by), by)
    groups = _summarize_groups(verdicts, output, by)
    interval_notes = build_interval_note(detector, pl.col("has_unassessed"))
    discarded_note = pl.when(pl.col("n_discarded") > 0).then(
        pl.format(
            "Attempts that tau2 discarded for a user's invention, not counted: {}.", "n_discarded"
        )
    )
    stratum_note = pl.when("lacks_stratum").then(pl.lit(_STRATUM_NOTE))
    unmatched_notes = pl.lit(join_notes(*(note.message for note in output.unmatched_notes)))
    return (
        groups.join(_SEVERITIES, how="cross", maintain_order="left_right")
        .join(
            estimate_proportions(verdicts, [by], list(SEVERITY_FILTERS)),
            [by, "severity"],
            "left",
            maintain_order="left",
        )
        .with_columns(
            pl.when(interval_notes.is_null()).then(pl.col("conf_low", "conf_high")),
            pl.col("n_assessed", "n_tasks").fill_null(0),
            source=pl.lit(detector.source),
            notes=concatenate_notes(
                "notes", stratum_note, interval_notes, discarded_note, unmatched_notes
            ),
        )
    )


def _attach_verdicts(simulations: pl.DataFrame, output: DetectorOutput, by: _Key) -> pl.DataFrame:
    """Return the simulations of the groups that `output` covers, with null if not assessed."""
    if by == "kind":
        verdicts = compute_kind_verdicts(output.assessments, output.detections)
        kinds = verdicts.select(pl.col("kind").unique(maintain_order=True))
        simulations = kinds.join(simulations, how="cross", maintain_order="left_right")
    else:
        verdicts = compute_verdicts(output.assessments, output.detections)
    keys = [*SIMULATION_KEY, "kind"] if by == "kind" else SIMULATION_KEY
    return (
        attach_weights(simulations, output)
        .join(verdicts, on=keys, how="left", maintain_order="left")
        .join(output.run_notes, on="run", how="left", maintain_order="left")
        .filter(pl.col("source_note").count().over(by) > 0)
    )


def _select_one_mode(verdicts: pl.DataFrame, by: _Key) -> pl.DataFrame:
    """Keep each group's first mode that has a verdict, and list the rest in `other_modes`."""
    mode = pl.col("mode")
    ranked_modes = mode.sort_by("is_unassessed", mode.cast(pl.Enum(MODES)))
    return (
        verdicts.group_by(by, "mode", maintain_order=True)
        .agg(is_unassessed=pl.col("total").count() == 0)
        .group_by(by, maintain_order=True)
        .agg(mode=ranked_modes.first(), other_modes=ranked_modes.slice(1))
        .join(verdicts, on=[by, "mode"], maintain_order="left_right")
    )


def _summarize_groups(verdicts: pl.DataFrame, output: DetectorOutput, by: _Key) -> pl.DataFrame:
    """Return the columns that are the same for each severity of a group."""
    run, retries, calls = pl.col("run"), pl.col("hallucination_retries"), pl.col("n_user_calls")
    groups = verdicts.group_by(by, maintain_order=True).agg(
        pl.col("mode", "other_modes", "count_note").first(),
        pl.col("synthetic").any(),
        source_notes=pl.col("source_note").unique(maintain_order=True),
        run_count=run.n_unique(),
        uncovered_run_count=run.filter(pl.col("source_note").is_null()).n_unique(),
        partial_run_count=run.filter("partial").n_unique(),
        has_unassessed=pl.col("total").null_count() > 0,
        n_simulations=pl.len(),
        n_discarded=pl.when(retries.count() > 0).then(retries.sum()),
        user_tools=pl.when(calls.count() > 0).then(calls.sum() > 0),
    )
    members = verdicts.select(*dict.fromkeys([by, "run"])).unique()
    run_kinds = output.assessments["run", "kind"].drop_nulls().unique()
    kinds = (
        members.join(run_kinds, on=["run", "kind"] if by == "kind" else "run")
        .with_columns(assessed_kinds="kind")
        .group_by(by)
        .agg(pl.col("assessed_kinds").unique().sort().str.join(", "))
    )
    labellers = (
        members.join(output.assessments["run", "rater", "labeller"].drop_nulls().unique(), on="run")
        .group_by(by)
        .agg(labellers=LABELLERS.str.join("\n"))
    )
    notes = pl.Series(map(_describe_group, groups.iter_rows(named=True)), dtype=pl.String)
    return (
        groups.with_columns(notes=notes)
        .join(labellers, by, "left", maintain_order="left")
        .join(kinds, by, "left", maintain_order="left")
    )


def _describe_group(group: Mapping[str, Any]) -> str:
    notes = list(group["source_notes"])
    if group["run_count"] == 1:  # One run's counts would be misleading next to a pooled rate.
        notes.append(group["count_note"])
    if group["uncovered_run_count"]:
        covered_count = group["run_count"] - group["uncovered_run_count"]
        notes.append(f"From only {covered_count:,} of the {group['run_count']:,} runs.")
    if group["run_count"] > 1 and group["partial_run_count"]:
        notes.append(f"Pools {format_count(group['partial_run_count'], 'partial run')}.")
    return join_notes(*notes, *describe_other_modes(group["mode"], group["other_modes"]))
