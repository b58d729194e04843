"""The rule loop: the user repeats itself, or never stops, while no tool is called."""

import re

import polars as pl

from taulens.detection.rules.conversations import ConversationTables
from taulens.detection.rules.flags import Flag, Severity, format_quote

_MIN_REPEATS = 3
_MIN_JACCARD_INDEX = 0.8
_MIN_WORDS = 3
_MAX_LENGTH_RATIO = 1.4
_MIN_NONTERMINATING_TURNS = 10
_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\u4e00-\u9fff]+")


def detect_loops(tables: ConversationTables) -> list[Flag]:
    flags: dict[int, Flag] = {}
    for conversation, turns, texts, hit_step_limit in _group_segments(tables).iter_rows():
        severity: Severity = "critical_hindered" if hit_step_limit else "minor"
        if (index := _find_third_repeat(texts)) is not None:
            evidence = f"Says nearly the same for the third time: {format_quote(texts[index])}"
            flag = Flag(conversation, severity, turns[index], evidence)
        elif hit_step_limit and len(turns) >= _MIN_NONTERMINATING_TURNS:
            evidence = f"Talks on for {len(turns)} turns without a tool call, up to the step limit."
            flag = Flag(conversation, severity, turns[_MIN_NONTERMINATING_TURNS - 1], evidence)
        else:
            continue
        if hit_step_limit or conversation not in flags:
            flags[conversation] = flag
    return list(flags.values())


def _group_segments(tables: ConversationTables) -> pl.DataFrame:
    """Group consecutive user messages that have exactly one agent message between them."""
    conversation, turn = pl.col("conversation"), pl.col("turn")
    is_continuation = (conversation.diff() == 0) & (turn.diff() == 2)
    last_turns = pl.concat(
        frame.select("conversation", "turn")
        for frame in (tables.user_messages, tables.user_calls, tables.agent_calls)
    )
    return (
        tables.user_messages.filter(~pl.col("has_tool_calls"))
        .with_columns(segment=(~is_continuation.fill_null(False)).cum_sum())
        .filter(pl.len().over("segment") >= _MIN_REPEATS)
        .group_by("conversation", "segment", maintain_order=True)
        .agg("turn", "text")
        .join(
            last_turns.group_by("conversation").agg(last_turn=turn.max()),
            on="conversation",
            maintain_order="left",
        )
        .pipe(tables.attach_columns, "ending")
        .select(
            "conversation",
            "turn",
            "text",
            hit_step_limit=(pl.col("ending") == "max_steps")
            & (turn.list.last() == pl.col("last_turn")),
        )
    )


def _find_third_repeat(texts: list[str]) -> int | None:
    """Return the index of the first text that is similar to two earlier ones.

    Short texts are skipped, as three different questions may have the same short answer.
    """
    # Comparing lengths first avoids tokenizing most segments.
    lengths = sorted(map(len, texts))
    if all(
        long > _MAX_LENGTH_RATIO * short
        for short, long in zip(lengths, lengths[_MIN_REPEATS - 1 :], strict=False)
    ):
        return None
    word_sets = [set(_WORD.findall(text.casefold())) for text in texts]
    for index, words in enumerate(word_sets):
        similar_count = sum(
            len(words & other) >= _MIN_JACCARD_INDEX * len(words | other)
            for other in word_sets[:index]
        )
        if len(words) >= _MIN_WORDS and similar_count >= _MIN_REPEATS - 1:
            return index
    return None
