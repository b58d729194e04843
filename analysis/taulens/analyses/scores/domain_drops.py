"""The change in each agent's score between a base domain and the others."""

import polars as pl

from taulens.analyses.run_context import COMPARABILITY_COLUMNS, select_factors
from taulens.analyses.scores.results import DOMAIN_DROP_RESULT
from taulens.analyses.scores.summary import summary
from taulens.core.columns import ESTIMATE_NAMES
from taulens.core.errors import InputError
from taulens.core.formatting import format_list
from taulens.core.results import concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.study.scores import InfraErrors
from taulens.study.study import Study

_MATCH_KEYS = ("agent_variant", "k", "scope", *COMPARABILITY_COLUMNS)


@validate_arguments
def domain_drops(
    study: Study, *, base: str | None = None, infra_errors: InfraErrors = "fail"
) -> pl.DataFrame:
    """Compare each default-mode pass^k with the same agent's on a base domain.

    `change` is the score minus that on the base domain. The tasks differ, so it is unpaired, and
    its interval combines the intervals of both scores (MOVER). It is null unless both runs cover
    their whole domain, or the same upstream split, with the same language and grader.

    Args:
        study: The runs to analyze.
        base: The base domain. By default retail or, without a run on it, the first domain.
        infra_errors: Whether infrastructure errors count as failures or are dropped.

    Returns:
        One row per default-mode run and k, with each agent's base domain first.

    Raises:
        InputError: No default-mode run is on the domain `base`.

    Examples:
        >>> tl.domain_drops(study).filter(k=1).select("run", "estimate", "base", "change")
    """
    scores = _attach_scope(summary(study, infra_errors=infra_errors).filter(mode="default"), study)
    base = _resolve_base(base, scores["domain"].unique(maintain_order=True).to_list())
    base_scores = (
        scores.filter(domain=base)
        .drop_nulls("scope")
        .filter(pl.len().over(_MATCH_KEYS) == 1)
        .select(*_MATCH_KEYS, *ESTIMATE_NAMES, "partial")
    )
    estimate, low, high = map(pl.col, ESTIMATE_NAMES)
    base_estimate, base_low, base_high = (pl.col(f"{name}_base") for name in ESTIMATE_NAMES)
    is_other_domain = pl.col("domain") != base
    change = pl.when(is_other_domain).then(estimate - base_estimate)
    return (
        scores.join(base_scores, on=_MATCH_KEYS, how="left", suffix="_base", nulls_equal=True)
        .sort("agent_order", is_other_domain, "run", "k")
        .with_columns(
            base=pl.lit(base),
            change=change,
            change_low=change - ((estimate - low) ** 2 + (base_high - base_estimate) ** 2).sqrt(),
            change_high=change + ((high - estimate) ** 2 + (base_estimate - base_low) ** 2).sqrt(),
            notes=concatenate_notes(
                pl.when(is_other_domain).then(_build_null_reason(base)),
                pl.when("partial_base").then(pl.lit(f"Its run on {base} is partial.")),
                "notes",
            ),
        )
        .pipe(DOMAIN_DROP_RESULT.finalize)
        .pipe(DOMAIN_DROP_RESULT.attach_factors, select_factors(study))
    )


def _attach_scope(scores: pl.DataFrame, study: Study) -> pl.DataFrame:
    """Add `scope`: `all`, an upstream split, or null if the run does not represent its domain."""
    settings = study.runs.select("run", "task_split", "num_trials", *COMPARABILITY_COLUMNS).drop(
        "mode", "language"
    )
    lacks_tasks = pl.col("partial") & (
        pl.col("n_tasks") * pl.col("num_trials") < pl.col("n_planned")
    )
    return scores.join(settings, on="run", maintain_order="left").with_columns(
        scope=pl.when(lacks_tasks | pl.col("outcome_selection").is_not_null())
        .then(None)
        .when("subset")
        .then("task_split")
        .otherwise(pl.lit("all"))
    )


def _resolve_base(base: str | None, domains: list[str]) -> str:
    if base is None:
        return "retail" if "retail" in domains else next(iter(domains), "")
    if base not in domains:
        choices = format_list(domains, 8) or "there is none"
        raise InputError(
            f"`base` must be the domain of a default-mode run ({choices}); got {base!r}."
        )
    return base


def _build_null_reason(base: str) -> pl.Expr:
    no_base_score = (
        f"No change: the agent has no single score on {base} with the same coverage of "
        "tasks, language and grader."
    )
    return (
        pl.when(pl.col("scope").is_null())
        .then(pl.lit("No change: its tasks or trials do not represent the domain."))
        .when(pl.col("estimate_base").is_null())
        .then(pl.lit(no_base_score))
    )
