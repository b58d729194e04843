"""Validate a model's reply, and keep only the findings that quote their turn."""

import re
import unicodedata
from typing import Any

import msgspec
from msgspec import Struct

from taulens.grading.user_errors import KINDS, RESPONSIBLE_PARTIES, SEVERITIES, UNDIRECTED_CRITICAL
from taulens.readers.llm_review_files import ConversationReview, ReviewedError
from taulens.review.prompts import Prompt

_WRAPPED_JSON = re.compile(r"(?s)\s*(?:<think>.*?</think>\s*)?(?:```(?:json)?(.*)```\s*|(.*))")
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_MAX_TEXT_LENGTH = 1_000


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct):
    choices: list[_Choice]


class _Usage(Struct):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Reply(Struct):
    errors: list[ReviewedError]
    responsible: str | None = None
    analysis: str | None = None


def build_failed_review(prompt: Prompt, reason: str) -> ConversationReview:
    sha256, position = prompt.key
    return ConversationReview(
        sha256=sha256, position=position, simulation_id=prompt.simulation_id, failure=reason
    )


def parse_completion(prompt: Prompt, body: Any) -> ConversationReview:
    """Return the review in the chat completion `body`, with a `failure` if it has no valid one."""
    review = build_failed_review(prompt, "the reply is malformed")
    try:
        usage = msgspec.convert(body["usage"], _Usage, strict=False)
        review.input_tokens, review.output_tokens = usage.prompt_tokens, usage.completion_tokens
    except KeyError, TypeError, msgspec.ValidationError:
        pass  # Some servers report no usage.
    try:
        [choice] = msgspec.convert(body, _Completion).choices
        if choice.message.refusal or choice.finish_reason == "content_filter":
            review.failure = "the model refused"
        elif choice.finish_reason == "length":
            review.failure = "the reply reached its limit, max_completion_tokens"
        else:
            match = _WRAPPED_JSON.fullmatch(choice.message.content or "")
            text = (match[1] or match[2] or "") if match else ""
            _apply_reply(review, msgspec.json.decode(text, type=_Reply, strict=False), prompt)
    except ValueError, RecursionError:
        pass
    return review


def _apply_reply(review: ConversationReview, reply: _Reply, prompt: Prompt) -> None:
    severities = (*SEVERITIES, UNDIRECTED_CRITICAL)
    if any(e.kind not in KINDS or e.severity not in severities for e in reply.errors):
        review.failure, review.n_rejected = (
            "a finding's kind or severity is unknown",
            len(reply.errors),
        )
        return
    errors = [error for error in reply.errors if _is_quoted(error, prompt)]
    review.n_rejected = len(reply.errors) - len(errors)
    if reply.errors and not errors:  # The model did not find it clean.
        review.failure = "no finding quotes its turn"
        return
    for error in errors:
        error.quote = error.quote[:_MAX_TEXT_LENGTH]
        error.explanation = error.explanation[:_MAX_TEXT_LENGTH]
    review.failure, review.errors = None, errors
    review.analysis = reply.analysis and reply.analysis[:_MAX_TEXT_LENGTH]
    is_supported = bool(errors) or reply.responsible != "user"
    if prompt.has_failed and reply.responsible in RESPONSIBLE_PARTIES and is_supported:
        review.responsible = reply.responsible


def _is_quoted(error: ReviewedError, prompt: Prompt) -> bool:
    quote = _normalize_text(error.quote)
    is_substantial = any(map(str.isalnum, quote))
    return is_substantial and quote in _normalize_text(prompt.user_turns.get(error.turn, ""))


def _normalize_text(text: str) -> str:
    """Ignore case, spacing and the style of quotation marks and dashes, which models retype."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).casefold().split())
