"""The rules about the agent: unconfirmed_write and printed_tool_call."""

import polars as pl

from taulens.detection.detector import RUN_NOTES_SCHEMA, Detector, DetectorOutput
from taulens.detection.rules import stop_phrases as phrases
from taulens.detection.rules.conversations import ConversationTables
from taulens.detection.rules.flags import format_quote
from taulens.detection.rules.language import build_pattern
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_SOURCE_NOTE = "Rules about the agent match phrases, so each rate is a lower bound."
_CONFIRMATION_POLICY = r"(?i)explicit (?:user |customer )?confirmation"
_CONSENT = build_pattern(
    r"\b(?:yes|yeah|yep|sure|ok|okay|alright|confirm\w*|correct|agreed?|approve|accept)\b",
    r"\b(?:go ahead|proceed|please do|do it|let's|go with|move forward)\b",
    r"\b(?:sounds?|looks?|that's|that is|that works?|works for me)\b",
)
_CONFIRMATION_REQUEST = build_pattern(phrases.CONFIRMATION_REQUEST, r"\bconfirm\b|\bproceed\b")
_PRINTED_CALLS = """
select run, simulation_id, min(turn) as turn,
    arg_min(regexp_extract(content, $pattern), turn) as text
from messages
where role = 'assistant' and n_tool_calls = 0 and regexp_matches(content, $pattern)
group by all
"""
_PRINTED_CALL = r'(?s)(?:\{\s*"[\w.-]+"\s*:|<tool_call>|<function=|\bfunctions\.\w+).{0,100}'
_DETECTION_SCHEMA = {
    "run": pl.String,
    "simulation_id": pl.String,
    "turn": pl.Int64,
    "evidence": pl.String,
}

type _RuleOutput = tuple[pl.DataFrame, list[tuple[str, str, int, str]]]
"""The keys of the assessed simulations, and the rows of `_DETECTION_SCHEMA`."""


def _detect_printed_calls(study: Study) -> _RuleOutput:
    rows = study.sql(_PRINTED_CALLS, {"pattern": _PRINTED_CALL}).sort(SIMULATION_KEY)
    return study.simulations.filter(pl.col("n_messages") > 0), [
        (run, simulation_id, turn, f"Prints a call or JSON as text: {format_quote(text)}")
        for run, simulation_id, turn, text in rows.iter_rows()
    ]


def _detect_unconfirmed_writes(study: Study) -> _RuleOutput:
    """Flag a write if the last exchange has neither a request to confirm nor any consent."""
    runs = study.runs.filter(pl.col("policy").str.contains(_CONFIRMATION_POLICY))
    keys = study.simulations.join(runs, "run", "semi")
    if keys.is_empty():
        return keys, []
    tables = ConversationTables.from_study(study.filter_simulations(keys))
    calls = tables.agent_calls.filter(~pl.col("failed"))
    has_unknown_tool = pl.col("conversation").is_in(
        calls.filter(pl.col("writes").is_null())["conversation"].implode()
    )
    tables = tables.filter(
        (pl.col("language") == "en") & ~pl.col("is_truncated") & ~has_unknown_tool
    )
    exchanges = tables.attach_agent_text(tables.user_messages).select(
        "conversation",
        "turn",
        "text",
        has_consent=pl.col("text").str.contains(_CONSENT)
        | pl.col("agent_text").str.contains(_CONFIRMATION_REQUEST),
    )
    # The agent may ask for a last detail, such as the payment method, after the confirmation.
    has_consent = pl.col("has_consent")
    exchanges = exchanges.with_columns(
        has_consent | has_consent.shift(fill_value=False).over("conversation")
    )
    writes = (
        tables.agent_calls.filter("writes", ~pl.col("failed"))
        .join_asof(exchanges, on="turn", by="conversation", check_sortedness=False)
        .filter(~has_consent)
        .sort("conversation", "turn", "name")
        .unique("conversation", keep="first", maintain_order=True)
        .pipe(tables.attach_columns, *SIMULATION_KEY)
    )
    return tables.conversations, [
        (run, simulation_id, turn, f"Calls {name} unconfirmed, after {format_quote(text)}")
        for run, simulation_id, turn, name, text in writes[
            *SIMULATION_KEY, "turn", "name", "text"
        ].rows()
    ]


AGENT_RULES = {
    "unconfirmed_write": _detect_unconfirmed_writes,
    "printed_tool_call": _detect_printed_calls,
}


def detect_agent_errors(study: Study) -> DetectorOutput:
    assessments, detections = [], []
    for kind, detect in AGENT_RULES.items():
        for batch in study.iter_batches(split_runs=True):
            keys, rows = detect(batch)
            assessments.append(keys.select(*SIMULATION_KEY, kind=pl.lit(kind)))
            frame = pl.DataFrame(rows, _DETECTION_SCHEMA, orient="row")
            detections.append(frame.with_columns(kind=pl.lit(kind)))
    rater, null = pl.lit("agent_rules"), pl.lit(None, pl.String)
    return DetectorOutput(
        pl.concat(assessments).with_columns(rater=rater, labeller=null),
        pl.concat(detections).with_columns(rater=rater, severity=null),
        pl.DataFrame(
            [(r, _SOURCE_NOTE, None) for r in study.runs["run"]], RUN_NOTES_SCHEMA, orient="row"
        ),
    )


AGENT_RULE_DETECTOR = Detector(
    "agent_rules", detect_agent_errors, finding_prefix="Rules flag", actor="agent"
)
