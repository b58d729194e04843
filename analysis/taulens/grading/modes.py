"""The ablation modes, inferred from a run's agent and user implementations."""

from typing import Literal, get_args

Mode = Literal["default", "solo", "oracle-plan", "oracle-plan-solo"]
MODES: tuple[Mode, ...] = get_args(Mode)

AGENT_IMPLEMENTATIONS: dict[Mode, str] = {
    "default": "llm_agent",
    "solo": "llm_agent_solo",
    "oracle-plan": "llm_agent_gt",
    "oracle-plan-solo": "llm_agent_solo_gt",
}
DUMMY_USER = "dummy_user"


def infer_mode(agent_implementation: str | None, user_implementation: str | None) -> Mode:
    """Return the mode. The dummy user implies solo, even with a custom agent."""
    modes = {implementation: mode for mode, implementation in AGENT_IMPLEMENTATIONS.items()}
    mode = modes.get(agent_implementation or "", "default")
    if user_implementation == DUMMY_USER:
        return "oracle-plan-solo" if has_plan(mode) else "solo"
    return mode


def is_solo(mode: str) -> bool:
    return mode.endswith("solo")


def has_plan(mode: str) -> bool:
    return mode.startswith("oracle-plan")


_SOLO_CHANGES = (
    "the agent holds the user's tools, reads the task's ticket instead of talking to a user, and "
    "has other instructions and, in telecom, another policy text"
)
_PLAN_CHANGES = "the agent's prompt lists the gold actions"
_MODE_CHANGES = {
    "solo": _SOLO_CHANGES,
    "oracle-plan": f"{_PLAN_CHANGES}, with instructions to follow them",
    "oracle-plan-solo": f"{_PLAN_CHANGES} and, as in solo mode, {_SOLO_CHANGES}",
}


def describe_mode_changes(*modes: str) -> list[str]:
    """Describe how each of `modes` differs from the default. No field of a run records this."""
    return [f"In {mode} mode, {text}." for mode, text in _MODE_CHANGES.items() if mode in modes]
