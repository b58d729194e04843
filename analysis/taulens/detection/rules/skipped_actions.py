"""The rule skipped_action: the user moves on without a change that the agent asked for."""

import polars as pl

from taulens.detection.rules.conversations import ConversationTables
from taulens.detection.rules.device_state import SETTINGS, Setting, attach_state
from taulens.detection.rules.flags import Flag, classify_severity, format_quote
from taulens.detection.rules.language import build_pattern, split_sentences

_TESTS = ("run_speed_test", "can_send_mms")
_FAILED_TEST = r"cannot send|failed|\((?:Very Poor|Poor|Fair|Good)\)"
_HELP_REQUEST = build_pattern(
    r"\bhow (?:do|can|would|should|to)\b|\b(?:walk|guide|help) me\b|\bwant me to\b",
    r"(?:^|[^\w\s] ?|or )should i\b",
    r"\bnot sure\b|\bdon't (?:know|see|understand)\b|\bwhere\b|\bbefore i\b",
)
_DEFERRED_REQUEST = build_pattern(
    r"\b(?:if|unless)\b[^.]*\b(?:still|persists?|doesn't|does not|not work|continue)",
    r"\b(?:we|i)(?:'ll| will| can| may| might)\b|\b(?:may|might|should|would you|do you want)\b",
    r"\bthank|\bsince\b|\bnow that\b|\bi(?:'ve| have)\b|n't\b|\bif you (?:can|like|want|had)\b",
)
_GRANT_REQUEST = build_pattern(r"\b(?:grant|make sure|ensure|enable|allow)")
_SETTING_TOOL = "^(?:set|reset|reseat|toggle|grant)_"
_UNCONDITIONAL_SEQUEL = r"(?i)^\W*(?:after|once|then|finally)\b"
_RESTART_REQUEST = r"\b(?:restart|reboot) (?:your|the) (?:phone|device)\b"


def detect_skipped_actions(tables: ConversationTables) -> list[Flag]:
    replies = _select_test_reports(tables)
    skips = pl.concat(
        [
            *(_find_unchanged_settings(tables, replies, *item) for item in SETTINGS.items()),
            _find_skipped_restarts(replies),
        ]
    )
    gold_tools = tables.gold_tools.with_columns(
        pending_count=pl.col("is_pending").sum().over("conversation")
    )
    rows = (
        tables.attach_columns(skips, "passed")
        .join(gold_tools, on=["conversation", "name"], how="left")
        .with_columns(is_only_fault=pl.col("is_pending") & (pl.col("pending_count") == 1))
        .sort("conversation", "turn", "subject")
        .unique("conversation", keep="first", maintain_order=True)
        .select(
            "conversation",
            classify_severity(hindered=pl.col("is_only_fault")),
            "turn",
            "subject",
            "request",
        )
    )
    return [
        Flag(conversation, severity, turn, f"Tests again without {subject}: {format_quote(text)}")
        for conversation, severity, turn, subject, text in rows.iter_rows()
    ]


def _select_test_reports(tables: ConversationTables) -> pl.DataFrame:
    """Select the user's reports of a failed test, with the `tools` called before each.

    Doing one of several steps and reporting back is no error, and neither is asking for help.
    """
    keys = ["conversation", "request_turn"]
    requests = tables.agent_messages.select("conversation", "turn", request_turn="turn")

    def attach_request(rows: pl.DataFrame) -> pl.DataFrame:
        return rows.join_asof(requests, on="turn", by="conversation", check_sortedness=False)

    tools = (
        attach_request(tables.user_calls.select("conversation", "turn", "name", "result"))
        .group_by(keys)
        .agg(tools="name", test_result=pl.col("result").filter(pl.col("name").is_in(_TESTS)).last())
        .filter(pl.col("test_result").str.contains(_FAILED_TEST))
    )
    return (
        attach_request(tables.user_messages.filter(~pl.col("has_tool_calls")))
        .join(tools, keys, maintain_order="left")
        .filter(~pl.col("text").str.contains(_HELP_REQUEST))
        .pipe(tables.attach_agent_text)
    )


def _select_requests(replies: pl.DataFrame, pattern: str) -> pl.DataFrame:
    """Keep the `replies` to an unconditional `request` that matches `pattern`."""
    pattern, sentence = build_pattern(pattern), pl.element()
    is_request = sentence.str.contains(pattern) & ~sentence.str.contains(_DEFERRED_REQUEST)
    sentences = split_sentences(pl.col("agent_text"))
    return (
        replies.filter(pl.col("agent_text").str.contains(pattern))
        .with_columns(request=sentences.list.filter(is_request).list.first())
        .drop_nulls("request")
    )


def _find_unchanged_settings(
    tables: ConversationTables, replies: pl.DataFrame, name: str, setting: Setting
) -> pl.DataFrame:
    state, verb = ("on", "enable") if setting.is_on_when_fixed else ("off", "disable")
    subject = rf"(?:your |the )?\W{{0,3}}{setting.subject}\b"
    patterns = [
        rf"\b(?:(?:turn|switch|toggle) {state}|{verb}) {subject}",
        rf"\b(?:turn|switch|toggle) {subject}\W{{0,3}} {state}\b",
        rf"\b(?:make sure|ensure)(?: that)? {subject}\W{{0,3}} is (?:turned )?(?:{state}|{verb}d)",
    ]
    if setting.tool == "grant_app_permission":
        # The permissions may be named in a question, before "make sure that both are granted".
        replies = replies.filter(pl.col("agent_text").str.contains(_GRANT_REQUEST))
        patterns = [
            rf"permission[^.]*\b{setting.subject}\b",
            rf"\b{setting.subject}\b[^.]*(?:permission|allowed)",
        ]
    requested = _select_requests(replies, "|".join(patterns))
    # A user who reports the state that it found leaves the next step to the agent.
    is_reported = pl.col("text").str.contains(build_pattern(rf"\b{setting.subject}\b"))
    return (
        attach_state(requested.filter(~is_reported), tables, setting.on_result, setting.off_result)
        .filter(pl.col("is_on") != setting.is_on_when_fixed)
        .select(
            "conversation",
            "turn",
            "request",
            name=pl.lit(setting.tool),
            subject=pl.lit(f"turning {state} {name}"),
        )
    )


def _find_skipped_restarts(replies: pl.DataFrame) -> pl.DataFrame:
    """Find a change of settings without the restart that was to follow it."""
    tools = pl.col("tools")
    candidates = replies.filter(
        tools.list.eval(pl.element().str.contains(_SETTING_TOOL)).list.any(),
        ~tools.list.contains("reboot_device"),
        ~pl.col("text").str.contains("(?i)restart|reboot"),
    )
    return (
        _select_requests(candidates, _RESTART_REQUEST)
        .filter(
            pl.col("request").str.contains(_UNCONDITIONAL_SEQUEL),
            ~pl.col("request").str.contains("(?i)or (?:restart|reboot)"),
        )
        .select(
            "conversation",
            "turn",
            "request",
            name=pl.lit("reboot_device"),
            subject=pl.lit("a restart"),
        )
    )
