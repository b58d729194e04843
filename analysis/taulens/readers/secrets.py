"""Redact a run's credentials from everything that taulens writes.

In a configuration any string could be a key, so only strings under allowlisted names are kept.
Elsewhere, credentials are recognized by pattern.
"""

import hashlib
import re
from collections.abc import Collection
from typing import Any
from urllib.parse import unquote

from taulens.readers.secret_patterns import find_secret_spans

REDACTED = "[redacted]"

_SECRET_NAME = re.compile(
    r"key|secret|passw|pwd|credential|auth|cookie|signature|bearer|^sig$"
    r"|token(?!s|izer|_reserve|_budget|_limit|_count|_id)",
    re.IGNORECASE,
)
_ALLOWED_NAMES = frozenset({
    "api_version", "cascaded_config_name", "custom_llm_provider", "effort", "model", "provider",
    "reasoning_effort", "service_tier", "stop", "summary", "thinking_level", "tool_choice", "type",
    "verbosity",
})  # fmt: skip
_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+]*://)(?:(?P<login>\S*)@)?(?P<host>[\w.:\[\]-]*)(?P<rest>\S*)",
    re.IGNORECASE,
)
_PARAMETER = re.compile(r"([\w.-]+)=([^\s&;#]+)")
_TOKEN = re.compile(r"(?=[\w-]*\d)(?=[\w-]*[A-Za-z0-9]{16})[\w-]{16,}")

_CONFIGURATION_NAMES = (
    "llm_args", "model_args", "sampling_args", "audio_native_config", "retrieval_config_kwargs",
    "voice_settings",
)  # fmt: skip
_MODEL_NAMES = ("llm", "llm_agent", "llm_user", "domain_name", "base_url", "api_base")
_CREDENTIAL_NAME = re.compile(
    r"(?:^|[_-])(?:api[_-]?key|access_key|secret|password|token|authorization|credentials)$",
    re.IGNORECASE,
)
_DOMAIN_DATA_NAMES = frozenset({
    "tasks", "task", "language_tasks", "initial_state", "evaluation_criteria", "arguments",
    "kwargs", "content", "tool_defs", "tools", "logprobs",
})  # fmt: skip
_MAX_TRACKED_SECRETS = 100
"""Each tracked value costs a scan of all text, and signed URLs can contain thousands."""


class Redactor:
    """Redacts configuration values, and tracks them to redact other occurrences in the run."""

    def __init__(self) -> None:
        self._candidates: set[str] = set()
        self._exempt_names: set[str] = set()
        self._redacted_texts: dict[str, str] = {}
        self._task_definitions: list[bytes] = []
        self.secret_paths: list[str] = []
        """The JSON path of each redacted value that is not a placeholder."""

    @property
    def secrets(self) -> list[str]:
        """The redacted values, longest first, excluding placeholders and exempt names."""
        private = (
            value
            for value in self._candidates
            if not any(value in name for name in self._exempt_names)
        )
        return sorted(
            filter(_is_plausible_credential, private), key=lambda secret: (-len(secret), secret)
        )

    def redact(self, value: Any) -> Any:
        """Return a copy of the JSON `value` with every known credential redacted."""
        return _replace_secrets(value, self._redacted_texts, self.secrets)

    def register_tasks(self, encoded_tasks: bytes) -> None:
        """Treat any value that occurs in these task definitions as fictional in `scan_texts`."""
        self._task_definitions.append(encoded_tasks)

    def scan_texts(self, texts: Collection[str]) -> bool:
        """Find credentials by pattern for `redact`, and return whether `texts` contain any."""
        has_secret = False
        for text, spans in find_secret_spans(texts).items():
            if (redacted := self._redact_spans(text, spans)) != text:
                self._redacted_texts[text], has_secret = redacted, True
        if has_secret or not self.secrets:
            return has_secret
        return any(map("\n".join(texts).__contains__, self.secrets))

    def _redact_spans(self, text: str, spans: list[tuple[int, int]]) -> str:
        pieces, offset = [], 0
        for start, end in spans:
            secret = text[start:end]
            if end <= offset or any(secret.encode() in tasks for tasks in self._task_definitions):
                continue
            if start >= offset:
                pieces += [text[offset:start], REDACTED]
            offset = end
            if len(secret) >= 16 and len(self._candidates) < _MAX_TRACKED_SECRETS:
                self._candidates.add(secret)
        return "".join([*pieces, text[offset:]])

    def redact_configurations(self, value: Any, json_path: str = "") -> None:
        """Redact in place each configuration and credential in `value`, except domain data."""
        if isinstance(value, list):
            for item in value:
                self.redact_configurations(item, json_path)
        for key, item in value.items() if isinstance(value, dict) else ():
            item_path = f"{json_path}.{key}".lstrip(".")
            if key.startswith(_CONFIGURATION_NAMES):
                value[key] = self.redact_value(item, item_path)
            elif key in _MODEL_NAMES and isinstance(item, str):
                value[key] = self.redact_url(item, item_path)
                self.add_exempt_names(value[key])
            elif _CREDENTIAL_NAME.search(key):
                value[key] = self.redact_value(item, item_path, is_secret=True)
            elif isinstance(item, dict | list) and key not in _DOMAIN_DATA_NAMES:
                self.redact_configurations(item, item_path)

    def add_exempt_names(self, *names: str) -> None:
        """Never redact `names`, even if a header or a cache key repeats them."""
        self._exempt_names.update(names)

    def redact_value(self, value: Any, json_path: str = "", *, is_secret: bool = False) -> Any:
        """Return a copy of a configuration value without any possible credential."""
        name = json_path.rpartition(".")[2]
        is_secret = is_secret or bool(_SECRET_NAME.search(name))
        if isinstance(value, dict):
            names = (
                _TOKEN.sub(lambda match: self._record_secret(match[0], json_path), key)
                for key in value
            )
            return {
                key: self.redact_value(item, f"{json_path}.{key}", is_secret=is_secret)
                for key, item in zip(names, value.values(), strict=True)
            }
        if isinstance(value, list):
            return [self.redact_value(item, json_path, is_secret=is_secret) for item in value]
        if value is None or isinstance(value, bool):
            return value
        if is_secret:
            return self._record_secret(value, json_path) if isinstance(value, str) else REDACTED
        if not isinstance(value, str):
            return value
        redacted = self.redact_url(value, json_path)
        if name in _ALLOWED_NAMES or _URL.fullmatch(value):
            return redacted
        self._candidates.update(_TOKEN.findall(value))
        return _format_digest(value)

    def redact_url(self, text: str, json_path: str = "") -> str:
        """Reduce each URL to its origin, since a login, path or query can contain a token."""

        def redact_parameter(pair: re.Match[str]) -> str:
            is_secret = _SECRET_NAME.search(pair[1])
            return f"{pair[1]}={self._record_secret(pair[2], json_path)}" if is_secret else pair[0]

        return _URL.sub(
            lambda url: self._redact_url_match(url, json_path),
            _PARAMETER.sub(redact_parameter, text),
        )

    def _redact_url_match(self, url: re.Match[str], json_path: str) -> str:
        self._record_secret((url["login"] or "").split(":", 1)[-1], json_path)
        self._candidates.update(_TOKEN.findall(url["rest"]))
        # An "@" after the first slash may end a password or be in a query, so redact both sides.
        if re.search(r"[/?#]", url["login"] or ""):
            return url["scheme"] + REDACTED
        # The path can name a deployment, so its digest must distinguish two runs.
        path = url["rest"].strip("/")
        return url["scheme"] + url["host"] + (f"/{_format_digest(path)}" if path else "")

    def _record_secret(self, secret: str, json_path: str) -> str:
        self._candidates.update([secret, unquote(secret), secret.removeprefix("Bearer ")])
        if _is_plausible_credential(secret) and json_path not in self.secret_paths:
            self.secret_paths.append(json_path)
        return REDACTED


def _replace_secrets(value: Any, redacted_texts: dict[str, str], secrets: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _replace_secrets(item, redacted_texts, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace_secrets(item, redacted_texts, secrets) for item in value]
    if isinstance(value, str):
        value = redacted_texts.get(value, value)
        for secret in secrets:
            value = value.replace(secret, REDACTED)
    return value


def collect_strings(value: Any, strings: set[str]) -> set[str]:
    """Add every string value nested in the JSON `value` to `strings`, and return `strings`."""
    if isinstance(value, str):
        strings.add(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            collect_strings(item, strings)
    return strings


def _is_plausible_credential(text: str) -> bool:
    """Return False for a placeholder such as "EMPTY" or "not-needed"."""
    return len(text) >= 16 or (len(text) >= 8 and bool(re.search(r"\d", text)))


def _format_digest(text: str) -> str:
    """Return a digest that distinguishes two values, but is too short to recover `text`."""
    return f"[hidden {hashlib.sha256(text.encode()).hexdigest()[:4]}]"
