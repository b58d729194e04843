"""Interpret a simulation's termination reason and reward."""

import math
import re

INFRA_ERROR = "infrastructure_error"
NORMAL_ENDINGS = ("user_stop", "agent_stop")
PREMATURE_ENDINGS = (
    "max_steps",
    "too_many_errors",
    "agent_error",
    "user_error",
    "timeout",
    "context_window_exceeded",
    "unexpected_error",
    INFRA_ERROR,
)
OUT_OF_SCOPE = "###OUT-OF-SCOPE###"
"""The token with which the simulated user ends a conversation that its scenario does not cover."""
TRUNCATION_MARKER = "characters trimmed for size"
"""The marker that upstream inserts where it truncated a published message."""

_REWARD_TOLERANCE = 1e-6


def normalize_ending(ending: str | None) -> str | None:
    """Return tau2's value for `TerminationReason.USER_STOP`, `User stop` and other spellings."""
    if ending is None or ending in NORMAL_ENDINGS:
        return ending
    name = "_".join(re.findall("[a-z]+", ending.lower())).removeprefix("terminationreason_")
    return name if name in (*NORMAL_ENDINGS, *PREMATURE_ENDINGS) else ending


def is_infra_error(ending: str | None, major_version: int | None) -> bool:
    """Return whether the harness failed. From 2.0, upstream counts `unexpected_error` as that."""
    return ending == INFRA_ERROR or (ending == "unexpected_error" and major_version == 2)


def is_pass(reward: float | None, ending: str | None) -> bool | None:
    """Return whether a simulation passed, or None if it is ungraded."""
    if ending == INFRA_ERROR:
        return False
    if reward is None or not math.isfinite(reward):
        return None
    return 1 - _REWARD_TOLERANCE <= reward <= 1 + _REWARD_TOLERANCE
