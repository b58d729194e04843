"""Combine several studies into one, so that their runs can be paired."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from functools import reduce
from operator import or_

import polars as pl

from taulens.study.artifacts import Artifacts
from taulens.study.factors import list_custom_factors
from taulens.study.labels import (
    QUALIFYING_FACTORS,
    attach_agent_variants,
    build_agent_labels,
    build_run_labels,
)
from taulens.study.study import Study
from taulens.study.tables import StudyTables

_STUDY_INDEX, _LABEL = "study index", "new label"
"""No factor can have these names."""


def combine_studies(first: Study, *others: Study) -> Study:
    """Return a study with the inputs of all, and the `study.toml` settings of `first`.

    Each distinct run occurs once, under its label unless another run has the same.
    """
    studies = (first, *others)
    runs = _relabel_runs(studies)
    tables = StudyTables.concatenate(
        _relabel_tables(
            study.tables, dict(runs.filter(pl.col(_STUDY_INDEX) == index)["run", _LABEL].rows())
        )
        for index, study in enumerate(studies)
    )
    runs = attach_agent_variants(runs.with_columns(run=_LABEL).drop(_LABEL, _STUDY_INDEX))
    sources = {key: source for study in studies for key, source in study.store.sources.items()}
    headers = pl.concat(study.store.headers for study in studies).unique(
        "sha256", maintain_order=True
    )
    tool_types = reduce(or_, (study.options.tool_types for study in studies))
    write_rules = reduce(or_, (study.options.write_rules for study in studies))
    return Study(
        tables=replace(tables, runs=runs),
        provenance=reduce(or_, (study.provenance for study in studies)),
        artifacts=_combine_artifacts([study.artifacts for study in studies]),
        annotations=reduce(or_, (study.annotations for study in studies)),
        store=replace(first.store, sources=sources, headers=headers),
        options=replace(first.options, tool_types=tool_types, write_rules=write_rules),
    )


def _relabel_runs(studies: Sequence[Study]) -> pl.DataFrame:
    """Return each distinct run, with the index of its study and its new label."""
    runs = pl.concat(
        (study.runs.with_columns(pl.lit(i).alias(_STUDY_INDEX)) for i, study in enumerate(studies)),
        how="diagonal_relaxed",
    ).unique("sha256", keep="first", maintain_order=True)
    if runs["agent_label"].n_unique() != runs["agent"].n_unique():
        runs = runs.with_columns(agent_label=pl.Series(build_agent_labels(runs["agent"].to_list())))
    unique_labels = runs.select(pl.when(pl.col("run").is_unique()).then("run")).to_series()
    factors = [*QUALIFYING_FACTORS, *list_custom_factors(runs.drop(_STUDY_INDEX).columns)]
    labels = build_run_labels(runs.to_dicts(), unique_labels.to_list(), factors)
    return runs.with_columns(pl.Series(_LABEL, labels, pl.String))


def _relabel_tables(tables: StudyTables, labels: Mapping[str, str]) -> StudyTables:
    run = pl.col("run")
    return tables.map_frames(
        lambda frame: frame.filter(run.is_in(list(labels))).with_columns(run.replace(labels))
    )


def _combine_artifacts(parts: Sequence[Artifacts]) -> Artifacts:
    unions = {
        field.name: tuple(dict.fromkeys(item for p in parts for item in getattr(p, field.name)))
        for field in fields(Artifacts)
    }
    return Artifacts(**unions)
