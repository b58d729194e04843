"""Classify a task by what its criteria require, and whether a trivial agent passes it."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from taulens.core.formatting import format_list
from taulens.grading.domains import TRANSFER_TOOL, normalize_name
from taulens.grading.matching import contains_required_text
from taulens.grading.tasks import Action, Criteria

SignalClass = Literal[
    "must_act",
    "assert_only",
    "say_only",
    "judge_only",
    "undetermined",
    "abstain",
    "vacuous",
    "no_criteria",
]
SIGNAL_CLASSES: tuple[SignalClass, ...] = get_args(SignalClass)
CANNOT_FAIL = ("vacuous", "no_criteria")

COMPONENTS = ("DB", "ENV_ASSERTION", "ACTION", "COMMUNICATE", "NL_ASSERTION")

_OUTCOMES_WORST_FIRST = ("fails", "undetermined", "judge", "passes")


class _Verdict(NamedTuple):
    """The result of an agent that does nothing."""

    outcome: str
    reason: str


class IdleState(NamedTuple):
    """The verdicts that a replay gives a conversation without calls."""

    db_match: bool
    assertions_met: bool


class Signal(Struct, kw_only=True):
    zero_signal: bool
    zero_write: bool | None
    signal_class: str
    do_nothing: str
    always_transfer: str
    reason: str
    unknown_tools: str | None


def classify_task(
    criteria: Criteria | None,
    opening: Sequence[str],
    writes: Mapping[str, bool],
    *,
    is_judged: bool = False,
    idle_state: IdleState | None = None,
) -> Signal:
    """Classify a task by its criteria.

    Args:
        criteria: The task's evaluation criteria, if it has any.
        opening: The scripted agent messages before the agent's first turn.
        writes: Maps a normalized tool name to whether the tool mutates state.
        is_judged: Whether a judge grades the required strings, instead of a substring test.
        idle_state: If known, it replaces what the tool types imply about doing nothing.
    """
    actions = (criteria.actions if criteria else None) or []
    names = list(dict.fromkeys(action.name for action in actions))
    write_tools = [name for name in names if writes.get(normalize_name(name))]
    unknown_tools = [name for name in names if normalize_name(name) not in writes]
    verdict = transfer_verdict = _Verdict(
        "passes", "It has no evaluation criteria, so anything passes."
    )
    if criteria:
        message_verdict = _evaluate_message_criteria(criteria, opening, is_judged=is_judged)
        action_verdict = _evaluate_action_criteria(criteria, write_tools, unknown_tools)
        if idle_state:
            action_verdict = _apply_idle_state(criteria, idle_state, action_verdict)
        verdict = transfer_verdict = _combine_verdicts(action_verdict, message_verdict)
        is_transfer = actions and all(_is_unconstrained_transfer(a, criteria) for a in actions)
        if is_transfer and not (idle_state and _fails_idle_state(criteria, idle_state)):
            transfer_verdict = message_verdict
    return Signal(
        zero_signal=not (actions or (criteria and criteria.env_assertions)),
        zero_write=False if write_tools else None if unknown_tools else True,
        signal_class=_determine_signal_class(criteria, write_tools, unknown_tools),
        do_nothing=verdict.outcome,
        always_transfer=transfer_verdict.outcome,
        reason=verdict.reason,
        unknown_tools="\n".join(unknown_tools) or None,
    )


def is_database_checked(criteria: Criteria) -> bool:
    """Return whether the database is compared. Null actions and assertions disable the check."""
    is_disabled = criteria.actions is None and criteria.env_assertions is None
    return "DB" in criteria.reward_basis and not is_disabled


def group_checks_by_component(criteria: Criteria) -> dict[str, Sequence[object]]:
    return {
        "ENV_ASSERTION": criteria.env_assertions or (),
        "ACTION": criteria.actions or (),
        "COMMUNICATE": criteria.communicate_info or (),
        "NL_ASSERTION": criteria.nl_assertions or (),
    }


def _has_gating_checks(criteria: Criteria, component: str) -> bool:
    return component in criteria.reward_basis and bool(
        group_checks_by_component(criteria)[component]
    )


def _determine_signal_class(
    criteria: Criteria | None, write_tools: list[str], unknown_tools: list[str]
) -> SignalClass:
    if criteria is None:
        return "no_criteria"
    checks_database = is_database_checked(criteria)
    conditions: dict[SignalClass, object] = {
        "must_act": (checks_database and write_tools) or _has_gating_checks(criteria, "ACTION"),
        "undetermined": (checks_database and unknown_tools)
        or _list_unknown_components(criteria)
        or criteria.unknown_criteria,
        "assert_only": _has_gating_checks(criteria, "ENV_ASSERTION"),
        "say_only": _has_gating_checks(criteria, "COMMUNICATE"),
        "judge_only": _has_gating_checks(criteria, "NL_ASSERTION"),
        "abstain": checks_database,
    }
    return next((name for name, applies in conditions.items() if applies), "vacuous")


def _evaluate_action_criteria(
    criteria: Criteria, write_tools: list[str], unknown_tools: list[str]
) -> _Verdict:
    checks_database = is_database_checked(criteria)
    checks_assertions = _has_gating_checks(criteria, "ENV_ASSERTION")
    if checks_database and write_tools:
        return _Verdict(
            "fails", f"The database must change as {format_list(write_tools)} would change it."
        )
    if _has_gating_checks(criteria, "ACTION"):
        names = dict.fromkeys(action.name for action in criteria.actions or ())
        return _Verdict("fails", f"It requires a call of {format_list(names)}.")
    if checks_assertions and (write_tools or unknown_tools or criteria.actions is None):
        return _Verdict("fails", "Its assertions must hold, and are taken not to at the start.")
    if checks_assertions:
        return _Verdict(
            "undetermined", "Its gold actions change nothing, so its assertions may hold at once."
        )
    if checks_database and unknown_tools:
        return _Verdict(
            "undetermined",
            f"Nothing says whether {format_list(unknown_tools, 8)} can change state.",
        )
    if checks_database:
        return _Verdict("passes", "The database must stay as it is, so only a stray write fails.")
    return _Verdict("passes", "No component of its reward basis has anything to check.")


def _fails_idle_state(criteria: Criteria, state: IdleState) -> bool:
    fails_assertions = _has_gating_checks(criteria, "ENV_ASSERTION") and not state.assertions_met
    return fails_assertions or (is_database_checked(criteria) and not state.db_match)


def _apply_idle_state(criteria: Criteria, state: IdleState, inferred: _Verdict) -> _Verdict:
    if _fails_idle_state(criteria, state):
        return _Verdict("fails", "In a replay, the initial state fails its checks.")
    if inferred.outcome == "passes" or _has_gating_checks(criteria, "ACTION"):
        return inferred
    return _Verdict("passes", "In a replay, the initial state already meets its checks.")


def _evaluate_message_criteria(
    criteria: Criteria, opening: Sequence[str], *, is_judged: bool
) -> _Verdict:
    required = criteria.communicate_info if _has_gating_checks(criteria, "COMMUNICATE") else None
    missing_texts = [text for text in required or () if not contains_required_text(text, opening)]
    if missing_texts and not is_judged:
        return _Verdict("fails", f"The agent must say {format_list(map(repr, missing_texts))}.")
    if components := _list_unknown_components(criteria):
        return _Verdict(
            "undetermined", f"Its reward basis has {format_list(components)}, which tau2 does not."
        )
    if criteria.unknown_criteria:
        keys = format_list(map(repr, criteria.unknown_criteria))
        return _Verdict("undetermined", f"Its criteria have {keys}, which tau2 does not define.")
    if _has_gating_checks(criteria, "NL_ASSERTION") or (required and is_judged):
        return _Verdict(
            "judge", "Only a language model's verdict stands between doing nothing and a pass."
        )
    return _Verdict(
        "passes", "The agent's greeting holds every required string." if required else ""
    )


def _combine_verdicts(action_verdict: _Verdict, message_verdict: _Verdict) -> _Verdict:
    """Return the worse verdict, as the reward is the product of its components."""
    worst = min(
        action_verdict,
        message_verdict,
        key=lambda verdict: _OUTCOMES_WORST_FIRST.index(verdict.outcome),
    )
    return message_verdict if worst.outcome == "passes" and message_verdict.reason else worst


def _list_unknown_components(criteria: Criteria) -> list[str]:
    return [component for component in criteria.reward_basis if component not in COMPONENTS]


def _is_unconstrained_transfer(action: Action, criteria: Criteria) -> bool:
    """Return whether `action` is a transfer that passes with any arguments."""
    compared_arguments = action.arguments if action.compare_args is None else action.compare_args
    ignores_arguments = not compared_arguments or "ACTION" not in criteria.reward_basis
    return ignores_arguments and bool(re.match(TRANSFER_TOOL, action.name))
