"""Recomputed scores compared with those in the τ²-bench paper."""

import polars as pl

from taulens.analyses.run_context import select_factors
from taulens.analyses.scores.results import PUBLISHED_RESULT
from taulens.analyses.scores.summary import summary
from taulens.core.notes import Note
from taulens.core.results import concatenate_notes
from taulens.core.validation import validate_arguments
from taulens.study.paper_runs import match_paper_runs
from taulens.study.study import Study

_ROUNDING_TOLERANCE = 0.005 + 1e-9
_NO_MATCH = Note("no-paper-run", "No run has the paper's settings. Try `taulens fetch paper`.")


@validate_arguments
def published(study: Study) -> pl.DataFrame:
    """Compare recomputed scores with those of arXiv 2506.07982.

    Args:
        study: The runs to analyze. Only those with the paper's agent, user model, domain, mode,
            task count and trial count are compared.

    Returns:
        One row per such run and published k. `agrees` is whether `estimate` rounds to
        `published`. If no run matches, the frame is empty and a warning is issued.
    """
    matches = match_paper_runs(study)
    other_file_note = pl.when(~pl.col("papers_file")).then(
        pl.lit("Not the paper's own file: a difference is to be expected.")
    )
    return (
        summary(study)
        .join(matches, on=["run", "k"], maintain_order="left")
        .with_columns(
            agrees=(pl.col("estimate") - pl.col("published")).abs() <= _ROUNDING_TOLERANCE,
            notes=concatenate_notes(other_file_note, "notes"),
        )
        .pipe(PUBLISHED_RESULT.finalize, notes=[_NO_MATCH] if matches.is_empty() else [])
        .pipe(PUBLISHED_RESULT.attach_factors, select_factors(study))
    )
