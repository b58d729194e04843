"""Estimate the error rate of a population from the labels of a stratified sample."""

import math
from collections.abc import Iterator
from typing import Any

import polars as pl

from taulens.analyses.user_errors.results import CORRECTED_RATE_RESULT
from taulens.analyses.user_errors.sampling import select_sampling_population
from taulens.core.formatting import format_count, format_list
from taulens.core.notes import join_notes
from taulens.core.validation import validate_arguments
from taulens.detection.labels import LABELLERS, describe_labellers
from taulens.detection.verdicts import SEVERITY_FILTERS, compute_verdicts
from taulens.grading.user_errors import CLEAN
from taulens.stats.rates import estimate_stratified_proportion, extend_to_population
from taulens.study.run_notes import SYNTHETIC
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY


@validate_arguments
def corrected_rate(study: Study) -> pl.DataFrame:
    """Estimate the error rate over all conversations from labelled `label_sample` files.

    Args:
        study: The runs, loaded with those files as `labels`. Labels without a `draw` are not used.

    Returns:
        One row per sample and severity. The interval is for the population that was sampled, as
        these labellers would judge it.

    Examples:
        >>> tl.corrected_rate(study).select("severity", "estimate", "conf_low", "conf_high")
    """
    rows = [
        row
        for labels in _select_sampled_labels(
            study.annotations.labels.filter(actor="user")
        ).partition_by("sample")
        for row in _iter_sample_estimates(labels, study)
    ]
    return CORRECTED_RATE_RESULT.finalize(pl.DataFrame(rows, CORRECTED_RATE_RESULT.dtypes))


def _select_sampled_labels(labels: pl.DataFrame) -> pl.DataFrame:
    """Attach its `run` and the fields of its `draw` to each label of a sampled simulation."""
    # A row that is added for a second error need not repeat its simulation's run and draw.
    draws = (
        labels.select("file", "simulation_id", pl.col("run").fill_null(""), "draw")
        .unnest("draw")
        .drop_nulls("sample")
        .unique(maintain_order=True)
        .with_columns(
            pl.col("stratum_size", "population_size", "reviewed_population_size").cast(pl.Int64),
            is_shared_id=pl.col("run").n_unique().over("file", "simulation_id") > 1,
        )
    )
    return (
        labels.drop("draw")
        .rename({"run": "stated_run"})
        .join(draws, on=["file", "simulation_id"], maintain_order="left")
        .remove(pl.col("is_shared_id") & (pl.col("stated_run") != pl.col("run")))
    )


def _iter_sample_estimates(labels: pl.DataFrame, study: Study) -> Iterator[dict[str, Any]]:
    sample = labels.unique(SIMULATION_KEY, keep="first", maintain_order=True)
    completed = labels.drop_nulls("kind")
    verdicts = compute_verdicts(completed, completed.remove(kind=CLEAN)).join(
        sample, on=SIMULATION_KEY, maintain_order="left"
    )
    population_size, is_synthetic = sample["population_size"][0], study.runs["synthetic"].any()
    full_size = sample["reviewed_population_size"][0]
    population_note = _describe_population(sample, study)
    runs = study.runs.join(study.simulations.join(sample, "simulation_id", "semi"), "run", "semi")
    for severity in SEVERITY_FILTERS:
        strata = (
            verdicts.drop_nulls(severity)
            .group_by("stratum", "stratum_size", maintain_order=True)
            .agg(pl.len(), pl.col(severity).sum())
            .drop("stratum")
        )
        estimate, low, high = estimate_stratified_proportion(strata.rows(), population_size)
        if full_size and not math.isnan(estimate):
            estimate, low, high = extend_to_population(
                (estimate, low, high), population_size, full_size
            )
        labelled_count = verdicts[severity].count()
        blank_count = sample.height - labelled_count
        notes = join_notes(
            SYNTHETIC if is_synthetic else None,
            describe_labellers(completed.select(LABELLERS).to_series().to_list()),
            f"Not filled in: {format_count(blank_count, 'row')}. The estimate holds only if those "
            "were not skipped for their content."
            if blank_count
            else None,
            population_note,
            "No estimate, as a whole stratum has no label." if math.isnan(estimate) else None,
        )
        yield {
            "sample": sample["sample"][0],
            "domains": ", ".join(runs["domain"].unique().sort()) or None,
            "severity": severity,
            "estimate": None if math.isnan(estimate) else estimate,
            "conf_low": low,
            "conf_high": high,
            "n_labelled": labelled_count,
            "n_drawn": sample.height,
            "n_simulations": full_size or population_size,
            "synthetic": is_synthetic,
            "notes": notes,
        }


def _describe_population(sample: pl.DataFrame, study: Study) -> str | None:
    population = select_sampling_population(study)
    unknown_ids = sample.join(population, on="simulation_id", how="anti")
    is_reviewed = sample["reviewed_population_size"][0] is not None
    if is_reviewed and unknown_ids.is_empty():
        mode = study.runs.join(population.join(sample, "simulation_id", "semi"), "run", "semi")[
            "mode"
        ]
        return (
            f"The labels correct a model's review of {sample['population_size'][0]:,} "
            f"conversations in {format_list(mode.unique().sort())} mode. "
            "The interval covers both samples."
        )
    if unknown_ids.height or sample["population_size"][0] != population.height:
        return (
            "The sample was drawn from other conversations than those loaded, and describes those."
        )
    modes = study.runs.join(population, on="run", how="semi")["mode"].unique().sort()
    return f"Pools the modes {format_list(modes)}." if len(modes) > 1 else None
