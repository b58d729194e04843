"""Decode the reviews of `tau2 review`, including replies that tau2 failed to parse."""

import json
from pathlib import Path

import msgspec
from msgspec import Struct

from taulens.readers.python_json import decode_json
from taulens.readers.records import Review, ReviewError

_PARSE_FAILURE_PREFIX = "Failed to parse LLM response"


class _ReviewEntry(Struct):
    simulation_id: str | int
    review: Review | None = None


class ReviewFile(Struct):
    mode: str
    reviews: list[_ReviewEntry]


class _Reply(Struct):
    errors: list[ReviewError]
    summary: str | None = None


def parse_review_file(content: bytes, path: Path) -> ReviewFile:
    """Decode a standalone review file. `path` is for error messages."""
    return decode_json(content, ReviewFile, path)


def recover_review(review: Review) -> Review | None:
    """Return the reviewing model's verdict, or None if the review failed.

    tau2 stores a failed review with every flag false, which is the same as a clean review. Its
    user-only review also fails on every critical error, but stores the model's reply.
    """
    errors = review.errors or []
    failures = [
        e.reasoning for e in errors if e.reasoning and e.reasoning.startswith(_PARSE_FAILURE_PREFIX)
    ]
    if failures:
        return _parse_reply(failures[0].partition("Response: ")[2])
    return review if review.summary or errors or review.cost is not None else None


def _parse_reply(reply: str) -> Review | None:
    try:
        value, _ = json.JSONDecoder().raw_decode(reply, reply.index("{"))
        # Encoding replaces lone surrogates, which the tables cannot store.
        text = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        parsed = msgspec.json.decode(text, type=_Reply, strict=False)
    except ValueError, RecursionError:
        return None
    return Review(summary=parsed.summary, errors=parsed.errors)
