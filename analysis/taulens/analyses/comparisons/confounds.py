"""Describe the recorded differences between the two runs of a pair."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from taulens.analyses.comparisons.baselines import get_level
from taulens.analyses.comparisons.pairing import Pair, Run
from taulens.core.formatting import (
    capitalize_first,
    format_count,
    format_feature_name,
    format_percentage_points,
)
from taulens.grading.modes import AGENT_IMPLEMENTATIONS, is_solo
from taulens.study.factor_sources import get_condition_factor
from taulens.study.factors import format_factor_value, list_custom_factors
from taulens.study.settings import MAJOR_VERSION, list_grader_differences

_JSON_SETTING_TOPICS = {
    "agent_args": "Agent argument",
    "user_args": "User argument",
    "user_persona": "User persona setting",
    "voice": "Voice setting",
    "retrieval": "Retrieval setting",
    "conditions": "Condition",
}


class _Limit(NamedTuple):
    column: str
    topic: str
    unit: str
    ending: str
    """The `ending` of a simulation that reached the limit."""


_STEP_LIMIT = _Limit("max_steps", "Step limit", "step", "max_steps")
_ERROR_LIMIT = _Limit("max_errors", "Error limit", "error", "too_many_errors")


class Side(NamedTuple):
    """One run of a pair, with the name that notes use for it."""

    name: str
    run: Run
    simulations: pl.DataFrame

    @property
    def conversation_noun(self) -> str:
        return f"{self.name.removeprefix('the ')} conversation"


class Differences(NamedTuple):
    change: str | None
    """The difference under study."""
    confounds: list[str]


def build_sides(
    pair: Pair, baseline_simulations: pl.DataFrame, arm_simulations: pl.DataFrame
) -> tuple[Side, Side]:
    """Name the baseline and the arm by their modes if those differ, or else by their roles."""
    baseline_name, arm_name = pair.baseline["mode"], pair.arm["mode"]
    if baseline_name == arm_name:
        baseline_name, arm_name = "the baseline", "the arm"
    return (
        Side(baseline_name, pair.baseline, baseline_simulations),
        Side(arm_name, pair.arm, arm_simulations),
    )


type _Difference = tuple[str, str]
"""The factor or setting that differs, and a sentence about it."""


def find_differences(
    baseline: Side, arm: Side, paired: pl.DataFrame, varied: str | None
) -> Differences:
    """Describe each difference in one sentence.

    Args:
        baseline: One side.
        arm: The other side.
        paired: Both runs' pass^1 by task.
        varied: The factor under study. By default, the most fundamental difference is.
    """
    settings = [*_describe_participants(baseline, arm)]
    arguments = [*_describe_prompts(baseline.run, arm.run), *_describe_json_settings(baseline, arm)]
    graders = [*_describe_graders(baseline, arm)]
    described = {name for name, _ in (*settings, *arguments, *graders)}
    factors = list_custom_factors(arm.run)
    if varied:
        factors += dict.fromkeys([varied, "user", "reasoning_effort", "language"])
    settings += _describe_factors(
        baseline, arm, [name for name in dict.fromkeys(factors) if name not in described]
    )
    settings += arguments
    incidental = [
        *_describe_limits(baseline, arm, paired),
        *_describe_revisions(baseline, arm, paired),
    ]
    if varied:
        names = _list_varied_settings(varied, baseline.run, arm.run)
        changes = [difference for difference in (*settings, *graders) if difference[0] in names]
        changes.sort(key=lambda difference: difference[0] != varied)
    else:
        changes = settings[:1]
    confounds = [text for name, text in (*settings, *graders) if (name, text) not in changes]
    return Differences(" ".join(text for _, text in changes) or None, confounds + incidental)


def _list_varied_settings(varied: str, before: Run, after: Run) -> set[str]:
    """Return `varied`, with the settings that it consists of."""
    if varied in ("domain", "language"):
        return {varied, "policy"}
    if varied == "agent_variant":
        effort = ["reasoning_effort"] if before["agent"] == after["agent"] else []
        return {varied, "agent", *list_custom_factors(after), *effort}
    return {varied, "agent"} if varied == "agent_label" else {varied}


def _describe_factors(baseline: Side, arm: Side, names: Sequence[str]) -> Iterator[_Difference]:
    for name in names:
        values = [get_level(side.run, name) for side in (baseline, arm)]
        if values[0] != values[1]:
            topic = "User model" if name == "user" else format_feature_name(name).capitalize()
            texts = ("none" if value is None else format_factor_value(value) for value in values)
            yield name, _format_contrast(topic, baseline, arm, *texts)


def _is_different(before: Run, after: Run, column: str) -> bool:
    return None not in (before[column], after[column]) and before[column] != after[column]


def _describe_participants(baseline: Side, arm: Side) -> Iterator[_Difference]:
    before, after = baseline.run, arm.run
    if _is_different(before, after, "mode"):
        yield "mode", f"Mode: {after['mode']} against {before['mode']}."
    if (before["voice"] is None) != (after["voice"] is None):
        channels = ("text" if run["voice"] is None else "voice" for run in (before, after))
        yield "voice", _format_contrast("Channel", baseline, arm, *channels)
    # A mode implies its agent implementation, and a solo run has no user to implement.
    has_custom_agent = any(
        run["agent_implementation"] != AGENT_IMPLEMENTATIONS[run["mode"]] for run in (before, after)
    )
    has_users = None not in (before["user_args"], after["user_args"])
    for column, topic, is_relevant in (
        ("agent", "Agent model", True),
        ("domain", "Domain", True),
        ("agent_implementation", "Agent implementation", has_custom_agent),
        ("user", "User model", True),
        ("user_implementation", "User implementation", has_users),
    ):
        if is_relevant and _is_different(before, after, column):
            yield column, _format_contrast(topic, baseline, arm, before[column], after[column])


def _describe_prompts(before: Run, after: Run) -> Iterator[_Difference]:
    if _is_different(before, after, "policy"):
        yield "policy", f"Policy: {_format_line_changes(before['policy'], after['policy'])}."
    elif is_solo(before["mode"]) == is_solo(after["mode"]):
        old, new = ("\n".join(run["simulation_policies"]) for run in (before, after))
        if old and new and old != new:
            yield (
                "policy",
                f"Policy, as the simulations record it: {_format_line_changes(old, new)}.",
            )
    if _is_different(before, after, "user_guidelines"):
        changes = _format_line_changes(before["user_guidelines"], after["user_guidelines"])
        yield "user_guidelines", f"User guidelines: {changes}."


def _describe_json_settings(baseline: Side, arm: Side) -> Iterator[_Difference]:
    for column, topic in _JSON_SETTING_TOPICS.items():
        texts = baseline.run[column], arm.run[column]
        # Null means unknown, except that a run with null `conditions` has none.
        if texts[0] == texts[1] or (None in texts and column != "conditions"):
            continue
        old, new = (json.loads(text or "{}") for text in texts)
        for key in sorted(old.keys() | new.keys()):
            if old.get(key, ...) != new.get(key, ...):
                values = (json.dumps(s[key]) if key in s else "not set" for s in (old, new))
                yield (
                    _get_setting_factor(column, key),
                    _format_contrast(f"{topic} {key}", baseline, arm, *values),
                )


def _get_setting_factor(column: str, key: str) -> str:
    if column == "conditions":
        return get_condition_factor(key)
    is_effort = column in ("agent_args", "voice") and key in ("reasoning_effort", "reasoning")
    return "reasoning_effort" if is_effort else column


def _describe_graders(baseline: Side, arm: Side) -> Iterator[_Difference]:
    for topic, values in list_grader_differences(baseline.run, arm.run).items():
        contrast = _format_contrast(capitalize_first(topic), baseline, arm, *values)
        if topic == MAJOR_VERSION:
            yield "major_version", f"{contrast} Their scores are not comparable."
        else:
            yield topic.removeprefix("communicate "), contrast


def _describe_limits(baseline: Side, arm: Side, paired: pl.DataFrame) -> Iterator[str]:
    for limit in (_STEP_LIMIT, _ERROR_LIMIT):
        topic = f"{limit.topic} ({limit.column})"
        before, after = baseline.run[limit.column], arm.run[limit.column]
        if (before is None) != (after is None):
            values = ("not recorded" if value is None else value for value in (before, after))
            yield _format_contrast(topic, baseline, arm, *values)
        elif before != after:
            lower_side, higher_side = (arm, baseline) if after < before else (baseline, arm)
            lower, higher = sorted((before, after))
            is_paired = pl.col("task_id").is_in([*paired["task_id"], *paired["baseline_task_id"]])
            stopped_count = lower_side.simulations.filter(is_paired, ending=limit.ending).height
            noun = lower_side.conversation_noun
            stopped = format_count(stopped_count, noun) if stopped_count else f"no {noun}"
            sentence = (
                f"{topic}: {lower_side.name} had {format_count(lower, limit.unit)} and "
                f"{higher_side.name} {higher:,}; {stopped} reached the limit."
            )
            if limit is _STEP_LIMIT:
                sentence += _describe_longer_conversations(higher_side, is_paired, lower)
            yield sentence


def _describe_longer_conversations(side: Side, is_paired: pl.Expr, max_steps: int) -> str:
    """Count the conversations of `side` that the other run's `max_steps` would have truncated.

    Each turn after the greeting is a step, and so is each batch of tool results. Messages are
    counted instead of batches, so a turn with several calls makes this an upper bound.
    """
    longer = side.simulations.filter(is_paired, pl.col("n_messages") - 1 > max_steps)
    if longer.is_empty():
        return ""
    return (
        f" Up to {format_count(longer.height, side.conversation_noun)} ran longer, of which "
        f"{longer['passed'].sum():,} passed."
    )


def _describe_revisions(baseline: Side, arm: Side, paired: pl.DataFrame) -> Iterator[str]:
    if reworded_count := paired["reworded"].sum():
        unchanged = paired.filter(~pl.col("reworded"))
        gap = unchanged.select((pl.col("score") - pl.col("baseline_score")).mean()).item()
        clause = f"Task wording: differs in {reworded_count} of the {paired.height:,} paired tasks"
        if gap is not None:
            clause += f"; on the others the gap in pass^1 is {format_percentage_points(gap)} points"
        yield f"{clause}."
    before, after = (side.run["git_commit"] or "unknown" for side in (baseline, arm))
    if before != after:
        sentence = _format_contrast("Git commit", baseline, arm, before[:7], after[:7])
        if baseline.run["policy"] == arm.run["policy"] and not reworded_count:
            sentence += " The policy and paired tasks are the same, but the code may not be."
        yield sentence


def _format_contrast(
    topic: str, baseline: Side, arm: Side, baseline_value: object, arm_value: object
) -> str:
    return f"{topic}: {arm_value} in {arm.name}, {baseline_value} in {baseline.name}."


def _format_line_changes(before: str, after: str) -> str:
    old, new = ({line.strip() for line in text.splitlines()} - {""} for text in (before, after))
    if old == new:
        return "the same lines, spaced or ordered differently"
    return f"{format_count(len(new - old), 'line')} added and {len(old - new):,} removed"
