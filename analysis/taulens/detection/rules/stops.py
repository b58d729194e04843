"""The rule early_stop: the user ends the conversation prematurely."""

import re
from functools import lru_cache

import polars as pl

from taulens.detection.rules import stop_phrases as phrases
from taulens.detection.rules.conversations import ConversationTables
from taulens.detection.rules.flags import Flag, classify_severity, format_quote
from taulens.detection.rules.language import split_sentences

_SIGNAL = "###(STOP|TRANSFER|OUT-OF-SCOPE)###"
_QUESTION_MARK = "[?\uff1f]"
_QUOTED_SENTENCE = re.compile(
    r"""(?<!\w)['"“]([^'"“”\n]{25,})['"”]|[“「]([\u4e00-\u9fff][^”」\n]{7,})[”」]"""
)
_IS_TRANSFER_TOOL = pl.col("name").str.contains(phrases.TRANSFER_TOOL)


def detect_early_stops(tables: ConversationTables) -> list[Flag]:
    endings = _select_endings(tables)
    is_transfer = pl.col("signal") == "TRANSFER"
    return [
        *_flag_early_transfers(endings.filter(is_transfer)),
        *_flag_premature_stops(endings.filter(~is_transfer)),
    ]


def _select_endings(tables: ConversationTables) -> pl.DataFrame:
    """Return the user's last message, if it has a stop signal and no transfer was called."""
    last_messages = (
        tables.user_messages.unique("conversation", keep="last", maintain_order=True)
        .with_columns(
            signal=pl.col("text").str.extract(_SIGNAL),
            text=pl.col("text").str.replace_all(_SIGNAL, "").str.strip_chars(),
        )
        .filter(pl.col("signal").is_not_null(), ~pl.col("has_tool_calls"))
    )
    transfers = pl.concat([tables.agent_calls, tables.user_calls]).filter(
        _IS_TRANSFER_TOOL, ~pl.col("failed")
    )
    may_write = pl.col("writes").fill_null(True)
    requirements = tables.gold_tools.group_by("conversation").agg(
        needs_write=may_write.any(),
        pending_write=pl.col("name").filter(may_write & pl.col("is_pending")).min(),
        has_pending_transfer=(_IS_TRANSFER_TOOL & pl.col("is_pending")).any(),
    )
    return (
        tables.attach_columns(last_messages, "passed", "policy", "scenario")
        .pipe(tables.attach_agent_text)
        # The user takes a call that the agent printed as text for one that was made.
        .filter(~pl.col("agent_text").str.contains(phrases.PRINTED_CALL))
        .join(transfers, on="conversation", how="anti")
        .join(requirements, on="conversation", how="left")
    )


def _flag_early_transfers(endings: pl.DataFrame) -> list[Flag]:
    agent_text, sentence = pl.col("agent_text"), pl.element().str
    is_announcement = sentence.contains(phrases.TRANSFER_ANNOUNCEMENT) & ~sentence.contains(
        phrases.OFFER
    )
    endings = endings.with_columns(
        classify_severity(hindered=pl.col("has_pending_transfer")),
        is_announced=split_sentences(agent_text).list.eval(is_announcement).list.any()
        & ~agent_text.str.contains(_QUESTION_MARK),
    )
    return [
        Flag(
            ending["conversation"],
            ending["severity"],
            ending["turn"],
            "Signals a transfer that the agent has not made"
            + (f": {format_quote(ending['text'])}" if ending["text"] else "."),
        )
        for ending in endings.iter_rows(named=True)
        if not (
            ending["is_announced"]
            or _has_transfer_notice(ending["agent_text"], ending["policy"] or "")
        )
    ]


def _has_transfer_notice(agent_text: str, policy: str) -> bool:
    # The user does not receive the agent's calls, so the policy's notice justifies its signal.
    notices = (phrases.DEFAULT_TRANSFER_NOTICE, *_extract_quoted_sentences(policy))
    return any(
        notice in agent_text and not re.search(_QUESTION_MARK, agent_text.partition(notice)[2])
        for notice in notices
    )


@lru_cache
def _extract_quoted_sentences(policy: str) -> list[str]:
    return [latin or chinese for latin, chinese in _QUOTED_SENTENCE.findall(policy)]


def _flag_premature_stops(endings: pl.DataFrame) -> list[Flag]:
    text, agent_text, request = pl.col("text"), pl.col("agent_text"), pl.col("request")
    is_agent_waiting = agent_text.str.contains(phrases.AGENT_WAITING)
    is_refusal = text.str.contains(phrases.REFUSAL)
    is_confirmation = (
        agent_text.str.contains(phrases.CONFIRMATION_REQUEST)
        & text.str.contains(phrases.AFFIRMATION)
        & ~is_refusal
    )
    request_text = pl.coalesce(
        _find_sentence(phrases.PROCEED_COMMAND),
        pl.when(is_agent_waiting | (pl.col("turn") <= 1)).then(_find_sentence(phrases.REQUEST)),
        pl.when(is_confirmation).then(text),
        _find_sentence(phrases.QUESTION),
    )
    has_pending_write = pl.col("pending_write").is_not_null()
    is_abandoned = (
        (pl.col("signal") == "STOP")
        & is_agent_waiting
        & ~is_refusal
        & has_pending_write
        & ~pl.col("passed")
    )
    affects_state = ~request.str.contains(phrases.NON_WRITE_REQUEST).fill_null(False)
    needs_write = pl.col("needs_write").fill_null(pl.col("scenario").is_null())
    severity = classify_severity(
        hindered=affects_state & has_pending_write, helped=affects_state & ~needs_write
    )
    stops = (
        endings.with_columns(request=request_text)
        .filter(request.is_not_null() | is_abandoned)
        .with_columns(severity)
    )
    return [
        Flag(
            stop["conversation"],
            stop["severity"],
            stop["turn"],
            f"Ends in the message that asks the agent to act: {format_quote(stop['request'])}"
            if stop["request"]
            else "Ends while the agent waits to go on and "
            f"{format_quote(stop['pending_write'])} is owed.",
        )
        for stop in stops.iter_rows(named=True)
    ]


def _find_sentence(pattern: str) -> pl.Expr:
    """Return the first sentence of `text` that matches `pattern` and is not a deferral."""
    sentence = pl.element()
    is_match = sentence.str.contains(pattern) & ~sentence.str.contains(phrases.DEFERRAL)
    return split_sentences(pl.col("text")).list.filter(is_match).list.first()
