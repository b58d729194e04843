"""Plan a review, and get its replies from an endpoint or through a batch."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from taulens.core.errors import InputError
from taulens.core.executors import DaemonThreadExecutor
from taulens.core.formatting import escape_control_characters, format_count
from taulens.core.notes import Note, warn_note
from taulens.detection.simulations import select_user_simulations
from taulens.review.batches import check_batch_output, iter_batch_reviews, write_batch_file
from taulens.review.dispatch import Dispatcher
from taulens.review.endpoint import Endpoint, check_endpoint
from taulens.review.prompts import iter_prompts
from taulens.review.sampling import draw_sample
from taulens.review.store import ReviewStore
from taulens.study.llm_reviews import LlmReviews
from taulens.study.scores import TASK_KEY
from taulens.study.study import Study
from taulens.study.tables import RECORD_KEY, SIMULATION_KEY

_OUTPUT_LIMIT_KEYS = ("max_completion_tokens", "max_tokens")
_DEFAULT_MAX_OUTPUT_TOKENS = 8_000
"""Enough for a reasoning model, whose hidden tokens count toward it."""


@dataclass
class ReviewPlan:
    study: Study
    store: ReviewStore
    population: pl.DataFrame

    @classmethod
    def from_study(cls, study: Study, out: Path, model: str | None) -> ReviewPlan:
        scenarios = study.tasks.filter(pl.col("instructions") != "")
        population = (
            select_user_simulations(study)
            .filter(pl.col("n_messages") > 0)
            .join(scenarios, TASK_KEY, "semi", maintain_order="left")
        )
        if population.is_empty():
            raise InputError(
                "Nothing to review: no run has the messages and scenario of a simulated user."
            )
        return cls(study, ReviewStore(study, out, model), population)

    def draw_samples(self, factors: Sequence[str], size: int, seed: int) -> None:
        sample = draw_sample(self.study, self.population, factors, size, seed)
        self.store.set_samples(sample, is_task_subset=self.study.all_task_tables is not None)

    def list_members(self) -> pl.DataFrame:
        """Return the keys of the sampled simulations, taking from each sample in turn."""
        members = LlmReviews({self.store.path: self.store.content}).members
        order = pl.int_range(pl.len()).over("sample")
        origins = self.study.tables.origins.filter("kept")
        return (
            members.sort(order, "sample")
            .select(RECORD_KEY)
            .join(origins, RECORD_KEY, maintain_order="left")
        )

    def estimate_pending_tokens(self) -> pl.DataFrame:
        """Return the keys that have no valid review, each with its `estimated_tokens`."""
        pending = self.store.select_pending(self.list_members())
        tokens = [prompt.estimate_input_tokens() for prompt in iter_prompts(self.study, pending)]
        return pending.with_columns(estimated_tokens=pl.Series(tokens, dtype=pl.Int64))

    def write_requests(self, path: Path, parameters: Mapping[str, Any]) -> None:
        check_batch_output(path)
        prompts = iter_prompts(self.study, self.store.select_pending(self.list_members()))
        write_batch_file(path, prompts, self.store.content.model, _add_output_limit(parameters))
        self.store.save_file()

    def read_replies(self, path: Path) -> None:
        # A reply outside the sample is kept too, as a larger sample would otherwise pay for it.
        origins = self.study.tables.origins.filter("kept").join(
            self.population, SIMULATION_KEY, "semi"
        )
        keys = pl.concat([self.list_members(), origins], how="diagonal").unique(
            RECORD_KEY, maintain_order=True
        )
        for review in iter_batch_reviews(
            path, iter_prompts(self.study, keys), self.store.content.model
        ):
            self.store.add_review(review)
        self.store.save_file()

    def send_requests(
        self,
        endpoint: Endpoint,
        parameters: Mapping[str, Any],
        concurrency: int,
        budget: int | None,
    ) -> None:
        check_endpoint(endpoint)
        parameters, pending = _add_output_limit(parameters), self.estimate_pending_tokens()
        limits = (parameters.get(key) for key in _OUTPUT_LIMIT_KEYS)
        max_output_tokens = next((limit for limit in limits if type(limit) is int), None)
        if budget is not None and max_output_tokens is None:
            raise InputError("A `budget` needs an integer max_completion_tokens or max_tokens.")
        model = self.store.content.model
        announcement = (
            f"Sending {format_count(pending.height, 'request')} to {model}, with about "
            f"{pending['estimated_tokens'].sum():,} input tokens."
        )
        print(escape_control_characters(announcement), file=sys.stderr)
        self.store.save_file()  # An unwritable file must be found before anything is paid for.
        dispatcher = Dispatcher(
            endpoint,
            self.study.store.executor or DaemonThreadExecutor(),
            self.store,
            parameters,
            max_output_tokens or 0,
            concurrency,
            budget,
        )
        if not dispatcher.send_prompts(iter_prompts(self.study, pending), pending.height):
            message = (
                f"The review stopped after {dispatcher.used_tokens:,} tokens, as the next request "
                f"and its longest reply, {max_output_tokens:,} tokens, could exceed the `budget` "
                f"of {budget:,}. "
                + ("Run it again to continue." if dispatcher.used_tokens else "Raise it.")
            )
            warn_note(Note("review-budget", message))

    def build_reviewed_study(self) -> Study:
        reviews = LlmReviews({self.store.path.absolute(): self.store.content})
        return replace(self.study, annotations=replace(self.study.annotations, llm_reviews=reviews))


def _add_output_limit(parameters: Mapping[str, Any]) -> dict[str, Any]:
    if parameters.keys() & {"model", "messages", "stream", "n"}:
        raise InputError("`parameters` cannot set model, messages, stream or n.")
    has_limit = any(key in parameters for key in _OUTPUT_LIMIT_KEYS)
    return {
        **({} if has_limit else {_OUTPUT_LIMIT_KEYS[0]: _DEFAULT_MAX_OUTPUT_TOKENS}),
        **parameters,
    }
