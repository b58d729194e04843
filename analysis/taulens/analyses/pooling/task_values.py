"""Combine runs within each task: the step that every pooled estimate shares.

A group estimates one or more terms, such as a baseline and an arm. Each term is the mean of its
cells within a task, and a cell counts the simulations of its runs as trials.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from taulens.analyses.pooling.measures import Measure
from taulens.stats import Floats
from taulens.stats.paired import compute_sign_flip_p
from taulens.stats.pooled import (
    compute_envelope_p,
    compute_moments,
    estimate_contrast,
    estimate_stratified_mean,
    estimate_stratified_score,
)
from taulens.study.scores import attach_pass_hat_k

_DECIMALS = 12
"""Equal means can differ in their last bits, which must not count as a gain or a loss."""


class Member(NamedTuple):
    """One run's position in a group."""

    group: str
    task_set: str
    language: str
    cell: int
    """Equal for the runs that repeat one experiment, and for those that they are paired with."""
    term: int
    run: str


_MEMBER_SCHEMA = {
    name: pl.Int64 if dtype is int else pl.String for name, dtype in Member.__annotations__.items()
}


class Stratum(NamedTuple):
    task_set: str
    tasks: list[str]
    """The canonical ids, sorted."""
    values: Floats
    """A matrix of terms by tasks."""
    trial_counts: Floats
    """For each term, the harmonic mean of the tasks' effective trial counts."""
    language_count: int


@dataclass
class PooledValues:
    """The per-task values of one group at one k."""

    k: int
    is_bounded: bool
    strata: list[Stratum] = field(default_factory=list)
    simulation_count: int = 0
    has_unequal_trials: bool = False
    has_every_stratum: bool = False
    """Whether each task set and language of the group has a task that all cells share."""
    left_out_count: int = 0
    """The tasks that some cell lacks or grades by other criteria."""

    @property
    def weights(self) -> list[float]:
        """Equal for each task set, or, if their languages differ, for each pair of both."""
        total = sum(stratum.language_count for stratum in self.strata)
        return [stratum.language_count / total for stratum in self.strata]

    @property
    def task_count(self) -> int:
        return sum(len(stratum.tasks) for stratum in self.strata)

    def estimate_term(
        self, term: int = 0, prefix: str = "", candidate_count: int = 1
    ) -> dict[str, float]:
        """Return the `estimate`, `conf_low` and `conf_high` of one term."""
        values = [stratum.values[term] for stratum in self.strata]
        if self.is_bounded:
            draws = [stratum.trial_counts[term] / self.k for stratum in self.strata]
            bounds = estimate_stratified_score(values, self.weights, draws, candidate_count)
            return name_bounds(np.clip(bounds, 0, 1), prefix)
        estimate, low, high = estimate_stratified_mean(values, self.weights)
        if min(stratum.min() for stratum in values) >= 0:
            low = np.maximum(low, 0)
        return name_bounds((estimate, low, high), prefix)

    def combine_terms(self, coefficients: Sequence[float] | Floats) -> list[Floats]:
        """Return each stratum's per-task contrasts."""
        return [(np.asarray(coefficients) @ s.values).round(_DECIMALS) for s in self.strata]

    def compute_mean(self, coefficients: Sequence[float]) -> float:
        return float(np.dot(self.weights, [u.mean() for u in self.combine_terms(coefficients)]))

    def estimate_contrast(
        self, coefficients: Sequence[float] | Floats, *, allows_sign_flip: bool = True
    ) -> dict[str, Any]:
        """Return the estimate, bounds, `p_value` and `test` of a weighted sum of the terms."""
        strata = self.combine_terms(coefficients)
        # A difference of two differences varies more, and ranges twice as far.
        is_interaction = allows_sign_flip and len(coefficients) == 4
        row = estimate_without_sign_flip(
            strata,
            self.weights,
            is_bounded=self.is_bounded,
            pseudo_value=math.sqrt(2) if is_interaction else 1,
            limit=float(np.abs(coefficients).sum()) / 2,
        )
        if allows_sign_flip and not self.has_unequal_trials:
            contributions = [w * u / len(u) for w, u in zip(self.weights, strata, strict=True)]
            p_value = compute_sign_flip_p(np.concatenate(contributions))
            row |= {"p_value": p_value, "test": "sign-flip"}
        return row


def estimate_without_sign_flip(
    strata: Sequence[Floats],
    weights: Sequence[float],
    *,
    is_bounded: bool,
    pseudo_value: float = 1,
    limit: float = 1,
) -> dict[str, Any]:
    """Estimate the weighted sum of the means of `strata`, and test it by inverting the interval."""
    if not is_bounded:
        bounds = name_bounds(estimate_stratified_mean(strata, weights))
        return bounds | {"p_value": compute_envelope_p(strata, weights), "test": "envelope"}
    contrast = estimate_contrast(compute_moments(strata), weights, pseudo_value)
    bounds = name_bounds(contrast.compute_bounds(limit))
    return bounds | {"p_value": float(contrast.compute_p()), "test": "wald"}


def name_bounds(bounds: Iterable[Any], prefix: str = "") -> dict[str, float]:
    names = (f"{prefix}{name}" for name in ("estimate", "conf_low", "conf_high"))
    return dict(zip(names, map(float, bounds), strict=True))


def pool_task_values(
    members: Iterable[Member], measure: Measure, *, k: int | None = None, by: str | None = None
) -> dict[str, dict[Any, list[PooledValues]]]:
    """Pool the tasks that all cells of a group's task set and language have, graded alike.

    Args:
        members: The runs of each group.
        measure: The totals of each run's tasks.
        k: The only k of pass^k. By default, each k that all of a group's tasks reach.
        by: A column of `measure.totals` that divides the tasks, such as a bin.

    Returns:
        The values by ascending k, for each group and each value of `by`, or else for None.
    """
    design = pl.DataFrame(list(dict.fromkeys(members)), _MEMBER_SCHEMA, orient="row")
    totals = measure.totals.with_columns(part=pl.col(by) if by else pl.lit(None, pl.Int8))
    cells = _count_cell_trials(design, totals)
    left_out = cells.remove("is_shared").unique(["group", "task_set", "task"])
    left_out_counts = dict(left_out.group_by("group").len().rows())
    language_counts = dict(
        design.unique(["group", "task_set", "language"]).group_by("group").len().rows()
    )
    tasks = _average_cells(_attach_values(cells.filter("is_shared"), measure, k))
    pooled: dict[str, dict[Any, list[PooledValues]]] = defaultdict(lambda: defaultdict(list))
    for (group, part, row_k), strata in (
        _list_strata(tasks).rows_by_key(["group", "part", "k"], named=True).items()
    ):
        pooled[group][part].append(
            PooledValues(
                row_k,
                measure.is_bounded,
                list(map(_build_stratum, strata)),
                sum(row["simulation_count"] for row in strata),
                any(row["is_unequal"] for row in strata),
                sum(row["language_count"] for row in strata) == language_counts[group],
                left_out_counts.get(group, 0),
            )
        )
    return pooled


def _count_cell_trials(design: pl.DataFrame, totals: pl.DataFrame) -> pl.DataFrame:
    """Return one row per cell, term and task. `is_shared` marks the tasks that can be pooled."""
    stratum, task = ["group", "task_set", "language"], ["group", "task_set", "language", "task"]
    has_one_version = pl.col("grading_hash").drop_nulls().n_unique().over(*task, "run_language") < 2
    return (
        design.with_columns(
            cell_count=pl.struct("cell", "term").n_unique().over(stratum),
            is_paired=pl.col("term").max().over("group") > 0,
        )
        .join(totals, "run", maintain_order="left_right")
        .with_columns(is_alike=has_one_version & (pl.col("graded_as_task") | ~pl.col("is_paired")))
        .group_by(*task, "part", "cell", "term", maintain_order=True)
        .agg(
            pl.col("total", "n_trials").sum(),
            pl.col("cell_count").first(),
            pl.col("is_alike").all(),
        )
        .with_columns(
            is_shared=((pl.len() == pl.col("cell_count")) & pl.col("is_alike").all()).over(
                *task, "part"
            ),
            is_unequal=pl.col("n_trials").n_unique().over(*task, "cell") > 1,
        )
    )


def _attach_values(cells: pl.DataFrame, measure: Measure, k: int | None) -> pl.DataFrame:
    if not measure.is_score:
        return cells.with_columns(k=1, score=pl.col("total") / pl.col("n_trials"))
    cells = cells.with_columns(
        n_passed=pl.col("total").cast(pl.Int64), max_k=pl.col("n_trials").min().over("group")
    )
    return attach_pass_hat_k(cells, k).filter(pl.col("k") <= pl.col("max_k"))


def _average_cells(cells: pl.DataFrame) -> pl.DataFrame:
    """Return one `score` per term and task. Their mean is the mean of the languages' means.

    A task's score is its contribution to that mean, and so its plain mean over the languages if
    they all have the same tasks.
    """
    term = ["group", "part", "k", "task_set", "term"]
    score = pl.col("score")
    languages = cells.group_by(*term, "language", "task", maintain_order=True).agg(
        score.mean(),
        pl.col("is_unequal").any(),
        simulation_count=pl.col("n_trials").sum(),
        variance_factor=(1 / pl.col("n_trials")).mean() / pl.len(),
    )
    weight = 1 / (pl.len().over(*term, "language") * pl.col("language_count"))
    return (
        languages.with_columns(language_count=pl.col("language").n_unique().over(term))
        .with_columns(
            mean=(weight * score).sum().over(term),
            deviation=weight * (score - score.mean().over(*term, "language")),
        )
        .group_by(*term, "task", maintain_order=True)
        .agg(
            pl.col("score", "mean", "language_count").first(),
            pl.col("deviation", "simulation_count").sum(),
            pl.col("is_unequal").any(),
            variance_factor=pl.col("variance_factor").mean() / pl.len(),
        )
        .with_columns(
            score=pl.when(language_count=1)
            .then(score)
            .otherwise(pl.col("mean") + pl.len().over(term) * pl.col("deviation"))
        )
    )


def _list_strata(tasks: pl.DataFrame) -> pl.DataFrame:
    stratum = ["group", "part", "k", "task_set"]
    return (
        tasks.with_columns(
            pl.col("is_unequal")
            | (pl.col("variance_factor").round(_DECIMALS).n_unique().over(*stratum, "task") > 1)
        )
        .sort(*stratum, "term", "task")
        .group_by(stratum, maintain_order=True)
        .agg(
            "score",
            "variance_factor",
            pl.col("task").filter(term=0),
            pl.col("simulation_count").sum(),
            pl.col("is_unequal").any(),
            pl.col("language_count").first(),
        )
    )


def _build_stratum(row: dict[str, Any]) -> Stratum:
    values, factors = (
        np.reshape(row[n], (-1, len(row["task"]))) for n in ("score", "variance_factor")
    )
    return Stratum(row["task_set"], row["task"], values, 1 / factors.mean(1), row["language_count"])
