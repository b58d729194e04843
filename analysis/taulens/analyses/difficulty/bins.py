"""Estimate pass^k within bins of a task feature."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from numbers import Real

import polars as pl

from taulens.analyses.difficulty.features import compute_feature_values
from taulens.analyses.difficulty.group_bins import Bins, estimate_group_bins
from taulens.analyses.difficulty.results import DIFFICULTY_RESULT, TRANSFER_BIN, UNKNOWN_BIN
from taulens.analyses.run_context import build_run_context
from taulens.core.errors import InputError
from taulens.core.filesystem import StrPath
from taulens.core.validation import validate_arguments
from taulens.study.factors import GroupBy
from taulens.study.feature_files import FeatureSource
from taulens.study.scores import (
    TASK_KEY,
    InfraErrors,
    estimate_mean_score,
    select_common_k,
    task_scores,
)
from taulens.study.study import Study
from taulens.study.task_features import normalize_feature_name


@validate_arguments
def difficulty(
    study: Study,
    *,
    by: str = "user_actions",
    k: int | None = None,
    edges: Sequence[float] = (),
    features: FeatureSource | None = None,
    splits: StrPath | None = None,
    group_by: GroupBy = None,
    metric: str | None = None,
    infra_errors: InfraErrors = "fail",
) -> pl.DataFrame:
    """Estimate pass^k among the tasks that share a value of one feature.

    For the five counts, tasks whose only gold action is a transfer to a human form the bin
    `transfer`, because they test a decision rather than a short sequence of actions.

    Args:
        study: The runs to analyze.
        by: A count (`user_actions`, `all_actions`, `agent_actions`, `writes` or `issues`),
            `intent`, `persona`, `split`, or a column of `features`.
        k: The only k to report. By default, every k that all of a run's tasks reach.
        edges: Merges numeric values into ranges. Each edge is the lowest value of a bin.
        features: A frame or a CSV file with `task_id`, the column `by`, and optionally `domain`
            or `run`.
        splits: For `by="split"`, the domain's `split_tasks.json`.
        group_by: Factors whose equal values pool runs, as in `summary`.
        metric: A number per simulation to use in place of pass^k, as in `summary`.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per run or group, bin and k. Tasks without a value are in the bin `unknown`.

    Examples:
        >>> tl.difficulty(study.filter(domain="broadband"), by="user_actions", edges=[1, 3, 6])
    """
    if k is not None and k < 1:
        raise InputError(f"`k` must be at least 1; got {k}.")
    edges = _validate_edges(edges)
    if features is None:
        by = normalize_feature_name(by)
    values = compute_feature_values(study, by, features=features, splits=splits)
    tasks, bin_names = _assign_bins(values.tasks, edges)
    # Each edge starts a bin, which is reported even if empty. `unknown` follows the last one.
    required_bins = bin_names[-len(edges) - 1 : -1]
    if group_by or metric:
        bins = Bins(by, tasks, bin_names, required_bins, values.unknown_note.message)
        return estimate_group_bins(study, bins, group_by, metric, k and int(k), infra_errors)
    scores = select_common_k(task_scores(study, infra_errors=infra_errors), ["run"])
    if k is not None:
        scores = scores.filter(k=k)
    scores = scores.join(tasks, on=TASK_KEY, maintain_order="left")
    estimates = (
        _build_bin_grid(scores, study, required_bins)
        .join(estimate_mean_score(scores, ["run", "bin"]), on=["run", "bin", "k"], how="left")
        .with_columns(
            bin_order=pl.col("bin").cast(pl.Enum(bin_names)).to_physical(),
            notes=pl.when(bin=UNKNOWN_BIN).then(pl.lit(values.unknown_note.message)),
        )
        .sort("bin_order", "k")
    )
    context = build_run_context(study, infra_errors, note_k_limits=True)
    context = context._replace(frame=context.frame.with_columns(by=pl.lit(by)))
    return DIFFICULTY_RESULT.finalize(estimates, context, keep_empty=True).with_columns(
        pl.col("k").fill_null(k or 1), pl.col("n_tasks").fill_null(0)
    )


def _validate_edges(edges: Sequence[float] | None) -> list[float]:
    try:
        numbers = [] if edges is None else list(edges)
    except TypeError:
        numbers = None
    if numbers is None or not all(isinstance(number, Real) for number in numbers):
        raise InputError(f"`edges` must be a sequence of numbers; got {edges!r}.")
    if not all(low < high for low, high in pairwise(numbers)):
        formatted = ", ".join(map(_format_value, numbers))
        raise InputError(f"`edges` must be strictly increasing; got [{formatted}].")
    return numbers


def _build_bin_grid(scores: pl.DataFrame, study: Study, required_bins: list[str]) -> pl.DataFrame:
    """List every bin of each run's domain, so that a bin without tasks has a null row."""
    observed = scores.join(study.runs.select("run", "domain"), on="run")
    required = pl.DataFrame({"bin": required_bins}, {"bin": pl.String})
    bins = pl.concat(
        [
            observed.select("domain", "bin"),
            observed.select("domain").unique().join(required, how="cross"),
        ]
    )
    return (
        observed.select("run", "domain", "k")
        .unique()
        .join(bins.unique(), on="domain")
        .select("run", "bin", "k")
    )


def _assign_bins(tasks: pl.DataFrame, edges: Sequence[float]) -> tuple[pl.DataFrame, list[str]]:
    """Return each task's `bin`, and the names of all bins in ascending order."""
    values = tasks.filter(~pl.col("is_transfer"))["value"].drop_nulls().unique().sort()
    if edges:
        names = _format_ranges(values, edges)
        labels = [names[bisect_right(edges, value)] for value in values]
    else:
        names = labels = [_format_value(value) for value in values]
    bins_by_value = pl.DataFrame({"value": values, "bin": pl.Series(labels, dtype=pl.String)})
    binned = tasks.join(bins_by_value, on="value", how="left").select(
        *TASK_KEY,
        bin=pl.when("is_transfer")
        .then(pl.lit(TRANSFER_BIN))
        .otherwise(pl.col("bin").fill_null(UNKNOWN_BIN)),
    )
    return binned, list(dict.fromkeys([TRANSFER_BIN, *names, UNKNOWN_BIN]))


def _format_value(value: object) -> str:
    if value == UNKNOWN_BIN:  # Quoted, to keep it apart from the tasks that have no value.
        return repr(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _format_ranges(values: pl.Series, edges: Sequence[float]) -> list[str]:
    """Name the `len(edges) + 1` ranges that `edges` delimit."""
    if not values.dtype.is_numeric():
        is_text = values.cast(pl.String).cast(pl.Float64, strict=False).is_null()
        example = values.filter(is_text).first() or values.first()
        raise InputError(f"`edges` requires a numeric feature; got values such as {example!r}.")
    are_integers = all(float(number).is_integer() for number in (*values, *edges))

    def format_closed_range(low: float, high: float) -> str:
        if not are_integers:
            return f"{_format_value(low)} to <{_format_value(high)}"
        if high - low == 1:
            return _format_value(low)
        return f"{_format_value(low)}-{_format_value(high - 1)}"

    closed_ranges = (format_closed_range(low, high) for low, high in pairwise(edges))
    return [f"<{_format_value(edges[0])}", *closed_ranges, f"{_format_value(edges[-1])}+"]
