"""The registered rules, and the detector that applies them."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from taulens.core.formatting import format_count, format_list
from taulens.detection.detector import RUN_NOTES_SCHEMA, Detector, DetectorOutput
from taulens.detection.rules import (
    device,
    identifiers,
    loops,
    roles,
    skipped_actions,
    stops,
    withheld_facts,
)
from taulens.detection.rules.conversations import ConversationTables
from taulens.detection.rules.flags import Flag
from taulens.detection.simulations import select_user_simulations
from taulens.study.study import Study
from taulens.study.tables import SIMULATION_KEY

SOURCE_NOTE = (
    "Rules see only some errors, so this is a lower bound, not the paper's total. It cannot be "
    "compared between domains to which different rules apply. "
    "In a model-labelled sample of their flags, 79 of 85 were errors."
)


class Rule(NamedTuple):
    detect: Callable[[ConversationTables], list[Flag]]
    precondition: pl.Expr
    """Selects the rows of `ConversationTables.conversations` that the rule can assess."""
    needs_user_tools: bool = False
    """If true, the rule is not noted as unassessed in a run whose user calls no tool."""


_HAS_LANGUAGE = pl.col("language").is_not_null()
_HAS_FULL_CONTEXT = pl.col("scenario").is_not_null() & ~pl.col("is_truncated")

RULES = {
    "early_stop": Rule(stops.detect_early_stops, _HAS_LANGUAGE),
    "invented_identifier": Rule(identifiers.detect_invented_identifiers, _HAS_FULL_CONTEXT),
    "misreported_tool_result": Rule(
        device.detect_misreported_results, device.PRECONDITION, needs_user_tools=True
    ),
    "unrequested_action": Rule(
        device.detect_unrequested_actions, device.PRECONDITION, needs_user_tools=True
    ),
    "skipped_action": Rule(
        skipped_actions.detect_skipped_actions, device.PRECONDITION, needs_user_tools=True
    ),
    "withheld_fact": Rule(
        withheld_facts.detect_withheld_facts, _HAS_FULL_CONTEXT & (pl.col("language") == "en")
    ),
    "role_flip": Rule(roles.detect_role_flips, _HAS_LANGUAGE),
    "leaked_prompt": Rule(roles.detect_leaked_prompts, _HAS_LANGUAGE),
    "loop": Rule(loops.detect_loops, pl.lit(True)),
}
"""By the kind of error that each detects."""

_FLAG_SCHEMA = {
    "conversation": pl.UInt32,
    "severity": pl.String,
    "turn": pl.Int64,
    "evidence": pl.String,
    "kind": pl.String,
}


def detect_rule_errors(study: Study) -> DetectorOutput:
    batches = [_apply_rules(batch) for batch in study.iter_batches(split_runs=True)]
    assessments, detections = map(pl.concat, zip(*batches, strict=True))
    # Rates by kind follow this order, which must not depend on the batches.
    assessments = assessments.sort(pl.col("kind").cast(pl.Enum(list(RULES))), maintain_order=True)
    return DetectorOutput(
        assessments.with_columns(rater=pl.lit("rules"), labeller=pl.lit(None, pl.String)),
        detections.with_columns(rater=pl.lit("rules")),
        _build_run_notes(study, assessments),
    )


def _apply_rules(batch: Study) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the assessments and the detections of one batch."""
    tables = ConversationTables.from_study(batch)
    assessments, flags = [], []
    for kind, rule in RULES.items():
        assessable = tables.filter(rule.precondition)
        assessments.append(assessable.conversations.select(*SIMULATION_KEY, kind=pl.lit(kind)))
        flags += [(*flag, kind) for flag in rule.detect(assessable)]
    detections = (
        pl.DataFrame(flags, _FLAG_SCHEMA, orient="row")
        .sort("conversation", "turn", "kind", "evidence")
        .pipe(tables.attach_columns, *SIMULATION_KEY)
    )
    return pl.concat(assessments), detections.drop("conversation")


def _build_run_notes(study: Study, assessments: pl.DataFrame) -> pl.DataFrame:
    runs = (
        select_user_simulations(study)
        .group_by("run")
        .agg(total_count=pl.len(), has_user_tools=pl.col("n_user_calls").sum() > 0)
    )
    rules = pl.DataFrame(
        {"kind": list(RULES), "needs_user_tools": [r.needs_user_tools for r in RULES.values()]}
    )
    unassessed = (
        runs.join(rules, how="cross", maintain_order="left_right")
        .filter(pl.col("has_user_tools") | ~pl.col("needs_user_tools"))
        .join(
            assessments.group_by("run", "kind").len("assessed_count"),
            on=["run", "kind"],
            how="left",
            maintain_order="left",
        )
        .with_columns(count=pl.col("total_count") - pl.col("assessed_count").fill_null(0))
        .filter(pl.col("count") > 0)
        .group_by("run", "count", "total_count", maintain_order=True)
        .agg("kind")
    )
    messages = defaultdict(list)
    for run, count, total_count, kinds in unassessed.rows():
        messages[run].append(
            f"Not assessed for {format_list(kinds, 7)}: {count:,} of "
            f"{format_count(total_count, 'conversation')}."
        )
    rows = [(run, SOURCE_NOTE, "\n".join(messages[run])) for run in runs["run"]]
    return pl.DataFrame(rows, RUN_NOTES_SCHEMA, orient="row")


RULE_DETECTOR = Detector(
    "rules",
    detect_rule_errors,
    finding_prefix="Rules flag",
    finding_caveat="Rules see only some kinds of error.",
    covers_every_run=True,
)
