"""Send the pending requests within a budget, and save each reply soon after it arrives."""

import sys
import time
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from typing import Any

lazy from tqdm import tqdm

from taulens.core.errors import InputError
from taulens.core.executors import should_show_progress
from taulens.core.futures import iter_completed
from taulens.core.notes import Note, warn_note
from taulens.review.endpoint import Answer, Endpoint, send_request
from taulens.review.prompts import Prompt, build_request_body
from taulens.review.replies import build_failed_review, parse_completion
from taulens.review.store import ReviewStore

_MAX_CONSECUTIVE_FAILURES = 10
_SAVE_INTERVAL_SECONDS = 1.0


@dataclass
class Dispatcher:
    endpoint: Endpoint
    executor: Executor
    store: ReviewStore
    parameters: Mapping[str, Any]
    max_output_tokens: int
    concurrency: int
    budget: int | None
    used_tokens: int = 0
    _failure_count: int = 0
    _first_detail: str = ""
    _stop_reason: str | None = None

    def send_prompts(self, prompts: Iterable[Prompt], prompt_count: int) -> bool:
        """Return whether all were sent, as opposed to the budget ending the review.

        Raises:
            InputError: The requests keep failing. The earlier replies are saved.
        """
        running: dict[Future[Answer], Prompt] = {}
        is_complete, last_save = True, time.monotonic()
        progress = tqdm(
            None, "Reviewing", prompt_count, file=sys.stderr, disable=not should_show_progress()
        )

        def receive_answer() -> None:
            nonlocal last_save
            future = next(iter_completed(running))
            self._record_answer(running.pop(future), future.result())
            progress.update()
            if time.monotonic() - last_save >= _SAVE_INTERVAL_SECONDS:
                self.store.save_file()
                last_save = time.monotonic()

        try:
            for prompt in prompts:
                while running and (
                    len(running) >= self.concurrency
                    or not self._fits_budget([*running.values(), prompt])
                ):
                    receive_answer()
                if self._stop_reason or not self._fits_budget([prompt]):
                    is_complete = False
                    break
                body = build_request_body(prompt, self.store.content.model, self.parameters)
                running[self.executor.submit(send_request, self.endpoint, body)] = prompt
            while running:
                receive_answer()
        finally:
            for future in [f for f in running if f.done() and not f.exception()]:
                self._record_answer(running.pop(future), future.result())
            progress.close()
            self.store.save_file()
            if running:  # After an interrupt.
                message = (
                    "The replies so far are saved. Abandoned requests, which may be billed: "
                    f"{len(running):,}. Run the review again to continue."
                )
                warn_note(Note("review-interrupted", message))
        if self._stop_reason:
            raise InputError(f"The review stopped, as {self._stop_reason}")
        if self._first_detail:
            warn_note(Note("server-error", f"The server's first error: {self._first_detail}"))
        return is_complete

    def _estimate_maximum_tokens(self, prompt: Prompt) -> int:
        return prompt.estimate_input_tokens() + self.max_output_tokens

    def _fits_budget(self, prompts: Iterable[Prompt]) -> bool:
        reserved_tokens = sum(map(self._estimate_maximum_tokens, prompts))
        return self.budget is None or self.used_tokens + reserved_tokens <= self.budget

    def _record_answer(self, prompt: Prompt, answer: Answer) -> None:
        if answer.failure:
            review = build_failed_review(prompt, answer.failure)
        else:
            review = parse_completion(prompt, answer.body)
            reported_tokens = review.input_tokens + review.output_tokens
            self.used_tokens += reported_tokens or self._estimate_maximum_tokens(prompt)
        self._failure_count = self._failure_count + 1 if review.failure else 0
        if answer.is_fatal or self._failure_count >= _MAX_CONSECUTIVE_FAILURES:
            prefix = "" if answer.is_fatal else "ten requests in a row failed. In the last, "
            self._stop_reason = f"{prefix}{review.failure}. {answer.detail}".strip()
        self._first_detail = self._first_detail or answer.detail
        self.store.add_review(review, is_new_request=True)
