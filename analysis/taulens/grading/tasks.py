"""The task schema, with upstream's defaults, and the fingerprints that identify a task."""

import hashlib
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import UNSET, Struct, UnsetType, field

GREETING = "Hi! How can I help you today?"


class Action(Struct, gc=False):
    name: str
    action_id: str | None = None
    arguments: dict[str, Any] = {}
    requestor: str = "assistant"
    compare_args: list[str] | None = None


class Assertion(Struct, gc=False):
    func_name: str
    env_type: str | None = None
    arguments: dict[str, Any] = {}
    assert_value: bool = True


class Criteria(Struct, gc=False):
    actions: list[Action] | None = None
    env_assertions: list[Assertion] | None = None
    communicate_info: list[str] | None = None
    nl_assertions: list[str] | None = None
    reward_basis: list[str] = field(default_factory=lambda: ["DB", "COMMUNICATE"])
    unknown_criteria: dict[str, Any] | UnsetType = UNSET
    """The non-empty keys that tau2 does not define, on which a fork's grader may act."""


class Scenario(Struct, gc=False):
    persona: str | None = None
    instructions: str | dict[str, Any] | None = None


class Description(Struct, gc=False):
    purpose: str | None = None


class ScriptedCall(Struct, gc=False):
    name: str
    arguments: Any = None


class ScriptedMessage(Struct, gc=False):
    """A message of a task's initial history, without the fields that vary by release or load."""

    role: str
    content: Any = None
    tool_calls: list[ScriptedCall] | None = None


class InitialData(Struct, gc=False):
    agent_data: Any = None
    user_data: Any = None


class InitialState(Struct, gc=False):
    initialization_data: InitialData | None = None
    initialization_actions: list[dict[str, Any]] | None = None
    message_history: list[ScriptedMessage] | None = None


class Task(Struct, dict=True):
    id: str | int
    description: Description | str | None = None
    user_scenario: Scenario = field(default_factory=Scenario)
    ticket: str | None = None
    initial_state: InitialState | None = None
    encoded_criteria: dict[str, Any] | None = field(default=None, name="evaluation_criteria")
    """Untyped, because decoding to a struct would drop unknown keys."""
    user_tools: list[str] | None = None
    agent_opener: str | None = None

    def __post_init__(self) -> None:
        try:
            self.evaluation_criteria = _parse_criteria(self.encoded_criteria)
        except msgspec.ValidationError as error:
            cause = str(error).replace(" - at `$", " in `evaluation_criteria")
            raise ValueError(cause) from None

    @property
    def gold_actions(self) -> list[Action]:
        return (self.evaluation_criteria and self.evaluation_criteria.actions) or []

    @property
    def setup_functions(self) -> list[str]:
        """Each function's name, and again with any Boolean arguments, as in `f(abroad=true)`."""
        names = set()
        for call in (self.initial_state and self.initial_state.initialization_actions) or ():
            name, arguments = call.get("func_name"), call.get("arguments")
            items = arguments.items() if isinstance(arguments, dict) else ()
            flags = [f"{key}={str(flag).lower()}" for key, flag in items if isinstance(flag, bool)]
            if name:
                names |= {str(name), *(f"{name}({flag})" for flag in flags)}
        return sorted(names)

    def list_opening_messages(self, greeting: str) -> list[str]:
        """List the scripted agent messages that precede its first turn under dual control."""
        history = self.initial_state.message_history if self.initial_state else None
        contents = [message.content for message in history or () if message.role == "assistant"]
        if not history:
            return [self.agent_opener or greeting]
        return [text for text in contents if isinstance(text, str)]


def _parse_criteria(fields: dict[str, Any] | None) -> Criteria | None:
    if fields is None:
        return None
    criteria = msgspec.convert(fields, Criteria, strict=False)
    defined_keys = Criteria.__struct_fields__
    unknown = {key: value for key, value in fields.items() if value and key not in defined_keys}
    criteria.unknown_criteria = unknown or UNSET
    return criteria


def hash_grading(task: Task) -> str:
    """Hash the fields that determine how `task` is graded, excluding its text."""
    criteria = task.evaluation_criteria
    return _compute_fingerprint(
        criteria
        and [
            sorted(set(criteria.reward_basis)),
            # Null and [] are graded equally, except that two nulls disable the database check.
            criteria.actions is None and criteria.env_assertions is None,
            criteria.actions or [],
            criteria.env_assertions or [],
            criteria.communicate_info or [],
            criteria.nl_assertions or [],
            *([criteria.unknown_criteria] if criteria.unknown_criteria else []),
        ],
        task.initial_state or InitialState(),
        task.user_tools,
    )


def hash_task_text(task: Task) -> str:
    """Hash the text that the simulated user or a solo agent receives."""
    instructions = task.user_scenario.instructions
    if isinstance(instructions, dict):
        instructions = {key: text for key, text in instructions.items() if text is not None}
    return _compute_fingerprint(task.user_scenario.persona, instructions, task.ticket)


def hash_actions(actions: Iterable[Action]) -> str:
    return _compute_fingerprint([(action.name, action.arguments) for action in actions])


def _compute_fingerprint(*parts: object) -> str:
    # A JavaScript round trip turns 2.0 into 2, and upstream grades them as equal.
    normalized = _NORMALIZING_DECODER.decode(msgspec.json.encode(parts))
    return hashlib.sha256(msgspec.json.encode(normalized, order="sorted")).hexdigest()[:16]


def _parse_number(text: str) -> float | int:
    number = float(text)
    return int(number) if number.is_integer() else number


_NORMALIZING_DECODER = msgspec.json.Decoder(float_hook=_parse_number)
