"""Send one request to an OpenAI-compatible endpoint. This module runs in the executor's workers."""

import json
import os
import re
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from typing import Any, NamedTuple

lazy import openai

from taulens.core.errors import InputError

_MAX_RETRIES = 4
_FATAL_STATUSES = (401, 403, 404)
_MAX_DETAIL_LENGTH = 300


@dataclass(frozen=True)
class Endpoint:
    base_url: str | None
    timeout: float


class Answer(NamedTuple):
    body: Any = None
    failure: str | None = None
    """Why there is no `body`, without any text from the server."""
    detail: str = ""
    """The server's message."""
    is_fatal: bool = False
    """Whether every other request would fail too."""


def check_endpoint(endpoint: Endpoint) -> None:
    if not find_spec("openai"):
        raise InputError('Sending requests needs the extra `review`: pip install ".[review]".')
    if endpoint.base_url and not endpoint.base_url.lower().startswith(("http://", "https://")):
        raise InputError("`base_url` must start with http:// or https://.")
    if not re.fullmatch(r"[!-~]*", os.getenv("OPENAI_API_KEY", "")):
        raise InputError("OPENAI_API_KEY contains a space or a character that is not ASCII.")
    if not (endpoint.base_url or os.getenv("OPENAI_BASE_URL") or os.getenv("OPENAI_API_KEY")):
        raise InputError("Set OPENAI_API_KEY, or pass the `base_url` (--base-url) of a server.")


@lru_cache(maxsize=4)
def _create_client(endpoint: Endpoint, api_key: str, base_url: str | None) -> openai.OpenAI:
    # The client retries timeouts, 408, 409, 429 and 5xx with backoff, and obeys Retry-After.
    return openai.OpenAI(
        api_key=api_key, base_url=base_url, timeout=endpoint.timeout, max_retries=_MAX_RETRIES
    )


def send_request(endpoint: Endpoint, body: dict[str, Any]) -> Answer:
    api_key = os.getenv("OPENAI_API_KEY") or "unused"  # A local server needs none.
    client = _create_client(endpoint, api_key, endpoint.base_url or os.getenv("OPENAI_BASE_URL"))
    options = {name: value for name, value in body.items() if name not in ("model", "messages")}
    try:
        response = client.chat.completions.with_raw_response.create(
            model=body["model"], messages=body["messages"], extra_body=options
        )
        return Answer(json.loads(response.content))
    except openai.APIStatusError as error:
        is_fatal = error.status_code in _FATAL_STATUSES or error.code == "insufficient_quota"
        detail = error.message.replace(api_key, "[redacted]")[:_MAX_DETAIL_LENGTH]
        failure = f"the server answered {error.status_code}"
        if error.status_code == 400 and "context" in error.message.lower():
            failure = "the conversation is longer than the model's context"
        return Answer(None, failure, detail, is_fatal)
    except openai.APITimeoutError:
        return Answer(None, "the request timed out")
    except openai.APIConnectionError:
        return Answer(None, "the connection failed")
    except json.JSONDecodeError, UnicodeDecodeError, RecursionError:
        return Answer()
