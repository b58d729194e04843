"""Write requests and read replies in the format of OpenAI's Batch API."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from taulens.core.errors import InputError
from taulens.core.filesystem import write_atomically
from taulens.core.notes import Note, warn_note
from taulens.readers.llm_review_files import ConversationReview
from taulens.readers.python_json import decode_json
from taulens.readers.tables import decode_text, read_bytes
from taulens.review.prompts import Prompt, build_request_body
from taulens.review.replies import build_failed_review, parse_completion

# The limits of one input file, from the API's documentation.
_MAX_REQUESTS = 50_000
_MAX_BYTES = 200_000_000
_REQUEST_PREFIX = b'{"custom_id":"taulens-'


class _Response(Struct):
    status_code: int = 200
    body: Any = None


class _BatchLine(Struct):
    custom_id: str
    response: _Response | None = None
    method: str | None = None
    """Only a request has it."""


def check_batch_output(path: Path) -> None:
    """Raise if `path` exists and is not a file of earlier requests, which can be written again."""
    if not path.exists():
        return
    first_line = read_bytes(path).partition(b"\n")[0] if path.is_file() else b"directory"
    if first_line and not (first_line.startswith(_REQUEST_PREFIX) and b'"method":' in first_line):
        raise InputError(f"{path} exists and holds no requests. Pass another `write_batch`.")


def write_batch_file(
    path: Path, prompts: Iterable[Prompt], model: str, parameters: Mapping[str, Any]
) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            for count, prompt in enumerate(prompts, 1):
                request = {
                    "custom_id": prompt.compute_request_id(model),
                    "method": "POST",
                    "url": "/v1/chat/completions",
                    "body": build_request_body(prompt, model, parameters),
                }
                file.write(msgspec.json.encode(request) + b"\n")
                if count > _MAX_REQUESTS or file.tell() > _MAX_BYTES:
                    raise InputError(
                        f"A batch holds at most {_MAX_REQUESTS:,} requests and 200 MB, which is "
                        f"{count - 1:,} of these. Pass a smaller `size`, and then a larger one."
                    )
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}).") from None


def iter_batch_reviews(
    path: Path, prompts: Iterable[Prompt], model: str
) -> Iterator[ConversationReview]:
    """Yield the review of each of `prompts` that the file answers, in any order of its lines."""
    responses: dict[str, _Response | None] = {}
    for number, text in enumerate(decode_text(read_bytes(path)).split("\n"), 1):
        if not text.strip():
            continue
        line = decode_json(text.encode(), _BatchLine, f"{path}: line {number}")
        if line.method and not line.response:
            raise InputError(f"{path} holds a batch's requests. Pass the file of its replies.")
        previous = responses.get(line.custom_id)
        if not (previous and previous.status_code == 200):
            responses[line.custom_id] = line.response
    match_count = 0
    for prompt in prompts:
        if (request_id := prompt.compute_request_id(model)) not in responses:
            continue
        match_count += 1
        if (response := responses[request_id]) is None:
            yield build_failed_review(prompt, "the batch did not run it")
        elif response.status_code != 200:
            yield build_failed_review(prompt, f"the server answered {response.status_code}")
        else:
            yield parse_completion(prompt, response.body)
        if match_count == len(responses):
            return
    if not match_count:
        raise InputError(
            f"{path}: none of its {len(responses):,} replies answers a request to {model} for "
            "these runs. Pass the paths, `model` and `out` with which the batch was written."
        )
    message = (
        f"{path}: {len(responses) - match_count:,} of its {len(responses):,} replies are about "
        "other conversations than those loaded, and were not read."
    )
    warn_note(Note("unmatched-replies", message))
