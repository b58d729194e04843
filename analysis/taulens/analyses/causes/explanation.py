"""Give each failed simulation its findings."""

import json
import re
from collections.abc import Iterator

import polars as pl

from taulens.analyses.causes.alignment import align_calls, align_writes
from taulens.analyses.causes.conversations import Row, iter_conversations
from taulens.analyses.causes.records import Cause, Conversation, Finding
from taulens.analyses.causes.state import attach_state_differences
from taulens.analyses.causes.telecom import FIX_KEYWORDS, diagnose_telecom_state
from taulens.core.formatting import format_list
from taulens.grading.domains import TRANSFER_TOOL, get_task_set_name
from taulens.grading.outcomes import PREMATURE_ENDINGS, TRUNCATION_MARKER
from taulens.grading.write_rules import WriteRules
from taulens.study.scores import InfraErrors, build_infra_error_filter
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

_SCHEMA = {
    **dict.fromkeys(("run", "simulation_id", "task_id"), pl.String),
    "trial": pl.Int64,
    **dict.fromkeys(Finding._fields, pl.String),
    "turn": pl.Int64,
}
_TEXT_CAUSES = {"COMMUNICATE": Cause.MISSING_COMMUNICATION, "NL_ASSERTION": Cause.FAILED_JUDGE}
_AGENT_TEXTS = (
    "select run, simulation_id, lower(string_agg(content, '\n')) as text from messages "
    "where role = 'assistant' and list_contains($runs, run) group by all"
)


def list_findings(study: Study, infra_errors: InfraErrors) -> pl.DataFrame:
    """Return one row per finding. Every failed simulation has at least one."""
    frames = []
    for batch in study.iter_batches():
        failed = batch.simulations.filter(~pl.col("passed"), build_infra_error_filter(infra_errors))
        rows = [
            (
                row["run"],
                row["simulation_id"],
                row["task_id"],
                row["trial"],
                *_encode_values(finding),
            )
            for row, conversation, domain_rules in iter_conversations(batch, failed)
            for finding in _explain_failure(row, conversation, domain_rules)
        ]
        frames.append(_attach_mentions(pl.DataFrame(rows, _SCHEMA, orient="row"), batch))
    return attach_state_differences(pl.concat(frames), study)


def _encode_values(finding: Finding) -> Finding:
    expected, actual = (
        value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in (finding.expected, finding.actual)
    )
    return finding._replace(expected=expected, actual=actual)


def _explain_failure(row: Row, conversation: Conversation, rules: WriteRules) -> list[Finding]:
    if row["ending"] in PREMATURE_ENDINGS:
        return [Finding(Cause.EARLY_TERMINATION, actual=row["ending"])]
    checks = conversation.failed_checks
    texts = [
        Finding(_TEXT_CAUSES[check.component], "agent", expected=check.name)
        for check in checks
        if check.component in _TEXT_CAUSES
    ]
    # A file without checks may have failed any component of the basis.
    components = {check.component for check in checks} or set(row["reward_basis"] or ())
    if texts and components <= _TEXT_CAUSES.keys():
        return texts
    if not (row["n_messages"] and row["criteria"]):
        missing = "valid definition of its task" if row["n_messages"] else "messages of it"
        return [Finding(Cause.UNEXPLAINED, detail=f"The run holds no {missing}.")]
    findings = list(_explain_required_calls(conversation, rules))
    if get_task_set_name(row["domain"]) == "telecom" and "ENV_ASSERTION" in components:
        findings += diagnose_telecom_state(conversation)
    elif not components.isdisjoint(["DB", "ENV_ASSERTION"]):
        skipped_steps = conversation.failing_gold_steps
        gold = [call for step, call in enumerate(conversation.gold) if step not in skipped_steps]
        if unknown := {call.tool for call in gold if call.writes is None}:
            tools = format_list(sorted(unknown))
            detail = f"Nothing says whether {tools} can change state. Pass --tool-types."
            return findings or [Finding(Cause.UNEXPLAINED, detail=detail)]
        writes = align_writes(conversation.calls, gold, rules)
        # Assertions, unlike the database check, allow writes that they do not look at.
        findings += [
            finding
            for finding in writes
            if finding not in findings
            and ("DB" in components or finding.cause != Cause.EXTRA_WRITE)
        ]
    # An agent that does not act cannot report the outcome, so a text check is no further cause.
    return findings or [Finding(Cause.UNEXPLAINED, detail="Its calls match the gold ones.")]


def _explain_required_calls(conversation: Conversation, rules: WriteRules) -> Iterator[Finding]:
    steps = {check.step for check in conversation.failed_checks if check.component == "ACTION"}
    missed = [call for step, call in enumerate(conversation.gold) if step in steps]
    if not missed:
        return
    matched = [(c.tool, c.arguments) for c in conversation.gold if c not in missed]
    calls = [call for call in conversation.calls if (call.tool, call.arguments) not in matched]
    for finding in align_calls(calls, missed, rules):
        is_transfer = re.match(TRANSFER_TOOL, finding.tool or "") and finding.turn is None
        yield (
            finding._replace(cause=Cause.MISSING_TRANSFER, expected=None)
            if is_transfer
            else finding
        )


def _attach_mentions(findings: pl.DataFrame, study: Study) -> pl.DataFrame:
    """Add `mentioned` to the user's missed fixes in English telecom conversations."""
    runs = study.runs.filter(
        pl.col("domain").str.starts_with("telecom"),
        pl.col("language").fill_null("en") == "en",
        ~pl.col("mode").str.ends_with("solo"),
    )["run"].to_list()
    is_missed = (pl.col("cause") == Cause.MISSING_WRITE.value) & pl.col("run").is_in(runs)
    if not findings.select(is_missed.any()).item():
        return findings.with_columns(mentioned=pl.lit(None, pl.Boolean))
    texts = study.sql(_AGENT_TEXTS, {"runs": runs})
    pattern = pl.when(is_missed).then(pl.col("tool").replace_strict(FIX_KEYWORDS, default=None))
    text = pl.col("text")
    is_found = text.str.contains(pattern)
    return (
        findings.join(texts, SIMULATION_KEY, "left", maintain_order="left")
        .with_columns(
            mentioned=pl.when(is_found | ~text.str.contains(TRUNCATION_MARKER)).then(is_found)
        )
        .drop("text")
    )
