"""The review file while a review is in progress."""

from pathlib import Path

import msgspec
import polars as pl

from taulens.core.errors import InputError
from taulens.readers.llm_review_files import (
    REVIEW_FORMAT,
    REVIEW_VERSION,
    ConversationReview,
    LlmReviewFile,
    ReviewSample,
    read_llm_review_file,
)
from taulens.readers.secrets import Redactor, collect_strings
from taulens.review.prompts import PROMPT_VERSION
from taulens.study.output_files import check_output_file, write_output_file
from taulens.study.study import Study
from taulens.study.tables import RECORD_KEY


class ReviewStore:
    """Keeps every reply that the file has, also those outside the current sample."""

    def __init__(self, study: Study, path: Path, model: str | None) -> None:
        check_output_file(study, path, REVIEW_FORMAT, study.annotations.llm_reviews.files)
        self.path = path
        self.content = LlmReviewFile(
            REVIEW_FORMAT, REVIEW_VERSION, model or "", PROMPT_VERSION, [], []
        )
        if path.exists():
            self.content = read_llm_review_file(path)
        has_replies = any(review.failure is None for review in self.content.reviews)
        if model and not has_replies:
            self.content.model, self.content.prompt_version = model, PROMPT_VERSION
        stored = self.content.model, self.content.prompt_version
        if stored != (model or self.content.model, PROMPT_VERSION):
            raise InputError(
                f"{path} holds reviews by {stored[0]} with version {stored[1]} of the prompt. Pass "
                "another `out` (--out), so that they are not mixed."
            )
        self._reviews = {(r.sha256, r.position): r for r in self.content.reviews}

    def set_samples(self, rows: pl.DataFrame, *, is_task_subset: bool) -> None:
        """Replace the samples of the runs in `rows`, a result of `draw_sample`.

        Raises:
            InputError: Reviews in use would lose their sample, as `rows` has fewer runs or tasks.
        """
        run_keys, task_ids = set(rows["sha256"]), set(rows["task_id"])
        replaced = [s for s in self.content.samples if not run_keys.isdisjoint(s.run_hashes)]
        for old in filter(self._list_assessed_members, replaced):
            has_fewer_tasks = is_task_subset and not (
                old.task_ids and task_ids >= set(old.task_ids)
            )
            if has_fewer_tasks or not run_keys >= set(old.run_hashes):
                raise InputError(
                    f"{self.path} holds a review of more runs or tasks, which this one would "
                    "replace. Pass another `out` (--out), or the earlier paths and filters."
                )
        samples = [sample for sample in self.content.samples if sample not in replaced]
        for group in rows.partition_by("group"):
            sample = ReviewSample(
                group["sha256"].unique().sort().to_list(),
                group.height,
                group["task_id"].unique().sort().to_list() if is_task_subset else None,
                group.filter("is_sampled").select(RECORD_KEY).rows(),
            )
            # Two random samples of one population form a larger one, so no review goes unused.
            for old in replaced:
                if (old.run_hashes, old.task_ids) == (sample.run_hashes, sample.task_ids):
                    members = [*sample.members, *self._list_assessed_members(old)]
                    sample.members = list(dict.fromkeys(members))
            samples.append(sample)
        self.content.samples = samples

    def _list_assessed_members(self, sample: ReviewSample) -> list[tuple[str, int]]:
        return list(filter(self._is_assessed, sample.members))

    def _is_assessed(self, key: tuple[str, int]) -> bool:
        return key in self._reviews and self._reviews[key].failure is None

    def select_pending(self, keys: pl.DataFrame) -> pl.DataFrame:
        is_assessed = list(map(self._is_assessed, keys.select(RECORD_KEY).rows()))
        return keys.filter(~pl.Series(is_assessed, dtype=pl.Boolean))

    def add_review(self, review: ConversationReview, *, is_new_request: bool = False) -> None:
        """Store `review` unless there is a valid one. A new request adds to the tokens used."""
        key = review.sha256, review.position
        if self._is_assessed(key):
            return
        if is_new_request and (previous := self._reviews.get(key)):
            review.input_tokens += previous.input_tokens
            review.output_tokens += previous.output_tokens
        redactor, encoded = Redactor(), msgspec.to_builtins(review)
        if redactor.scan_texts(collect_strings(encoded, set())):  # A reply is untrusted text too.
            review = msgspec.convert(redactor.redact(encoded), ConversationReview)
        self._reviews[key] = review

    def save_file(self) -> None:
        self.content.reviews = [self._reviews[key] for key in sorted(self._reviews)]
        write_output_file(self.path, self.content)
