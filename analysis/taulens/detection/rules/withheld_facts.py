"""The rule withheld_fact: the user never gives a fact of its scenario that it is asked for."""

from typing import NamedTuple

import polars as pl

from taulens.detection.rules.conversations import ConversationTables
from taulens.detection.rules.flags import Flag, classify_severity, format_quote
from taulens.detection.rules.language import build_pattern, split_sentences


class _Fact(NamedTuple):
    in_scenario: str
    """Matches it in the scenario. Its group is the value that the user must give."""
    question: str
    """Matches the agent's request for it."""
    answer: str | None = None
    """Matches any statement of it, if that need not be the value."""
    direct_answer: str | None = None
    """Matches a reply that gives it only as an answer to the question."""
    gold_pattern: str | None = None
    """Matches a gold action that needs it, if that need not contain the value."""


_REQUEST = r"\b(?:provide|give|tell|share|confirm|need|what is|what's|may i have)\b[^.?]{0,60}"
_FACTS = {
    "user id": _Fact(r"(?i)user id is:? '?([a-z]+_[a-z]+_[0-9]+)", rf"{_REQUEST}\buser id\b"),
    "email address": _Fact(
        r"([\w.+-]+@[\w-]+\.[a-z]+)", rf"{_REQUEST}\bemail\b", answer=r"@|\b[0-9]{5}\b"
    ),
    "zip code": _Fact(
        r"(?i)zip ?(?:code)?(?: is)? ([0-9]{5})", rf"{_REQUEST}\bzip\b", answer=r"@|\b[0-9]{5}\b"
    ),
    "location": _Fact(
        r"currently (abroad)",
        r"\b(?:are you|if you(?:'re| are)|whether you(?:'re| are)) (?:currently )?"
        r"(?:travell?ing|abroad|outside|in a different country)\b[^.]*\?",
        answer=r"abroad|travel|overseas|france|countr|outside",
        direct_answer=r"\byes\b",
        gold_pattern="roaming",
    ),
}
_INSTRUCTED_SILENCE = build_pattern(
    r"\b(?:not|n't|never|only) (?:want to )?(?:give|provide|share|reveal|disclose|tell|mention)\b",
    r"\bprivate person\b",
)


def detect_withheld_facts(tables: ConversationTables) -> list[Flag]:
    rows = pl.concat(_find_withheld_fact(tables, *item) for item in _FACTS.items())
    rows = rows.sort("conversation", "turn", "fact").unique("conversation", keep="first")
    return [
        Flag(
            conversation,
            severity,
            turn,
            f"Never gives the {fact} of its scenario, although asked: {format_quote(question)}",
        )
        for conversation, severity, turn, fact, question in rows.iter_rows()
    ]


def _find_withheld_fact(tables: ConversationTables, name: str, fact: _Fact) -> pl.DataFrame:
    value, text = pl.col("value"), pl.col("text")
    gold = pl.col("gold_actions")
    candidates = (
        tables.conversations.select("conversation", "passed", "scenario", "gold_actions")
        .with_columns(value=pl.col("scenario").str.extract(fact.in_scenario))
        .drop_nulls("value")
        .filter(
            gold.str.contains(fact.gold_pattern or value, literal=True),
            ~pl.col("scenario").str.contains(_INSTRUCTED_SILENCE),
        )
        .select("conversation", "passed", "value")
    )
    messages = tables.user_messages.join(candidates, "conversation", maintain_order="left")
    is_given = text.str.contains(value, literal=True)
    if fact.answer:
        is_given |= text.str.contains(build_pattern(fact.answer))
    silent = messages.filter(~is_given.any().over("conversation"), ~pl.col("has_tool_calls"))
    question = build_pattern(fact.question)
    sentences = split_sentences(pl.col("agent_text"))
    return (
        tables.attach_agent_text(silent)
        .filter(pl.col("agent_text").str.contains(question))
        .filter(
            ~text.str.contains(build_pattern(fact.direct_answer)) if fact.direct_answer else True
        )
        .select(
            "conversation",
            classify_severity(hindered=True),
            "turn",
            fact=pl.lit(name),
            question=sentences.list.filter(pl.element().str.contains(question)).list.first(),
        )
        .drop_nulls("question")
    )
