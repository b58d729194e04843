"""Find claims that a test passes or a setting is right, against its last tool result."""

import polars as pl

from taulens.detection.rules.conversations import ConversationTables
from taulens.detection.rules.device_state import SETTINGS, attach_state
from taulens.detection.rules.language import build_pattern, split_sentences

_NON_STATEMENT = build_pattern(
    r"\b(?:once|when|if|whether|until|before|should|will|would|could|might|maybe|not sure|think|"
    r"thought|earlier|make sure|ensure|need|want|hop\w+|so that|you (?:said|say|mention\w*))\b",
    r"'ll\b|\?|\bso (?:i|we)\b|\b(?:no|any) (?:\w+ ){0,4}(?:indicat|sign that|icon|symbol|mention)",
    r"(?:n't|\bnot) (?:see|show|say|look|seem|appear|mention)|\bnothing\b",
)
_COPULA = (
    r"\W{0,3} (?:is|are) (?:now |already |still |definitely |currently )*(?:turned |switched )?"
)
_STATE_WORDS = {True: "(?:on|enabled)", False: "(?:off|disabled)"}
_OUTCOME_CLAIMS = {
    "can_send_mms": (
        r"\bi(?: can|(?: am|'m) able to) (?:now |finally )?send (?:an? )?(?:mms|pic)",
        "can send MMS",
        "cannot send MMS",
    ),
    "run_speed_test": (
        r"\bspeed(?: test)? (?:is|shows|says) (?:now )?\W?excellent\b",
        r"Speed Test Result:.*\(Excellent\)",
        "Speed [Tt]est",
    ),
}
"""For each test, the patterns of a claim of success, of a result that supports it, and of any."""


def find_contradictions(tables: ConversationTables) -> pl.DataFrame:
    """Return the `conversation`, `turn`, tool `name` and `text` of each such statement."""
    # The opening message is skipped, as it precedes every call.
    reports = tables.user_messages.filter(pl.col("turn") > 1, ~pl.col("has_tool_calls"))

    def find_claims(tool: str, claim: str, is_on: bool, *result_patterns: str) -> pl.DataFrame:
        is_claim = pl.col("text").str.contains(build_pattern(claim))
        sentences = (
            reports.filter(is_claim)
            .select("conversation", "turn", name=pl.lit(tool), text=split_sentences(pl.col("text")))
            .explode("text")
            .filter(is_claim, ~pl.col("text").str.contains(_NON_STATEMENT))
        )
        claims = attach_state(sentences, tables, *result_patterns)
        return claims.filter(pl.col("is_on") != is_on).drop("is_on")

    frames = [
        find_claims(tool, claim, True, *results)
        for tool, (claim, *results) in _OUTCOME_CLAIMS.items()
    ]
    for subject, tool, on_result, off_result, is_on in SETTINGS.values():
        claim = rf"\b{subject}(?: permission)?{_COPULA}{_STATE_WORDS[is_on]}\b"
        frames.append(find_claims(tool, claim, is_on, on_result, off_result))
    return pl.concat(frames)
