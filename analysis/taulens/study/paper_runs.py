"""Recognize the runs that have the settings, or are the files, of the τ²-bench paper."""

import polars as pl

from taulens.grading import paper
from taulens.grading.claims import normalize_model_name
from taulens.grading.releases import get_base_task_hashes
from taulens.readers.paper_runs import compute_blob_id
from taulens.study.study import Study

_TRIAL_COUNT = 4
_USER_MODEL = "gpt-4.1"
_SCORE_SCHEMA = {
    "agent": pl.String,
    "domain": pl.String,
    "mode": pl.String,
    "n_planned": pl.Int64,
    "k": pl.Int64,
    "published": pl.Float64,
}


def match_paper_runs(study: Study) -> pl.DataFrame:
    """Return the published scores of each run that has the paper's settings.

    Returns:
        One row per `run` and `k`, with `published` and `papers_file`.
    """
    user = pl.col("user").replace("", None).fill_null(_USER_MODEL)
    matches = (
        study.runs.filter(num_trials=_TRIAL_COUNT)
        .remove(major_version=2)
        .filter(_normalize_model_names(user) == normalize_model_name(_USER_MODEL))
        .with_columns(agent=_normalize_model_names(pl.col("agent")))
        .join(_build_published_scores(), on=["agent", "domain", "mode", "n_planned"])
    )
    paper_hashes = [key for key in matches["sha256"].unique() if _is_paper_file(study, key)]
    return matches.select("run", "k", "published", papers_file=pl.col("sha256").is_in(paper_hashes))


def _normalize_model_names(names: pl.Expr) -> pl.Expr:
    return names.map_elements(normalize_model_name, pl.String)


def _build_published_scores() -> pl.DataFrame:
    rows = []
    for (agent, domain, mode), scores in paper.SCORES.items():
        planned_count = _TRIAL_COUNT * len(get_base_task_hashes(domain))
        settings = (normalize_model_name(agent), domain, mode, planned_count)
        rows += [(*settings, k, score) for k, score in enumerate(scores, 1)]
    return pl.DataFrame(rows, _SCORE_SCHEMA, orient="row")


def _is_paper_file(study: Study, run_hash: str) -> bool:
    return compute_blob_id(study.store.sources[run_hash].files[0]) in paper.FILES.values()
