"""The detector that reports the errors in the files of `taulens review`."""

from collections import defaultdict
from collections.abc import Collection

import polars as pl

from taulens.core.notes import Note, join_notes
from taulens.detection.detector import RUN_NOTES_SCHEMA, Detector, DetectorOutput
from taulens.study.llm_reviews import list_narrower_samples, select_llm_reviews
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_NARROWER_SAMPLE_NOTE = Note(
    "narrower-review",
    "A review of only some tasks is not used, as it does not represent the others. To use it, pass "
    "the same --where-task or --earned.",
)


def detect_llm_reviewed_errors(study: Study) -> DetectorOutput:
    members = select_llm_reviews(study).rename({"model": "rater"})
    narrower_samples = list_narrower_samples(study)
    assessed = members.filter("is_assessed")
    detections = (
        assessed.select(*SIMULATION_KEY, "rater", "errors")
        .explode("errors", empty_as_null=False)
        .unnest("errors")
        .with_columns(evidence=pl.format('{} "{}"', "explanation", "quote"))
        .drop("explanation", "quote")
    )
    return DetectorOutput(
        assessed.select(
            *SIMULATION_KEY,
            "rater",
            labeller=pl.format("{} (a model)", "rater"),
            kind=pl.lit(None, pl.String),
        ),
        detections,
        _build_run_notes(study, members, narrower_samples),
        [_NARROWER_SAMPLE_NOTE] if narrower_samples else [],
        weights=assessed.group_by(SIMULATION_KEY).agg(pl.col("weight").mean()),
        responsibilities=assessed.select(*SIMULATION_KEY, "rater", "responsible").drop_nulls(),
    )


def _build_run_notes(
    study: Study, members: pl.DataFrame, narrower_samples: Collection[int]
) -> pl.DataFrame:
    labels = dict(study.tables.origins["sha256", "run"].unique(maintain_order=True).rows())
    all_members, notes = study.annotations.llm_reviews.members, defaultdict[str, list[str]](list)
    for index, (file, sample) in enumerate(study.annotations.llm_reviews.iter_samples()):
        if index in narrower_samples:
            continue
        sample_members = all_members.filter(sample=index)
        is_assessed = sample_members["is_assessed"]
        missing_count = int((~is_assessed).sum())
        lines = [
            "Estimated from a random sample." if is_assessed.len() < sample.population_size else "",
            f"Reviewed by {file.model}, a model, whose own errors no interval includes.",
        ]
        if missing_count:
            lines.append(
                f"Sampled but not assessed: {missing_count:,} of {is_assessed.len():,}. The rate "
                "holds only if those are like the rest."
            )
        if unverified_count := sample_members.filter(~is_assessed, pl.col("n_rejected") > 0).height:
            lines.append(
                f"Of those, {unverified_count:,} reported errors that could not be verified, so "
                "the rate may be too low."
            )
        for key in filter(labels.__contains__, sample.run_hashes):
            notes[labels[key]] += lines
    rejections = dict(members.group_by("run").agg(pl.col("n_rejected").sum()).rows())
    rows = [
        (run, join_notes(*lines), _describe_rejections(rejections.get(run)))
        for run, lines in notes.items()
    ]
    return pl.DataFrame(rows, RUN_NOTES_SCHEMA, orient="row")


def _describe_rejections(count: int | None) -> str | None:
    return f"Findings rejected, as invalid or not quoting their turn: {count:,}." if count else None


LLM_REVIEW_DETECTOR = Detector(
    "llm_review",
    detect_llm_reviewed_errors,
    finding_prefix="A model's review finds",
    rater_template="review by {}",
    attributes_failures=True,
)
