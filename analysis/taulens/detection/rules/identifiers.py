"""The rule invented_identifier: the user states an identifier that is not in its context."""

import re
from collections.abc import Iterable
from typing import Any

import polars as pl

from taulens.detection.rules.conversations import ConversationTables
from taulens.detection.rules.flags import Flag, Severity, format_quote
from taulens.detection.rules.language import with_ascii_boundaries

_BIRTH_YEAR = "(?:19[0-9]{2}|20[01][0-9])"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|ene|abr|ago|set|dic)[a-z]*"
_STREET = "(?:Street|St|Avenue|Ave|Road|Rd|Drive|Lane|Boulevard|Blvd|Way|Court|Place)"
_NAME = "[A-ZÁÉÍÓÚ][a-záéíóúñ]+"

# Polars extracts values and `re` classifies them, so both must accept these. The order is priority.
_VALUE_PATTERNS = {
    "email": r"[A-Za-z0-9_.+-]+@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+",
    "date": "|".join(
        [
            rf"{_BIRTH_YEAR}[-/年][0-9]{{1,2}}[-/月][0-9]{{1,2}}",
            rf"[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{_BIRTH_YEAR}",
            rf"{_MONTH} [0-9]{{1,2}}(?:st|nd|rd|th)?,? {_BIRTH_YEAR}",
            rf"[0-9]{{1,2}}(?:st|nd|rd|th)? (?:de |of )?{_MONTH},? (?:del? )?{_BIRTH_YEAR}",
        ]
    ),
    "address": "|".join(
        [
            rf"[0-9]{{1,5}} (?:{_NAME} ){{1,3}}{_STREET}\b",
            rf"(?:Av\.|Avenida|Calle|Jr\.|Jirón) (?:{_NAME} ){{1,3}}[0-9]{{1,5}}",
            "[路街道][0-9]{1,5}号",
        ]
    ),
    "card": r"(?:ending (?:in|with) |termina(?:da)? en |尾号[是为]?)[0-9]{4}",
    "phone": r"[0-9]{3} [0-9]{3,4} [0-9]{3,4}\b",
    "amount": r"[$€£¥] ?[0-9][0-9,.]*|[0-9][0-9,]*\.[0-9]+"
    "|[0-9]+ ?(?:元|dollars|dólares|soles|USD)",
    "token": r"[A-Za-z0-9_-]*[0-9][A-Za-z0-9_-]*",
}
_ANY_VALUE = with_ascii_boundaries("|".join(_VALUE_PATTERNS.values()))
_VALUE_TYPE = re.compile(
    "|".join(f"(?P<{name}>{pattern})" for name, pattern in _VALUE_PATTERNS.items())
)

_CODE = re.compile(
    r"(?![A-Z]?[a-z]+-)[A-Za-z][\w-]*\d{3}[\w-]*"
    r"|(?=[A-Z\d]{6,}$)(?:[A-Z]+\d+[A-Z]|\d+[A-Z]+\d|\d[A-Z]{5})[A-Z\d]*"
)
_NUMBER = re.compile(r"\d{5,}|\d{3,}(?:[- ]\d{3,})+")
_NON_IDENTIFIER = re.compile(r"(?:USD|EUR|RMB|CNY)\d+|\d{1,5}00|\d+0-\d+0|(?:19|20)\d\d-20\d\d")
_MIN_LENGTH = 5
_LOCAL_DIGITS = 7


def detect_invented_identifiers(tables: ConversationTables) -> list[Flag]:
    context = pl.concat(
        [
            tables.agent_messages.select("conversation", "turn", "text"),
            tables.user_calls.select("conversation", "turn", text="result").drop_nulls(),
            # The simulator never writes turn 0, so such a message is part of the task.
            tables.user_messages.filter(turn=0).select("conversation", pl.col("turn") - 1, "text"),
        ]
    )
    candidates = _find_candidates(tables, context)
    texts = context.join(candidates, on="conversation", how="semi").rows_by_key("conversation")
    agent_calls = (
        tables.agent_calls.filter(~pl.col("failed"))
        .join(candidates, on="conversation", how="semi")
        .rows_by_key("conversation", named=True)
    )
    flags = []
    for candidate in tables.attach_columns(candidates, "passed").iter_rows(named=True):
        conversation, turn, value = candidate["conversation"], candidate["turn"], candidate["value"]
        earlier_texts = (
            text for text_turn, text in texts.get(conversation, ()) if text_turn < turn
        )
        if _is_invented(value, [candidate["scenario"], *earlier_texts]):
            severity = _classify_candidate(candidate, agent_calls.get(conversation, ()))
            evidence = f"States {format_quote(value)}, which it was neither given nor shown."
            flags.append(Flag(conversation, severity, turn, evidence))
    return flags


def _find_candidates(tables: ConversationTables, context: pl.DataFrame) -> pl.DataFrame:
    """Return each value's first mention, unless the scenario or earlier `context` contains it."""
    value = pl.col("value")
    mentions = (
        tables.user_messages.filter(pl.col("text").str.contains("[0-9@]"))
        .select("conversation", "turn", value=pl.col("text").str.extract_all(_ANY_VALUE))
        .explode("value")
        .filter(value.str.len_chars() >= _MIN_LENGTH)
        .unique(["conversation", "value"], keep="first", maintain_order=True)
        .pipe(tables.attach_columns, "scenario")
        .filter(~pl.col("scenario").str.contains(value, literal=True))
    )
    copied = mentions.join(context, on="conversation", suffix="_context").filter(
        pl.col("turn_context") < pl.col("turn"), pl.col("text").str.contains(value, literal=True)
    )
    return mentions.join(copied, on=["conversation", "value"], how="anti")


def _is_invented(value: str, context_texts: Iterable[str]) -> bool:
    parts = _extract_invariant_parts(value)
    return bool(parts) and not _contains_parts("".join(context_texts), parts)


def _extract_invariant_parts(value: str) -> list[str]:
    """Return the substrings that any format of `value` has, or none if it is not an identifier."""
    match = _VALUE_TYPE.fullmatch(value)
    match match and match.lastgroup:
        case "email":
            return [value]
        case "date" | "card":
            return re.findall(r"[0-9]{4}", value)
        case "address":
            words = value.split()
            return [" ".join(words[:2] if value[0].isdigit() else words[-2:])]
        case "token" if _NON_IDENTIFIER.fullmatch(value):
            return []
        case "token" if _CODE.fullmatch(value):
            return re.split("[_-]", value)
        case "token" | "phone" if _NUMBER.fullmatch(value):
            return [_normalize_text(value)[-_LOCAL_DIGITS:]]
    return []


def _contains_parts(text: str, parts: Iterable[str]) -> bool:
    normalized_text = _normalize_text(text)
    return all(_normalize_text(part) in normalized_text for part in parts)


def _normalize_text(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _classify_candidate(
    candidate: dict[str, Any], agent_calls: Iterable[dict[str, Any]]
) -> Severity:
    """Return critical if a later write call used the value and the simulation failed."""
    parts = _extract_invariant_parts(candidate["value"])
    is_written = any(
        call["turn"] > candidate["turn"]
        and call["writes"]
        and _contains_parts(call["arguments"] or "", parts)
        for call in agent_calls
    )
    return "critical_hindered" if is_written and candidate["passed"] is False else "minor"
