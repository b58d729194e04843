"""The files of `taulens review` in a study, joined with its simulations."""

from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import polars as pl

from taulens.core.errors import InputError
from taulens.core.notes import Note, warn_note
from taulens.core.struct_frames import build_frame
from taulens.readers.llm_review_files import (
    ConversationReview,
    LlmReviewFile,
    ReviewSample,
    read_llm_review_file,
)
from taulens.study.tables import RECORD_KEY

if TYPE_CHECKING:
    from taulens.study.study import Study

_MEMBER_SCHEMA = {
    "sample": pl.Int64,
    "model": pl.String,
    "population_size": pl.Int64,
    "sha256": pl.String,
    "position": pl.Int64,
}


@dataclass(frozen=True, eq=False, repr=False)
class LlmReviews:
    files: dict[Path, LlmReviewFile]

    def __or__(self, other: Self) -> Self:
        return type(self)(self.files | other.files)

    def iter_samples(self) -> Iterator[tuple[LlmReviewFile, ReviewSample]]:
        return ((file, sample) for file in self.files.values() for sample in file.samples)

    @cached_property
    def members(self) -> pl.DataFrame:
        """One row per sampled simulation, with the fields of its review if it has one.

        `weight` is the number of conversations that an assessed one stands for, and else null.
        """
        members = pl.DataFrame(
            [
                (index, file.model, sample.population_size, *key)
                for index, (file, sample) in enumerate(self.iter_samples())
                for key in sample.members
            ],
            _MEMBER_SCHEMA,
            orient="row",
        )
        files = self.files.values()
        models = pl.Series([file.model for file in files for _ in file.reviews], dtype=pl.String)
        reviews = (
            build_frame(ConversationReview, [review for file in files for review in file.reviews])
            .with_columns(model=models, is_assessed=pl.col("failure").is_null())
            .drop("simulation_id")
            .sort("is_assessed", maintain_order=True)
            .unique([*RECORD_KEY, "model"], keep="last")
        )
        is_assessed = pl.col("is_assessed").fill_null(False)
        return members.join(
            reviews, [*RECORD_KEY, "model"], "left", maintain_order="left"
        ).with_columns(
            is_assessed,
            weight=pl.when(is_assessed).then(
                pl.col("population_size") / is_assessed.sum().over("sample")
            ),
        )


def list_narrower_samples(study: Study) -> list[int]:
    """List the samples that were drawn from fewer tasks than their runs have in `study`."""
    origins = study.tables.origins
    return [
        index
        for index, (_, sample) in enumerate(study.annotations.llm_reviews.iter_samples())
        if sample.task_ids is not None
        and not origins.filter(pl.col("sha256").is_in(sample.run_hashes))["task_id"]
        .is_in(sample.task_ids)
        .all()
    ]


def select_llm_reviews(study: Study) -> pl.DataFrame:
    """Return the rows of `LlmReviews.members` that represent `study`, with its keys."""
    origins = study.tables.origins.drop("kept").unique(RECORD_KEY, maintain_order=True)
    members = study.annotations.llm_reviews.members
    members = members.remove(pl.col("sample").is_in(list_narrower_samples(study)))
    return origins.join(members, RECORD_KEY, maintain_order="left_right").unique(
        ["run", "simulation_id", "model"], keep="first", maintain_order=True
    )


def read_llm_reviews(paths: Iterable[Path], run_keys: Set[str]) -> LlmReviews:
    """Read the files, and warn of one that covers none of the runs `run_keys`.

    Raises:
        InputError: Two files have samples of one run, whose weights would not combine.
    """
    files = {path.absolute(): read_llm_review_file(path) for path in paths}
    owners: dict[str, tuple[Path, list[ReviewSample]]] = {}
    for path, file in files.items():
        keys = run_keys & {key for sample in file.samples for key in sample.run_hashes}
        if run_keys and not keys:
            message = (
                f"{path.name} is a review of other runs, or of these before they were changed or "
                "compressed."
            )
            warn_note(Note("unmatched-review", message))
        for key in keys:
            other_path, samples = owners.setdefault(key, (path, file.samples))
            if samples != file.samples:
                raise InputError(
                    f"{other_path.name} and {path.name} review different samples of one run. Pass "
                    "one of them. To compare models, review with the same options and seed."
                )
    return LlmReviews(files)
