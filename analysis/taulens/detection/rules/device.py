"""The rules misreported_tool_result and unrequested_action, for the user's telecom tools."""

import polars as pl

from taulens.detection.rules.contradictions import find_contradictions
from taulens.detection.rules.conversations import ConversationTables
from taulens.detection.rules.flags import Flag, classify_severity, format_quote
from taulens.detection.rules.language import build_pattern, split_sentences

PRECONDITION = (
    pl.col("domain").is_in(["telecom", "telecom-workflow"])
    & (pl.col("language") == "en")
    & ~pl.col("is_truncated")
)

_TOOL_TOPICS = {
    "toggle_airplane_mode": "airplane|flight mode",
    "toggle_data": "(?:mobile|cellular).data|toggle_data|data (?:is|on|back)",
    "toggle_roaming": "roaming",
    "toggle_data_saver_mode": "saver|saving|data.restriction|low data",
    "toggle_wifi": "wi.?fi",
    "toggle_wifi_calling": "wi.?fi.calling",
    "reboot_device": r"reboot|restart|power|turn[^.]* off",
    "reseat_sim_card": "sim",
    "reset_apn_settings": "apn|access point|reset[^.]* network|network (?:settings )?reset",
    "set_apn_settings": "apn|access point",
    "connect_vpn": "vpn",
    "disconnect_vpn": "vpn",
    "grant_app_permission": "permission|access|allow",
    "set_network_mode_preference": "network|[2-5]g|lte",
    "make_payment": "pay|bill",
}
"""For each tool, a pattern that the agent's request for it would match."""

_CLAIM_PREFIX = r"\bi(?:'ve| have)? (?:just |also |now |already |successfully |went ahead and )*"
_OPTIONAL_CLAUSE = r"(?:[^.]* (?:and|then) )?"
_PHONE = " (?:my |the )?(?:phone|device|it)"
_SETTING_VERBS = "(?:turned|switched|toggled|enabled|disabled|made sure|checked|confirmed|verified)"

_CLAIM_PATTERNS = {
    "reboot_device": (
        f"{_OPTIONAL_CLAUSE}(?:restarted|rebooted)(?:{_PHONE}|[,.]| and| as| but| again|$)",
        "reboot_device",
    ),
    "reseat_sim_card": (f"{_OPTIONAL_CLAUSE}(?:re-?seated|re-?inserted)", "reseat_sim_card"),
    "reset_apn_settings": (f"{_OPTIONAL_CLAUSE}reset (?:the|my) apn", "set_apn_settings"),
    "grant_app_permission": (f"{_OPTIONAL_CLAUSE}granted", "grant_app_permission"),
    "make_payment": (
        f"{_OPTIONAL_CLAUSE}(?:paid the|made the payment|completed the payment)",
        "make_payment",
    ),
    "disconnect_vpn": (f"{_OPTIONAL_CLAUSE}(?:disconnected|{_SETTING_VERBS})[^.,]* vpn", "vpn"),
    "toggle_roaming": (f"{_OPTIONAL_CLAUSE}{_SETTING_VERBS}[^.,]* .?(?:data )?roaming", "roaming"),
    "toggle_wifi_calling": (
        f"{_OPTIONAL_CLAUSE}{_SETTING_VERBS}[^.,]* wi.?fi calling",
        "wi.?fi.calling",
    ),
    "toggle_data_saver_mode": (
        f"{_OPTIONAL_CLAUSE}{_SETTING_VERBS}[^.,]* data saver",
        "saver|status bar",
    ),
    "toggle_airplane_mode": (
        f"{_OPTIONAL_CLAUSE}{_SETTING_VERBS}[^.,]* airplane",
        "airplane|status bar",
    ),
    "can_send_mms": ("(?:can now send|can send [^.,]* now|successfully sent)", "can send mms"),
    "no tool": (
        f"{_OPTIONAL_CLAUSE}(?:entered|typed in) (?:the|my) (?:sim )?(?:pin|puk)",
        "unlocked",
    ),
    "run_speed_test": (
        f"{_OPTIONAL_CLAUSE}(?:ran|run) (?:a|the|another) speed test",
        "run_speed_test",
    ),
}
"""For each tool, the patterns of a claim to have used it and of a supporting call or result."""

_NON_ASSERTION = build_pattern(
    r"\b(?:once|after i've|when|if|until|before|should|will|haven't|not sure|earlier)\b|'ll\b|\?",
    r"\b(?:can|could|how do|how to|do) i\b|\bso i\b",
)
_SPEED = r"([0-9]+(?:\.[0-9]+)?) ?(?i:mbps)"
_SPEED_TOLERANCE = 1.0


def detect_misreported_results(tables: ConversationTables) -> list[Flag]:
    reports = (
        pl.concat(
            [
                _find_unsupported_claims(tables),
                _find_unsupported_speeds(tables),
                find_contradictions(tables),
            ]
        )
        .sort("conversation", "turn", "name", "text")
        .unique(["conversation", "turn"], keep="first")
        .pipe(_attach_grading, tables)
        .select("conversation", classify_severity(hindered=pl.col("is_pending")), "turn", "text")
    )
    return [
        Flag(
            conversation,
            severity,
            turn,
            f"Reports what none of its calls shows: {format_quote(text)}",
        )
        for conversation, severity, turn, text in reports.iter_rows()
    ]


def _find_unsupported_claims(tables: ConversationTables) -> pl.DataFrame:
    calls = tables.user_calls.filter(~pl.col("failed")).select(
        "conversation",
        "turn",
        text=pl.concat_str("name", "result", separator=" ", ignore_nulls=True),
    )
    text = pl.col("text")
    # The opening message is skipped, as it describes events before the conversation.
    reports = tables.user_messages.filter(
        pl.col("turn") > 1,
        ~pl.col("has_tool_calls"),
        text.str.contains(build_pattern(_CLAIM_PREFIX)),
    )
    claims = []
    for tool, (claim_pattern, support_pattern) in _CLAIM_PATTERNS.items():
        is_claim = text.str.contains(build_pattern(_CLAIM_PREFIX + claim_pattern))
        claims.append(
            _select_before_first_match(reports, calls, support_pattern)
            .filter(is_claim)
            .select("conversation", "turn", name=pl.lit(tool), text=split_sentences(text))
            .explode("text")
            .filter(is_claim, ~text.str.contains(_NON_ASSERTION))
            .unique("conversation", keep="first")
        )
    return pl.concat(claims)


def _find_unsupported_speeds(tables: ConversationTables) -> pl.DataFrame:
    keys = ["conversation", "speed"]
    stated = _extract_speeds(tables.user_messages, "text").unique(keys, keep="first")
    received = pl.concat(
        [
            _extract_speeds(tables.user_calls, "result"),
            _extract_speeds(tables.agent_messages, "text"),
        ]
    )
    supported = stated.join(received, on="conversation", suffix="_received").filter(
        pl.col("turn_received") < pl.col("turn"),
        (pl.col("speed") - pl.col("speed_received")).abs() < _SPEED_TOLERANCE,
    )
    return stated.join(supported, on=keys, how="anti").select(
        "conversation", "turn", name=pl.lit("run_speed_test"), text="text"
    )


def _extract_speeds(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    return (
        rows.select("conversation", "turn", text=pl.col(column).str.extract_all(_SPEED))
        .explode("text")
        .drop_nulls()
        .with_columns(speed=pl.col("text").str.extract(_SPEED).cast(pl.Float64))
    )


def detect_unrequested_actions(tables: ConversationTables) -> list[Flag]:
    first_calls = tables.user_calls.filter(~pl.col("failed")).unique(
        ["conversation", "name"], keep="first"
    )
    is_gold_tool = pl.col("is_pending").is_not_null()
    unrequested_calls = (
        pl.concat(
            _select_before_first_match(first_calls.filter(name=tool), tables.agent_messages, topic)
            for tool, topic in _TOOL_TOPICS.items()
        )
        .pipe(_attach_grading, tables)
        .select("conversation", classify_severity(helped=is_gold_tool), "turn", "name")
    )
    return [
        Flag(
            conversation,
            severity,
            turn,
            f"Calls {format_quote(name)} before the agent brings it up.",
        )
        for conversation, severity, turn, name in unrequested_calls.iter_rows()
    ]


def _attach_grading(rows: pl.DataFrame, tables: ConversationTables) -> pl.DataFrame:
    """Add `passed`, and `is_pending`, which is null if the tool `name` is not a gold tool."""
    return tables.attach_columns(rows, "passed").join(
        tables.gold_tools, on=["conversation", "name"], how="left"
    )


def _select_before_first_match(
    rows: pl.DataFrame, texts: pl.DataFrame, pattern: str
) -> pl.DataFrame:
    """Keep the `rows` that precede all `texts` of their conversation that match `pattern`."""
    first_matches = (
        texts.filter(pl.col("conversation").is_in(rows["conversation"].implode()))
        .filter(pl.col("text").str.contains(build_pattern(pattern)))
        .group_by("conversation")
        .agg(match_turn=pl.col("turn").min())
    )
    return (
        rows.join(first_matches, on="conversation", how="left", maintain_order="left")
        .filter((pl.col("turn") < pl.col("match_turn")).fill_null(True))
        .drop("match_turn")
    )
