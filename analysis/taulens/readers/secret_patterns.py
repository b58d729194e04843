"""Recognize credentials in free text by pattern.

A domain's fictional data also has passwords, tokens and codes. So a generic name such as
`password` marks a credential only in an error message or in the query of a URL.
"""

import re
from collections.abc import Collection
from functools import lru_cache

lazy import polars as pl

# Text that contains JSON has its line breaks and quotes escaped.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))"
_ASSIGNMENT = r"""(?:\\*["'])?\s*(?:[=:]|%3D)\s*(?:\\*["'])?"""
_VALUE = r"(?P<secret>[\w.~+/%-]*[\w~+/%-]=*)"
_LONG_VALUE = rf"(?=[\w.~+/%-]{{16}})(?=[A-Za-z_.~+/%-]*\d|[\w-]*[a-z][A-Z]){_VALUE}"
_KEY_NAME = r"(?:api[_-]?key|subscription[_-]key|secret[_-]access[_-]key|client[_-]secret)"


type _Rule = tuple[tuple[str, ...], str]
"""Lower-case trigger substrings, and a pattern whose every match contains one of them."""

_RULES: list[_Rule] = [
    (
        ("sk-", "sk_", "hf_", "ghp_", "gho_", "github_pat_", "xai-", "nvapi-", "pplx-", "xox"),
        rf"{_START}(?P<secret>(?:[cg]?sk[-_]|hf_|gh[po]_|github_pat_|xai-|nvapi-|pplx-|xox[bp]-)"
        r"(?=[\w-]{0,60}?(?:[A-Za-z0-9]{16}|[A-Z0-9][A-Za-z0-9]{3}))[\w-]{16,})",
    ),
    (
        ("aiza", "akia", "asia", "ya29."),
        rf"{_START}(?P<secret>AIza[\w-]{{30,}}|A[KS]IA[A-Z0-9]{{16}}\b|ya29\.[\w.-]{{20,}})",
    ),
    (("eyj",), rf"{_START}(?P<secret>eyJ[\w-]{{8,}}\.eyJ[\w-]{{8,}}\.[\w-]*)"),
    (("key",), r"PRIVATE KEY-----(?P<secret>[\w\s+/=\\]{40,})"),
    (("://",), r"://[^\s/:@]*:(?P<secret>[^\s/@]+)@"),
    (("://",), r"://(?P<secret>[\w-]{16,})@"),
    (
        ("bearer", "authorization"),
        rf"(?:[Bb]earer|(?i:authorization){_ASSIGNMENT}(?:Basic|Token|Key))\s+{_LONG_VALUE}",
    ),
    (
        ("key", "token", "secret", "://"),
        rf"[?&](?i:{_KEY_NAME}|access_token|sig|x-\w+-(?:signature|credential))={_VALUE}",
    ),
    (
        ("key", "token", "secret", "passw", "://"),
        rf"[?&](?i:[\w-]{{0,30}}(?:key|token|secret|password|signature))={_LONG_VALUE}",
    ),
    (
        ("key", "secret"),
        rf"(?i:{_KEY_NAME}){_ASSIGNMENT}(?=[\w-]{{8}})(?=[A-Za-z_-]*\d|[\w-]{{20}}){_VALUE}",
    ),
]
_ERROR = re.compile(r"Error|Exception|Traceback|Unauthorized")
_ERROR_RULES: list[_Rule] = [
    (
        ("key", "token", "secret", "passw"),
        rf"[?&](?i:[\w-]{{0,30}}(?:key|token|secret|password))={_VALUE}",
    ),
    (
        ("key", "token", "secret", "passw", "authorization"),
        rf"(?i:key|token|secret|password|authorization){_ASSIGNMENT}{_LONG_VALUE}",
    ),
    (("key", "token"), rf"(?i:api key|token)(?: provided| passed| is)?:? ['\"]?{_LONG_VALUE}"),
]
_TRIGGERS = {trigger for triggers, _ in (*_RULES, *_ERROR_RULES) for trigger in triggers}
_MIN_CACHED_LENGTH = 2_000
_MAX_CACHED_LENGTH = 200_000
_MIN_BULK_LENGTH = 1_000_000


def find_secret_spans(texts: Collection[str]) -> dict[str, list[tuple[int, int]]]:
    """Return the start and end of each credential, for those of `texts` that contain any.

    Spans are sorted, and may overlap.
    """
    spans, uncached = {}, []
    for text in texts:
        # Every run repeats its policy and guidelines, which are most of a small file's text.
        if _MIN_CACHED_LENGTH < len(text) < _MAX_CACHED_LENGTH:
            spans[text] = _find_cached_spans(text)
        else:
            uncached.append(text)
    if sum(map(len, uncached)) > _MIN_BULK_LENGTH:
        # On less text, importing Polars costs more time than its single pass saves.
        series = pl.Series(uncached)
        has_trigger = series.str.contains_any(list(_TRIGGERS), ascii_case_insensitive=True)
        uncached = series.filter(has_trigger).to_list()
    joined = "\n".join(uncached).encode(errors="replace").lower()
    if triggers := [trigger for trigger in _TRIGGERS if trigger.encode() in joined]:
        spans |= {text: _find_spans(text, triggers) for text in uncached}
    return {text: matches for text, matches in spans.items() if matches}


@lru_cache(64)
def _find_cached_spans(text: str) -> list[tuple[int, int]]:
    return _find_spans(text, _TRIGGERS)


def _find_spans(text: str, triggers: Collection[str]) -> list[tuple[int, int]]:
    present_triggers = set(filter(text.lower().__contains__, triggers))
    if not present_triggers:
        return []
    is_error = _ERROR.search(text) or re.match(r"error\b", text)
    return sorted(
        match.span("secret")
        for rule_triggers, pattern in (*_RULES, *(_ERROR_RULES if is_error else ()))
        if not present_triggers.isdisjoint(rule_triggers)
        for match in re.finditer(pattern, text)
    )
