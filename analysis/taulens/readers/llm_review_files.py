"""The format of the file that `taulens review` writes. A change to it needs a new version."""

from pathlib import Path

from msgspec import Struct

from taulens.readers.versioned_files import read_versioned_file

REVIEW_FORMAT = "taulens-review"
REVIEW_VERSION = 1


class ReviewedError(Struct, gc=False):
    turn: int
    quote: str
    kind: str
    severity: str
    explanation: str = ""


class ConversationReview(Struct, kw_only=True):
    sha256: str
    position: int
    simulation_id: str
    failure: str | None = None
    """Why the conversation is not assessed."""
    errors: list[ReviewedError] = []
    n_rejected: int = 0
    """The findings that are invalid, or whose quote is not in their turn."""
    responsible: str | None = None
    """Who caused its failure: agent, user or task."""
    analysis: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0


class ReviewSample(Struct):
    """A sample in which each conversation of the runs had the same probability."""

    run_hashes: list[str]
    population_size: int
    task_ids: list[str] | None
    """The tasks of the population, if a filter selected only some."""
    members: list[tuple[str, int]]
    """The run's hash and the position of each sampled simulation."""


class LlmReviewFile(Struct):
    format: str
    version: int
    model: str
    prompt_version: int
    samples: list[ReviewSample]
    reviews: list[ConversationReview]
    """Also those of earlier samples, which no estimate uses."""


def read_llm_review_file(path: Path) -> LlmReviewFile:
    return read_versioned_file(path, LlmReviewFile, REVIEW_FORMAT, REVIEW_VERSION)
