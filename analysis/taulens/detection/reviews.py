"""The detector that reports the errors in the reviews of `tau2 review`."""

import polars as pl

from taulens.core.notes import join_notes
from taulens.detection.detector import KIND_SEPARATOR, RUN_NOTES_SCHEMA, Detector, DetectorOutput
from taulens.detection.matching import describe_unmatched_ids, match_simulations
from taulens.detection.simulations import select_user_simulations
from taulens.grading.user_errors import SEVERITIES, UNDIRECTED_CRITICAL
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_SOURCE_NOTE = "Reviewed by a model, with tau2 review."


def detect_reviewed_errors(study: Study) -> DetectorOutput:
    simulation_keys = select_user_simulations(study).select(SIMULATION_KEY)
    reviews = _select_reviews(study, simulation_keys).with_columns(rater=pl.lit("review"))
    valid_reviews = reviews.filter("valid")
    null = pl.lit(None, pl.String)
    return DetectorOutput(
        valid_reviews.select(*SIMULATION_KEY, "rater", labeller=null, kind=null),
        _extract_user_errors(valid_reviews),
        _build_run_notes(reviews),
        describe_unmatched_ids(study.annotations.reviews, simulation_keys),
    )


def _select_reviews(study: Study, simulation_keys: pl.DataFrame) -> pl.DataFrame:
    """Select one review per simulation, preferring a valid one, and then a full one."""
    embedded = study.sql("from reviews").drop("task_id").join(simulation_keys, on=SIMULATION_KEY)
    standalone = match_simulations(study.annotations.reviews, simulation_keys)
    return (
        pl.concat([embedded, standalone.select(embedded.columns)])
        .sort(~pl.col("valid"), "scope", maintain_order=True)
        .unique(SIMULATION_KEY, keep="first", maintain_order=True)
    )


def _extract_user_errors(reviews: pl.DataFrame) -> pl.DataFrame:
    # A review that sets `user_error` and lists no error still states whether one was critical.
    flag_severity = (
        pl.when("critical_user_error").then(pl.lit(UNDIRECTED_CRITICAL)).otherwise(pl.lit("minor"))
    )
    return (
        reviews.filter("user_error")
        .with_columns(pl.col("errors").list.filter(pl.element().struct.field("source") == "user"))
        .explode("errors", empty_as_null=True)
        .unnest("errors")
        .select(
            *SIMULATION_KEY,
            "rater",
            kind=pl.col("tags").list.join(KIND_SEPARATOR).replace("", None).fill_null("other"),
            severity=pl.when(pl.col("source").is_null())
            .then(flag_severity)
            .when(pl.col("severity").is_in([*SEVERITIES, UNDIRECTED_CRITICAL]))
            .then("severity"),
            turn="turn",
            evidence=pl.coalesce("reasoning", "summary"),
        )
    )


def _build_run_notes(reviews: pl.DataFrame) -> pl.DataFrame:
    counts = reviews.group_by("run").agg((~pl.col("valid")).sum(), pl.col("recovered").sum())
    rows = []
    for run, failed_count, recovered_count in counts.rows():
        count_note = join_notes(
            failed_count and f"Failed reviews, counted as not assessed: {failed_count:,}.",
            recovered_count
            and f"Verdicts recovered from replies that tau2 rejected: {recovered_count:,}.",
        )
        rows.append((run, _SOURCE_NOTE, count_note))
    return pl.DataFrame(rows, RUN_NOTES_SCHEMA, orient="row")


REVIEW_DETECTOR = Detector("review", detect_reviewed_errors, finding_prefix="Reviews find")
